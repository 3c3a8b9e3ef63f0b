// Reads the functions' answers. Anything of another shape throws, and so counts
// as no answer: a proxy's 200 must not finish a purchase or settle a spend.

import type { Amounts, Wallet } from "./types.js";

type Fields = Readonly<Record<string, unknown>>;

/** A call that didn't succeed. Both flags are false unless the server itself set them. */
export class CoinError extends Error {
  override readonly name = "CoinError";
  readonly terminal: boolean;
  readonly finish: boolean;
  readonly retryAfterMs: number;

  constructor(
    /** The server's reason, or `signed_out` or `no_answer`. */
    readonly reason: string,
    readonly details: Fields = {},
    readonly cause?: unknown,
  ) {
    super(cause instanceof Error ? `${reason}: ${cause.message}` : reason);
    this.terminal = details.terminal === true;
    this.finish = this.terminal && details.finish === true;
    const wait = details.retryAfterMs;
    this.retryAfterMs = typeof wait === "number" && wait > 0 ? wait : 0;
  }
}

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

/** An SDK's error code is never read: a wrong region also gives "not found". */
export function readError(error: unknown): CoinError {
  const details = isFields(error) ? error.details : undefined;
  if (
    isFields(details) &&
    typeof details.reason === "string" &&
    typeof details.terminal === "boolean" &&
    typeof details.finish === "boolean"
  ) {
    return new CoinError(details.reason, details, error);
  }
  return new CoinError("no_answer", {}, error);
}

function isAmounts(value: unknown): value is Amounts {
  return isFields(value) && typeof value.coins === "number";
}

export function readCredit(result: unknown): {
  credited: Amounts;
  balances: Amounts;
  receiptId: string;
} {
  if (isFields(result) && result.finish === true) {
    const { credited, balances, receiptId } = result;
    if (isAmounts(credited) && isAmounts(balances) && typeof receiptId === "string") {
      return { credited, balances, receiptId };
    }
  }
  throw new TypeError("the result is not verifyReceipt's");
}

export function readCharge(result: unknown): {
  charged: Amounts;
  balances: Amounts;
  entryId: string;
} {
  if (isFields(result)) {
    const { charged, balances, entryId } = result;
    if (isAmounts(charged) && isAmounts(balances) && typeof entryId === "string") {
      return { charged, balances, entryId };
    }
  }
  throw new TypeError("the result is not spendCoins's");
}

interface WalletResult {
  pending: { productId: string }[];
  entitlements?: Record<string, { expiresAt: string | null }>;
  prices?: Record<string, number>;
  history?: Fields[];
}

export function readWallet(result: unknown): Wallet {
  if (!isFields(result) || typeof result.accountToken !== "string" || !isAmounts(result.balances)) {
    throw new TypeError("the result is not getWallet's");
  }
  const { pending, entitlements = {}, prices = {}, history = [] } = result as Fields & WalletResult;
  return {
    accountToken: result.accountToken,
    balances: result.balances,
    pending: pending.map(({ productId }) => productId),
    entitlements: Object.fromEntries(
      Object.entries(entitlements).map(([id, { expiresAt }]) => [
        id,
        expiresAt === null ? null : new Date(expiresAt),
      ]),
    ),
    prices,
    history,
  };
}
