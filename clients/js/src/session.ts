import { Retrier, type Step } from "./retry.js";
import type { Backoff, Call } from "./types.js";
import { CoinError, readError } from "./wire.js";

/** One user's stretch of being signed in, and the work that is done as them. */
export class Session {
  readonly retrier: Retrier;
  accountToken: string | undefined;
  private closed = false;

  constructor(
    readonly uid: string,
    private readonly call: Call,
    private readonly currentUser: () => string | null,
    private readonly report: (error: unknown) => void,
    backoff: Backoff,
  ) {
    this.retrier = new Retrier(backoff);
  }

  get live(): boolean {
    return !this.closed && this.currentUser() === this.uid;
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
    let answer: T | CoinError;
    try {
      answer = read(await this.call(name, data));
    } catch (error) {
      const failure = readError(error);
      if (failure.reason === "no_answer") this.report(failure);
      answer = failure;
    }
    return this.live ? answer : new CoinError("signed_out");
  }

  /** Asks for another try, for as long as this user stays. */
  again<T>(value: T, retryAfterMs = 0): Step<T> {
    return this.live ? { value, retryAfterMs } : { value };
  }
}
