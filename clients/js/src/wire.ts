// Reads the functions' answers. Anything of another shape throws, and so counts
// as no answer: a proxy's 200 must not finish a purchase or settle a spend.

import type { Amount, Amounts, Wallet } from "./types.js";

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

/** Gives an amount its shortest form: a bare number if it is only coins. */
export function writeAmount(amount: Amount): Amount {
  if (typeof amount === "number") return amount;
  const parts = Object.entries(amount).filter(([, total]) => total !== 0);
  const onlyCoins = parts.every(([currency]) => currency === "coins");
  return onlyCoins ? (amount.coins ?? 0) : Object.fromEntries(parts);
}

function readAmount(amount: Amount = 0): Amounts {
  return typeof amount === "number" ? { coins: amount } : { coins: 0, ...amount };
}

function readOptionalAmount(amount: Amount | undefined): Amounts | undefined {
  return amount === undefined ? undefined : readAmount(amount);
}

function readTime(text: string | null | undefined): Date | undefined {
  return text ? new Date(text) : undefined;
}

function mapValues<A, B>(map: Record<string, A> = {}, change: (value: A) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(map).map(([id, value]) => [id, change(value)]));
}

export function readCredit(result: unknown): {
  replayed: boolean;
  credited: Amounts;
  balances: Amounts;
  receiptId: string;
} {
  if (isFields(result) && result.finish === true) {
    const { credited, balances, receiptId } = result;
    if (isAmounts(credited) && isAmounts(balances) && typeof receiptId === "string") {
      return { credited, balances, receiptId, replayed: result.replayed === true };
    }
  }
  throw new TypeError("the result is not verifyReceipt's");
}

export function readCharge(result: unknown): {
  charged: Amounts;
  balances: Amounts;
  entryId: string;
  given?: Amounts;
} {
  if (isFields(result)) {
    const { charged, balances, entryId, given } = result;
    if (isAmounts(charged) && isAmounts(balances) && typeof entryId === "string") {
      return {
        charged,
        balances,
        entryId,
        ...(given ? { given: readAmount(given as Amount) } : {}),
      };
    }
  }
  throw new TypeError("the result is not spendCoins's");
}

interface WalletResult {
  pending: { productId: string }[];
  entitlements?: Record<string, { expiresAt: string | null }>;
  paidBalances?: Amounts;
  now?: string;
  reserved?: Amount;
  refills?: Record<
    string,
    { amount: number; upTo: number; nextAt: string | null; fullAt: string | null }
  >;
  expiring?: { currency: string; amount: number; expiresAt: string }[];
  prices?: Record<string, Amount>;
  offers?: Record<
    string,
    {
      regularPrice?: Amount;
      gives?: Amount;
      saleEndsAt?: string;
      resetsAt?: string;
      until?: string;
    }
  >;
  products?: Record<
    string,
    { paid?: Amount; bonus?: Amount; saleEndsAt?: string; firstBonus?: Amount }
  >;
  history?: Fields[];
}

export function readWallet(result: unknown): Wallet {
  if (!isFields(result) || typeof result.accountToken !== "string" || !isAmounts(result.balances)) {
    throw new TypeError("the result is not getWallet's");
  }
  const wallet = result as Fields & WalletResult;
  const prices = Object.entries(mapValues(wallet.prices, writeAmount));
  return {
    accountToken: result.accountToken,
    balances: result.balances,
    paidBalances: wallet.paidBalances,
    now: readTime(wallet.now),
    reserved: readAmount(wallet.reserved),
    refills: mapValues(wallet.refills, (refill) => ({
      ...refill,
      nextAt: readTime(refill.nextAt),
      fullAt: readTime(refill.fullAt),
    })),
    expiring: (wallet.expiring ?? []).map((e) => ({ ...e, expiresAt: new Date(e.expiresAt) })),
    pending: wallet.pending.map(({ productId }) => productId),
    entitlements: mapValues(wallet.entitlements, ({ expiresAt }) => readTime(expiresAt) ?? null),
    prices: Object.fromEntries(
      prices.filter((p): p is [string, number] => typeof p[1] === "number"),
    ),
    priceAmounts: mapValues(wallet.prices, readAmount),
    offers: mapValues(wallet.offers, (offer) => ({
      ...offer,
      regularPrice: readOptionalAmount(offer.regularPrice),
      gives: readOptionalAmount(offer.gives),
      saleEndsAt: readTime(offer.saleEndsAt),
      resetsAt: readTime(offer.resetsAt),
      until: readTime(offer.until),
    })),
    products: mapValues(wallet.products, (product) => ({
      ...product,
      paid: readAmount(product.paid),
      bonus: readAmount(product.bonus),
      saleEndsAt: readTime(product.saleEndsAt),
      firstBonus: readOptionalAmount(product.firstBonus),
    })),
    history: wallet.history ?? [],
  };
}

export function readCheckout(result: unknown): string {
  const url = isFields(result) ? result.url : undefined;
  if (typeof url === "string" && /^https?:\/\//.test(url)) return url;
  throw new TypeError("the result is not startCheckout's");
}
