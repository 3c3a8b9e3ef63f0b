import { within } from "./deadline.js";
import type { KeptPrices } from "./prices.js";
import { Retrier, type Step } from "./retry.js";
import type { Backoff, Call } from "./types.js";
import { CoinError, readError } from "./wire.js";

/** What the client needs to reach the server. */
export interface Connection {
  readonly call: Call;
  readonly currentUser: () => string | null;
  readonly timeoutMs: number;
  readonly backoff: Backoff;
  readonly report: (error: unknown) => void;
}

/** The time that one user stays signed in, and the work that is done as them. */
export class Session {
  readonly retrier: Retrier;
  accountToken: string | undefined;
  prices: KeptPrices | undefined;
  private closed = false;

  constructor(
    readonly uid: string,
    private readonly connection: Connection,
  ) {
    this.retrier = new Retrier(connection.backoff);
  }

  get live(): boolean {
    return !this.closed && this.connection.currentUser() === this.uid;
  }

  close(): void {
    this.closed = true;
    this.retrier.cancel();
  }

  /**
   * Calls a function as this user. If the account changes meanwhile, nobody
   * knows whose token went with the call, so its answer is dropped. Every call
   * is safe to repeat.
   */
  async ask<T>(
    name: string,
    data: Record<string, unknown>,
    read: (result: unknown) => T,
  ): Promise<T | CoinError> {
    if (!this.live) return new CoinError("signed_out");
    const { call, timeoutMs, report } = this.connection;
    let answer: T | CoinError;
    try {
      answer = read(await within(timeoutMs, name, () => call(name, data)));
    } catch (error) {
      const failure = readError(error);
      if (failure.reason === "no_answer") report(failure);
      answer = failure;
    }
    return this.live ? answer : new CoinError("signed_out");
  }

  /** Runs `work` now, and again later for as long as it throws. */
  keepTrying(id: string, work: () => Promise<unknown>): Promise<null> {
    return this.retrier.run(id, async () => {
      try {
        await work();
        return { value: null };
      } catch (error) {
        this.connection.report(error);
        return this.again(null);
      }
    });
  }

  /** Asks for another try, for as long as this user stays. */
  again<T>(value: T, retryAfterMs = 0): Step<T> {
    return this.live ? { value, retryAfterMs } : { value };
  }
}
