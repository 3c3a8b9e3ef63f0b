import type { Step } from "./retry.js";
import type { Session } from "./session.js";
import { Shelf } from "./shelf.js";
import type { Items, KeyValueStorage, SpendUpdate } from "./types.js";
import { CoinError, readCharge } from "./wire.js";

/** A spend with no final answer yet. One user has at most one for the same items. */
interface SavedSpend {
  readonly id: string;
  readonly uid: string;
  readonly key: string;
  readonly items: Items;
  readonly expectedTotal?: number | undefined;
}

// An open spend may have been charged, so none is ever dropped to make room.
const maxOpenSpends = 50;

// A key must be unique within a wallet, not secret; React Native has no Web Crypto.
function newKey(): string {
  const random = (): string => Math.random().toString(36).slice(2);
  return `${Date.now().toString(36)}-${random()}-${random()}`;
}

/** Keeps each spend's idempotency key from before it is sent until the app has its answer. */
export class Spends {
  private readonly saved: Shelf<SavedSpend>;

  constructor(
    storage: KeyValueStorage,
    private readonly handOver: (update: SpendUpdate) => Promise<void> | void,
    private readonly report: (error: unknown) => void,
  ) {
    this.saved = new Shelf(storage, "coinledger.spends", report);
  }

  spend(session: Session, items: Items, expectedTotal: number | undefined): Promise<SpendUpdate> {
    const lines = Object.entries(items).sort(([a], [b]) => (a < b ? -1 : 1));
    // JSON turns NaN into null, which the server would read as "not given".
    if (![...Object.values(items), expectedTotal ?? 0].every(Number.isSafeInteger)) {
      throw new RangeError("quantities and expectedTotal must be whole numbers");
    }
    const { uid } = session;
    const id = JSON.stringify([uid, ...lines]);
    const fresh = { id, uid, key: newKey(), items: Object.fromEntries(lines), expectedTotal };
    let spend: SavedSpend | undefined;
    return session.retrier.run(`spend ${id}`, async () => {
      spend ??= await this.open(fresh);
      return this.send(session, spend);
    });
  }

  async resume(session: Session): Promise<void> {
    const own = (await this.saved.all()).filter(({ uid }) => uid === session.uid);
    await Promise.all(
      own.map((spend) => session.retrier.run(`spend ${spend.id}`, () => this.send(session, spend))),
    );
  }

  /** Saves a spend, unless the same one is open already. */
  private async open(fresh: SavedSpend): Promise<SavedSpend> {
    const spends = await this.saved.update((spends) => {
      if (spends.some(({ id }) => id === fresh.id)) return spends;
      if (spends.filter(({ uid }) => uid === fresh.uid).length >= maxOpenSpends) {
        throw new RangeError(`${maxOpenSpends} spends are still waiting for the server`);
      }
      return [...spends, fresh];
    });
    return spends.find(({ id }) => id === fresh.id) ?? fresh;
  }

  private async send(session: Session, spend: SavedSpend): Promise<Step<SpendUpdate>> {
    const { uid, key, items, expectedTotal } = spend;
    const data = {
      // The SDK picks the token later. If the account has changed by then, the server refuses.
      uid,
      idempotencyKey: key,
      items: Object.entries(items).map(([itemId, quantity]) => ({ itemId, quantity })),
      ...(expectedTotal === undefined ? {} : { expectedTotal }),
    };
    const result = await session.ask("spendCoins", data, readCharge);
    const failed = result instanceof CoinError;
    // A spend that is still saved may yet be charged, so it isn't declined until it is gone.
    const declined = failed && result.terminal && (await this.close(key));
    const update: SpendUpdate = failed
      ? {
          key,
          items,
          state: declined ? "declined" : "pending",
          reason: result.reason,
          details: result.details,
        }
      : { key, items, state: "charged", ...result };
    if (!session.live) return { value: update };
    try {
      await this.handOver(update);
      if (!failed && (await this.close(key))) return { value: update };
    } catch (error) {
      this.report(error);
    }
    return declined ? { value: update } : session.again(update, failed ? result.retryAfterMs : 0);
  }

  /** Removes a spend, and says whether that worked. */
  private async close(key: string): Promise<boolean> {
    try {
      await this.saved.remove((saved) => saved.key === key);
      return true;
    } catch (error) {
      this.report(error);
      return false;
    }
  }
}
