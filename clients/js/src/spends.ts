import { TimeoutError, within } from "./deadline.js";
import type { Step } from "./retry.js";
import { type Device, SavedList } from "./saved-list.js";
import type { Session } from "./session.js";
import type { Amount, Items, SpendOptions, SpendUpdate } from "./types.js";
import { CoinError, readCharge, writeAmount } from "./wire.js";

/** A spend with no final answer yet. One user has at most one for the same items. */
interface SavedSpend {
  readonly id: string;
  readonly uid: string;
  readonly key: string;
  readonly items: Items;
  readonly expectedTotal?: Amount | undefined;
  readonly expectedGives?: Amount | undefined;
  /** RFC 3339. */
  readonly expiresAt?: string | undefined;
}

/** What this launch knows of a spend, from one try to the next. */
interface Progress {
  spend: SavedSpend;
  saved: boolean;
  /** A write of it timed out, so it may be in the storage all the same. */
  maybeSaved?: boolean;
  refusal?: CoinError;
  /** `onSpend` has returned from the charge, perhaps after its deadline. */
  handedOver?: boolean;
  /** Calls that timed out, and may still reach the server. */
  readonly lateCalls: Promise<boolean>[];
}

// An open spend may have been charged, so none is ever dropped to make room.
const maxOpenSpends = 50;

// A key must be unique within a wallet, not secret; React Native has no Web Crypto.
function newKey(): string {
  const random = (): string => Math.random().toString(36).slice(2);
  return `${Date.now().toString(36)}-${random()}-${random()}`;
}

function newSpend(uid: string, items: Items, options: SpendOptions): SavedSpend {
  const { expectedTotal, expectedGives, expiresAt } = options;
  const totals = [expectedTotal, expectedGives].flatMap((amount) =>
    typeof amount === "object" ? Object.values(amount ?? {}) : [amount ?? 0],
  );
  // JSON turns NaN into null, which the server would read as "not given".
  if (![...Object.values(items), ...totals].every(Number.isSafeInteger)) {
    throw new RangeError("quantities, expectedTotal and expectedGives must be whole numbers");
  }
  const lines = Object.entries(items).sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    id: JSON.stringify([uid, ...lines]),
    uid,
    key: newKey(),
    items: Object.fromEntries(lines),
    expectedTotal: expectedTotal && writeAmount(expectedTotal),
    expectedGives: expectedGives && writeAmount(expectedGives),
    expiresAt: expiresAt?.toISOString(),
  };
}

function spendData({ uid, key, items, expectedTotal, expectedGives, expiresAt }: SavedSpend) {
  return {
    // The SDK picks the token later. If the account has changed by then, the server refuses.
    uid,
    idempotencyKey: key,
    items: Object.entries(items).map(([itemId, quantity]) => ({ itemId, quantity })),
    ...(expectedTotal === undefined ? {} : { expectedTotal }),
    ...(expectedGives === undefined ? {} : { expectedGives }),
    ...(expiresAt === undefined ? {} : { expiresAt }),
  };
}

/** Keeps each spend's idempotency key from before it is sent until the app has its answer. */
export class Spends {
  private readonly saved: SavedList<SavedSpend>;

  constructor(
    private readonly device: Device,
    private readonly onSpend: (update: SpendUpdate) => Promise<void> | void,
  ) {
    this.saved = new SavedList(device, "coinledger.spends");
  }

  async spend(session: Session, items: Items, options: SpendOptions): Promise<SpendUpdate> {
    const spend = newSpend(session.uid, items, options);
    const update = await this.start(session, spend, false);
    // An older spend of the same items has just expired, which doesn't answer this one.
    const older =
      update.key !== spend.key && update.state === "declined" && update.reason === "expired";
    const inTime = !options.expiresAt || options.expiresAt.getTime() > Date.now();
    return older && inTime ? this.start(session, spend, false) : update;
  }

  resume(session: Session): Promise<unknown> {
    return session.keepTrying("saved spends", async () => {
      const own = (await this.saved.all()).filter(({ uid }) => uid === session.uid);
      await Promise.all(own.map((spend) => this.start(session, spend, true)));
    });
  }

  private start(session: Session, spend: SavedSpend, saved: boolean): Promise<SpendUpdate> {
    const progress: Progress = { spend, saved, lateCalls: [] };
    return session.retrier.run(`spend ${spend.id}`, () => this.attempt(session, progress));
  }

  private async attempt(session: Session, progress: Progress): Promise<Step<SpendUpdate>> {
    const answer = await this.answer(session, progress);
    const { key, items } = progress.spend;
    if (!(answer instanceof CoinError)) {
      const update: SpendUpdate = { key, items, state: "charged", ...answer };
      if (!progress.handedOver) await this.tell(session, progress, update);
      const done = progress.handedOver && (await this.close(key));
      return done ? { value: update } : session.again(update);
    }
    // A spend that is still saved may yet be charged, so it isn't declined until it is gone.
    const declined = answer.terminal && (await this.close(key));
    const { reason, details } = answer;
    const update: SpendUpdate = {
      key,
      items,
      state: declined ? "declined" : "pending",
      reason,
      details,
    };
    await this.tell(session, progress, update);
    if (!declined) return session.again(update, answer.retryAfterMs);
    this.reopenIfCharged(session, progress);
    return { value: update };
  }

  private async answer(session: Session, progress: Progress) {
    if (progress.refusal) return progress.refusal;
    if (!progress.saved && !(await this.save(progress))) return new CoinError("not_saved");
    const answer = await session.ask("spendCoins", spendData(progress.spend), readCharge);
    if (answer instanceof CoinError) {
      if (answer.terminal) progress.refusal = answer;
      if (answer.cause instanceof TimeoutError) progress.lateCalls.push(answer.cause.late);
    }
    return answer;
  }

  /**
   * Saves a spend, or takes over the open one for the same items. It throws only if
   * the spend is certainly not saved, since a later launch sends whatever is.
   */
  private async save(progress: Progress): Promise<boolean> {
    let writing = false;
    try {
      await this.saved.update((spends) => {
        const { id, uid } = progress.spend;
        const open = spends.find((spend) => spend.id === id);
        if (!open && spends.filter((spend) => spend.uid === uid).length >= maxOpenSpends) {
          throw new RangeError(`${maxOpenSpends} spends are still waiting for the server`);
        }
        writing = true;
        progress.spend = open ?? progress.spend;
        return open ? spends : [...spends, progress.spend];
      });
      progress.saved = true;
    } catch (error) {
      progress.maybeSaved ||= writing && error instanceof TimeoutError;
      if (!progress.maybeSaved) throw error;
      this.device.report(error);
    }
    return progress.saved;
  }

  // A call that timed out can arrive after the refusal, and be charged. The player
  // must then get the items. Its own id keeps it apart from a new spend of them.
  private reopenIfCharged(session: Session, { spend, lateCalls }: Progress): void {
    for (const late of lateCalls) {
      late
        .then(async (charged) => {
          if (charged) await this.start(session, { ...spend, id: spend.key }, false);
        })
        .catch(this.device.report);
    }
  }

  private async tell(session: Session, progress: Progress, update: SpendUpdate): Promise<void> {
    if (!session.live) return;
    await within(this.device.timeoutMs, "onSpend", async () => {
      await this.onSpend(update);
      if (update.state === "charged") progress.handedOver = true;
    }).catch(this.device.report);
  }

  /** Removes a spend, and says whether that worked. */
  private async close(key: string): Promise<boolean> {
    try {
      await this.saved.remove((saved) => saved.key === key);
      return true;
    } catch (error) {
      this.device.report(error);
      return false;
    }
  }
}
