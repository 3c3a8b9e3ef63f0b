// For a studio's own Node servers. Keep it out of the app: these functions create coins.

import { longestWaitMs, within } from "./deadline.js";
import { HttpError, join, request } from "./http.js";
import type { Amount, Amounts, Items } from "./types.js";
import { CoinError, isFields, readError } from "./wire.js";

export * from "./events.js";
export { CoinError } from "./wire.js";

export interface CoinServerOptions {
  /** `https://REGION-PROJECT.cloudfunctions.net`, or the sandbox's URL. */
  readonly url: string;
  /**
   * Gives a Google identity token for a function's URL. By default google-auth-library
   * does for an https URL, and an http URL (the sandbox) gets no token.
   */
  readonly idToken?: (audience: string) => Promise<string | null>;
  /** The deadline of `idToken`, and of each request. By default 70 seconds. */
  readonly timeoutMs?: number;
}

/** What a grant and a charge share. */
interface Posting {
  readonly uid: string;
  /** Names the event, such as `daily-2027-01-09`. It takes effect once for each player. */
  readonly idempotencyKey: string;
  /** The player can read it. */
  readonly reason: string;
  /** Entitlement ids. */
  readonly unlocks?: readonly string[];
  /** At most 1 KiB, stored with the entry. A replay returns the first request's. */
  readonly metadata?: Readonly<Record<string, unknown>>;
}

interface Posted {
  readonly balances: Amounts;
  readonly replayed: boolean;
  readonly entryId: string;
  readonly metadata?: Readonly<Record<string, unknown>>;
}

export interface Grant extends Posting {
  /** May be left out if the grant only unlocks. */
  readonly amount?: Amount;
  readonly expiresAt?: Date;
  /** When `unlocks` end. By default they never do. */
  readonly unlocksUntil?: Date;
}

export interface Granted extends Posted {
  readonly credited: Amounts;
}

export type Charge = Posting & {
  readonly paidOnly?: boolean;
  readonly gives?: Amount;
  /** Makes it a reservation, which undoes itself unless it is settled within this time. */
  readonly reserveSeconds?: number;
} & (
    | { readonly amount: Amount; readonly items?: never }
    | { readonly items: Items; readonly amount?: never }
  );

export interface Charged extends Posted {
  readonly charged: Amounts;
  readonly given?: Amounts;
  readonly settleBy?: string;
}

export interface Settlement {
  readonly uid: string;
  /** The charge's. */
  readonly idempotencyKey: string;
  /** What the charge finally costs. Without it all is kept, and 0 undoes all. */
  readonly amount?: Amount | undefined;
}

export interface Settled {
  readonly charged: Amounts;
  readonly returned: Amounts;
  readonly balances: Amounts;
  readonly replayed: boolean;
}

/** What the function that `reserve` runs returns. */
export interface Work<T> {
  readonly value: T;
  /** What it cost, at most what was reserved. Without it, all of that is kept. */
  readonly amount?: Amount | undefined;
}

/** The work of `reserve` is done, but its settlement was refused or got no answer. */
export class UnpaidError<T = unknown> extends Error {
  override readonly name = "UnpaidError";
  /** Such as `expired`, `already_reversed`, `invalid_request` or `no_answer`. */
  readonly reason: string;

  constructor(
    /** What the work made. To deliver it is to give it away. */
    readonly value: T,
    /** False if coinledger was out of reach. To find out, settle for 0 later. */
    readonly released: boolean,
    readonly cause: Error,
  ) {
    super(`the work is done, but was not paid for: ${cause.message}`);
    this.reason = cause instanceof CoinError ? cause.reason : "invalid_request";
  }
}

/** An order that your server has verified with its store. */
export interface Order {
  /** One of `externalStores`. */
  readonly store: string;
  readonly orderId: string;
  readonly uid: string;
  readonly productId: string;
  readonly quantity?: number;
  /** Of the whole order, such as `{amount: "4.99", currency: "USD"}`. */
  readonly price?: { readonly amount: string; readonly currency: string };
  /** An ISO 3166 code. */
  readonly country?: string;
  /** By default now. */
  readonly purchasedAt?: Date;
  readonly test?: boolean;
  /** All that has been given back so far. Without it, a call says nothing about refunds. */
  readonly refundedPercent?: number;
}

export interface Recorded {
  readonly credited: Amounts;
  readonly balances: Amounts;
  readonly replayed: boolean;
  readonly receiptId: string;
}

export interface ReadOptions {
  readonly include?: readonly ("entitlements" | "history" | "prices")[];
  /** Limits the items, products and entitlements to these. */
  readonly ids?: readonly string[];
}

/** getWallet's result, as docs/api.md describes it. */
export interface ServerWallet {
  readonly balances: Amounts;
  readonly paidBalances: Amounts;
  /** What open reservations hold. `balances` leaves it out. */
  readonly reserved?: Readonly<Record<string, number>>;
  /** The live ones. */
  readonly entitlements?: Readonly<Record<string, { readonly expiresAt: string | null }>>;
  readonly [field: string]: unknown;
}

export interface PublishOptions {
  /** Lists the changes, and publishes nothing. */
  readonly dryRun?: boolean;
  /** Kept in the catalog's history. */
  readonly reason?: string;
  /** Refuses the publication if another version is in force by now. */
  readonly expectedVersion?: number;
}

export interface Published {
  readonly version: number;
  readonly changes: readonly string[];
}

const maxTries = 3;
const firstWaitMs = 200;
// Somebody is usually waiting for the caller's own answer.
const longestRetryAfterMs = 5000;

/** Calls the functions that only your servers may call. A failure throws a CoinError. */
export class CoinServer {
  private readonly url: string;
  private readonly idToken: (audience: string) => Promise<string | null>;
  private readonly timeoutMs: number;

  constructor({ url, idToken, timeoutMs = 70_000 }: CoinServerOptions) {
    if (!/^https?:\/\/./.test(url)) {
      throw new TypeError(`url must start with https://, or http:// for the sandbox, not ${url}`);
    }
    this.url = url;
    this.idToken = idToken ?? (url.startsWith("https:") ? googleIdTokens() : async () => null);
    this.timeoutMs = Math.min(timeoutMs, longestWaitMs);
  }

  /** Gives free coins, once for each key. */
  async grant({ expiresAt, unlocksUntil, ...grant }: Grant): Promise<Granted> {
    // JSON would turn an invalid Date into null, and the gift would never end.
    const ends = { expiresAt: expiresAt?.toISOString(), unlocksUntil: unlocksUntil?.toISOString() };
    return this.retry("grantCoins", { ...grant, ...ends }, "credited");
  }

  /** Takes an amount, or the price of some items, once for each key. */
  async charge({ items, ...charge }: Charge): Promise<Charged> {
    // The server would read a missing quantity as 1, but refuses 0.
    const lines =
      items && Object.entries(items).map(([itemId, count]) => ({ itemId, quantity: count ?? 0 }));
    return this.retry("chargeCoins", { ...charge, items: lines }, "charged");
  }

  /** Sets what a charge finally costs, once, and gives the rest back. */
  async settle(settlement: Settlement): Promise<Settled> {
    return this.retry("settleCharge", settlement, "returned");
  }

  /**
   * Reserves, runs `work`, and settles for the amount that it returns. It resolves
   * only if the work is paid for. If `work` throws, the coins go back and so does
   * the error. If the settlement fails, it throws an UnpaidError.
   *
   * A key runs its work at most once. A second call throws `already_started`, or
   * `already_reversed` if the coins have gone back.
   */
  async reserve<T>(
    charge: Charge & { readonly reserveSeconds: number },
    work: (reserved: Charged) => Work<T> | Promise<Work<T>>,
  ): Promise<Settled & { readonly value: T }> {
    if (typeof charge.reserveSeconds !== "number") {
      throw new TypeError("reserveSeconds is required, or a crash would cost the player coins");
    }
    // A replay has the first request's metadata. That tells a repeat of this call's own
    // request from another call with the key, whose payment must not buy the work twice.
    const run = Math.random().toString(36).slice(2);
    const reserved = await this.charge({ ...charge, metadata: { ...charge.metadata, _run: run } });
    if (reserved.metadata?._run !== run) {
      throw new CoinError("already_started", { terminal: true, entryId: reserved.entryId });
    }

    const key = { uid: charge.uid, idempotencyKey: charge.idempotencyKey };
    let done: Work<T>;
    try {
      done = await work(reserved);
      if (!isFields(done) || !("value" in done)) {
        throw new TypeError("the work must return {value}, or {value, amount}");
      }
    } catch (error) {
      await this.release(key); // if this fails, the reservation runs out by itself
      throw error;
    }

    const pay = async () => ({
      ...(await this.settle({ ...key, amount: done.amount })),
      value: done.value,
    });
    try {
      return await pay();
    } catch (error) {
      const outcome = await this.release(key);
      const unpaid = new UnpaidError(done.value, outcome === "released", error as Error);
      if (outcome !== "already_settled") throw unpaid;
      return pay().catch(() => Promise.reject(unpaid)); // only its answer may have been lost
    }
  }

  /** Returns "released", or why not. */
  private release(key: Settlement): Promise<string> {
    return this.settle({ ...key, amount: 0 }).then(
      () => "released",
      (error: CoinError) => error.reason,
    );
  }

  /** Credits an order as paid coins, once. One that is refunded in full throws `refunded`. */
  async recordOrder({ purchasedAt, ...order }: Order): Promise<Recorded> {
    const data = { ...order, purchasedAt: purchasedAt?.toISOString() };
    return this.retry("recordOrder", data, "receiptId");
  }

  /** Says how much of an order has been given back in all. 0 reverses a refund. */
  async refundOrder(order: Order, refundedPercent = 100): Promise<void> {
    await this.recordOrder({ ...order, refundedPercent }).catch((error: unknown) => {
      if (!(error instanceof CoinError && error.reason === "refunded")) throw error;
    });
  }

  /** Reads a player's wallet. It collects no purchase, and creates no wallet. */
  async read(uid: string, options: ReadOptions = {}): Promise<ServerWallet> {
    return this.retry("readWallet", { ...options, uid }, "balances");
  }

  /** Erases a deleted account's wallet. If it throws, call it again. */
  async erase(uid: string): Promise<void> {
    await this.retry("eraseWallet", { uid }, "erased");
  }

  /** Publishes YAML or JSON text. It tries once, since a repeat could undo a newer catalog. */
  async publish(catalog: string, options: PublishOptions = {}): Promise<Published> {
    checkNumbers(options);
    return this.call("publishCatalog", { ...options, catalog }, "changes");
  }

  private async retry<T>(name: string, data: object, field: string): Promise<T> {
    checkNumbers(data);
    for (let tries = 1; ; tries++) {
      try {
        return await this.call(name, data, field);
      } catch (error) {
        const failure = error as CoinError;
        if (tries === maxTries || !worthRetrying(failure)) throw failure;
        const waitMs = failure.retryAfterMs + firstWaitMs * tries * (1 + Math.random());
        await new Promise((resolve) => setTimeout(resolve, waitMs));
      }
    }
  }

  /** A result without `field` came from something else, such as a proxy. */
  private async call<T>(name: string, data: object, field: string): Promise<T> {
    const url = join(this.url, name);
    try {
      const token = await within(this.timeoutMs, "idToken", () => this.idToken(url));
      const answer = await request(url, { data }, token, this.timeoutMs);
      if (isFields(answer) && isFields(answer.result) && field in answer.result) {
        return answer.result as T;
      }
      throw new TypeError(`the result is not ${name}'s`);
    } catch (error) {
      throw readError(explain(error, name));
    }
  }
}

// JSON turns NaN and Infinity into null, which the server reads as "not given".
function checkNumbers(data: object): void {
  JSON.stringify(data, (name, value: unknown) => {
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw new RangeError(`${name} is not a finite number`);
    }
    return value;
  });
}

function worthRetrying({ terminal, retryAfterMs, cause }: CoinError): boolean {
  const refused = cause instanceof HttpError && cause.status < 500 && cause.status !== 429;
  return !terminal && !refused && retryAfterMs <= longestRetryAfterMs;
}

// IAM answers before the function does, with a web page.
function explain(error: unknown, name: string): unknown {
  if (!(error instanceof HttpError) || error.details || ![401, 403].includes(error.status)) {
    return error;
  }
  return new HttpError(error.status, `IAM refused: let this service account invoke ${name}`);
}

/** The library's client for an audience reuses its token until that expires. */
function googleIdTokens(): (audience: string) => Promise<string | null> {
  const clients = new Map<string, { getRequestHeaders(): Promise<HeadersInit> }>();
  return async (audience) => {
    let client = clients.get(audience);
    if (!client) {
      const { GoogleAuth } = await import("google-auth-library").catch((error: unknown) => {
        throw new Error(`install google-auth-library, or pass idToken: ${error}`);
      });
      client = await new GoogleAuth().getIdTokenClient(audience);
      clients.set(audience, client);
    }
    const headers = new Headers(await client.getRequestHeaders());
    return headers.get("Authorization")?.replace(/^Bearer /, "") ?? null;
  };
}
