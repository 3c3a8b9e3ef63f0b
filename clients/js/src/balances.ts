import type { BalancesAt } from "./types.js";

/** A Timestamp of any Firestore SDK, a Date, or RFC 3339 text. */
type Time = { toMillis(): number } | Date | string;

interface WalletDocument {
  readonly balances?: Readonly<Record<string, { readonly paid: number; readonly free: number }>>;
  readonly expiring?: readonly { currency: string; amount: number; expiresAt: Time }[];
  readonly ends?: Readonly<Record<string, Time>>;
}

// Rounding up keeps a timer from firing before the change.
function millis(time: Time): number {
  const isTimestamp = typeof time === "object" && "toMillis" in time;
  return isTimestamp ? Math.ceil(time.toMillis()) : new Date(time).getTime();
}

/**
 * Works out the balances at a time from the data of `coinWallets/{uid}`, which is
 * undefined if there is no wallet yet. Coins expire without a write to that document.
 */
export function balancesAt(document: object | null | undefined, time: Date): BalancesAt {
  const { balances = {}, expiring = [], ends = {} }: WalletDocument = document ?? {};
  const endOf = new Map(Object.entries(ends).map(([currency, end]) => [currency, millis(end)]));
  const now = time.getTime();
  const totals: { coins: number; [currency: string]: number } = { coins: 0 };
  let next = Number.POSITIVE_INFINITY;
  for (const [currency, { paid, free }] of Object.entries(balances)) {
    const end = endOf.get(currency) ?? Number.POSITIVE_INFINITY;
    let left = end <= now ? 0 : free;
    for (const coins of expiring) {
      if (coins.currency !== currency || end <= now) continue;
      const expiresAt = millis(coins.expiresAt);
      if (expiresAt <= now) left -= coins.amount;
      else next = Math.min(next, expiresAt);
    }
    if (left !== 0) next = Math.min(next, end);
    totals[currency] = paid + left;
  }
  return { balances: totals, changesAt: Number.isFinite(next) ? new Date(next) : undefined };
}
