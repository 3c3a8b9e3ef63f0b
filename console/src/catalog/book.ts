// A catalog in memory, and a draft's edits on top of it. Entries stay plain JSON
// throughout, so a key that this page doesn't know is never lost.

export type Json = string | number | boolean | null | Json[] | Entry;

export interface Entry {
  [key: string]: Json | undefined;
}

export const listed = ["items", "products", "currencies"] as const;

export type Section = (typeof listed)[number] | "sales" | "settings";

/** Each section's entries by id. The file's remaining keys are the one entry of the settings. */
export type Book = Record<Section, Map<string, Entry>>;

export const settingsId = "catalog";

/** A key of the catalog's file, as the server lists it. */
export interface Field {
  key: string;
  type: "text" | "number" | "switch" | "time" | "amounts" | "group" | "map";
  required?: boolean;
  fields?: Field[];
}

export type Fields = Record<Section, Field[]>;

export const isEntry = (value: unknown): value is Entry =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The value under a key. An id may be any word, even "constructor". */
export const valueAt = (parent: Json | undefined, key: string) =>
  isEntry(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;

export const entryOf = (parent: Json | undefined, key: string): Entry => {
  const value = valueAt(parent, key);
  return isEntry(value) ? value : {};
};

const keysOf = (...entries: Entry[]) => [...new Set(entries.flatMap(Object.keys))];

export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (isEntry(a) && isEntry(b)) return keysOf(a, b).every((key) => equal(valueAt(a, key), valueAt(b, key)));
  return Array.isArray(a) && JSON.stringify(a) === JSON.stringify(b);
}

/**
 * Makes the change from `was` to `mine` on top of `theirs`. Where both changed one
 * value in different ways, mine stands and `clashed` is called.
 */
export function merge(was: Json | undefined, mine: Json | undefined, theirs: Json | undefined, clashed = () => {}) {
  if (equal(was, theirs) || equal(mine, theirs)) return mine;
  if (equal(was, mine)) return theirs;
  if (!isEntry(mine) || !isEntry(theirs)) {
    clashed();
    return mine;
  }
  const merged: Entry = {};
  for (const key of keysOf(mine, theirs)) {
    const value: Json | undefined = merge(valueAt(was, key), valueAt(mine, key), valueAt(theirs, key), clashed);
    if (value !== undefined) merged[key] = value;
  }
  return merged;
}

/** A sale has no id in the file, so its times stand for one. Sales with the same times are one sale. */
export const saleId = ({ from, until }: Entry) => `${Date.parse(String(from))}-${Date.parse(String(until))}`;

export function openBook(file: Entry): Book {
  const { items, products, currencies, sales, ...settings } = file;
  const byId = (entries: Json | undefined) => new Map(Object.entries((entries ?? {}) as Record<string, Entry>));
  const joined = new Map<string, Entry>();
  for (const sale of (sales ?? []) as Entry[]) {
    joined.set(saleId(sale), merge(undefined, sale, joined.get(saleId(sale))) as Entry);
  }
  return {
    items: byId(items),
    products: byId(products),
    currencies: byId(currencies),
    sales: joined,
    settings: new Map([[settingsId, settings]]),
  };
}

/** The text that is published. */
export function fileOf(book: Book): string {
  const sections = Object.fromEntries(listed.map((section) => [section, Object.fromEntries(book[section])]));
  return JSON.stringify({ ...book.settings.get(settingsId), ...sections, sales: [...book.sales.values()] });
}

export const zoneOf = (book: Book) => String(book.settings.get(settingsId)?.timeZone ?? "UTC");

export const currenciesOf = (book: Book) => [...new Set(["coins", ...book.currencies.keys()])];

/** A change to one entry. Without `was` it is added, and without `now` it is removed. */
export interface Edit {
  section: Section;
  id: string;
  was?: Entry;
  now?: Entry;
}

export const editKey = ({ section, id }: Pick<Edit, "section" | "id">) => `${section} ${id}`;

export interface Drafted {
  book: Book;
  /** What publishing would change, from the version in force. */
  changes: Edit[];
  /** The edits, as they were made, of values that a colleague has changed since. */
  clashes: Edit[];
  /** The edits that the version in force has already. */
  spent: Edit[];
}

export function applyDraft(base: Book, edits: Iterable<Edit>): Drafted {
  const drafted: Drafted = { book: { ...base }, changes: [], clashes: [], spent: [] };
  const { book } = drafted;
  for (const edit of edits) {
    const { section, id } = edit;
    const theirs = base[section].get(id);
    // Two new entries with one id are two things, and must not be mixed. Two sales with the same times may be.
    let clashes = !edit.was && theirs !== undefined && section !== "sales";
    const mixed = () => {
      clashes = true;
    };
    const now = clashes ? edit.now : (merge(edit.was, edit.now, theirs, mixed) as Entry | undefined);
    if (equal(now, theirs)) {
      drafted.spent.push(edit);
      continue;
    }
    if (book[section] === base[section]) book[section] = new Map(base[section]);
    if (now) book[section].set(id, now);
    else book[section].delete(id);
    drafted.changes.push({ section, id, was: theirs, now });
    if (clashes) drafted.clashes.push(edit);
  }
  return drafted;
}

/** The edits that lead from one catalog to another. */
export function differences(before: Book, after: Book): Edit[] {
  return (Object.keys(after) as Section[]).flatMap((section) =>
    [...new Set([...before[section].keys(), ...after[section].keys()])]
      .map((id) => ({ section, id, was: before[section].get(id), now: after[section].get(id) }))
      .filter(({ was, now }) => !equal(was, now)),
  );
}
