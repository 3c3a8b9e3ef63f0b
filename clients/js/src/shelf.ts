import type { KeyValueStorage } from "./types.js";
import { isFields } from "./wire.js";

/**
 * A list of records under one storage key, oldest first. Operations run in
 * turn, and nothing is cached, since a browser's tabs share their storage.
 */
export class Shelf<T extends { readonly id: string }> {
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly storage: KeyValueStorage,
    private readonly key: string,
    private readonly report: (error: unknown) => void,
  ) {}

  all(): Promise<T[]> {
    return this.update((records) => records);
  }

  /** Saves a record as the newest, and drops the oldest beyond `limit`. */
  put(record: T, limit: number): Promise<T[]> {
    return this.update((records) =>
      [...records.filter(({ id }) => id !== record.id), record].slice(-limit),
    );
  }

  remove(matches: (record: T) => boolean): Promise<T[]> {
    return this.update((records) => records.filter((record) => !matches(record)));
  }

  /** Replaces the records, and returns them once they are stored. */
  update(change: (records: T[]) => T[]): Promise<T[]> {
    const done = this.queue.then(async () => {
      const before = (await this.storage.getItem(this.key)) ?? "[]";
      const records = change(this.parse(before));
      const after = JSON.stringify(records);
      if (after !== before) await this.storage.setItem(this.key, after);
      return records;
    });
    this.queue = done.catch(() => undefined);
    return done;
  }

  // Damaged text can't be mended, and must not block the shop for ever.
  private parse(text: string): T[] {
    try {
      const records: unknown = JSON.parse(text);
      if (Array.isArray(records) && records.every((r) => isFields(r) && typeof r.id === "string")) {
        return records;
      }
    } catch {
      // The parser's message would quote a receipt.
    }
    this.report(new Error(`${this.key} was damaged, and starts again empty`));
    return [];
  }
}
