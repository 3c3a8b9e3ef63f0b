import type { BalancesAt } from "./types.js";

/** A Timestamp of any Firestore SDK, a Date, or RFC 3339 text. */
type Time = { toMillis(): number } | Date | string;

type ByCurrency<T> = Readonly<Record<string, T>>;

interface Dated {
  readonly currency: string;
  readonly amount: number;
  readonly expiresAt: Time;
}

interface StoredRefill {
  readonly amount: number;
  readonly upTo: number;
  readonly at: Time;
  readonly nextAt?: Time;
  readonly seconds?: number;
  readonly later?: readonly Time[];
}

interface WalletDocument {
  readonly balances?: ByCurrency<{ readonly paid: number; readonly free: number }>;
  readonly expiring?: readonly Dated[];
  readonly ends?: ByCurrency<Time>;
  readonly refills?: ByCurrency<StoredRefill>;
  readonly reservations?: readonly {
    readonly settleBy: Time;
    readonly amounts?: ByCurrency<number>;
    readonly given?: ByCurrency<number>;
    readonly withheld?: ByCurrency<number>;
    readonly drawn?: readonly Dated[];
  }[];
}

const never = Number.POSITIVE_INFINITY;

// Rounding up keeps a timer from firing before the change.
function millis(time: Time | undefined): number {
  if (time === undefined) return never;
  const isTimestamp = typeof time === "object" && "toMillis" in time;
  return isTimestamp ? Math.ceil(time.toMillis()) : new Date(time).getTime();
}

// A currency may be called "constructor".
function own<T>(map: ByCurrency<T> | undefined, currency: string): T | undefined {
  return map && Object.keys(map).includes(currency) ? map[currency] : undefined;
}

/** The clock of a currency that refills. It follows the server's wallet/refill.go. */
class RefillClock {
  next: number;
  private at: number;
  private readonly step: number;
  /** The only ticks that are known of a refill by the calendar. */
  private readonly listed: number[];

  constructor(private readonly rule: StoredRefill) {
    this.next = millis(rule.nextAt);
    this.at = millis(rule.at);
    this.step = (rule.seconds ?? 0) * 1000;
    this.listed = [this.next, ...(rule.later ?? []).map(millis)];
  }

  /** Moves on to a time, and returns how much that adds to a balance. */
  run(time: number, balance: number): number {
    this.wind(balance);
    this.at = Math.max(this.at, time);
    const due = this.due();
    const gain = Math.min(Math.max(this.rule.upTo - balance, 0), due * this.rule.amount);
    this.next = this.after(this.next, due);
    this.wind(balance + gain);
    return gain;
  }

  private wind(balance: number): void {
    this.next = balance >= this.rule.upTo ? never : Math.min(this.next, this.after(this.at, 1));
  }

  private due(): number {
    if (this.next > this.at) return 0;
    if (this.step > 0) return Math.floor((this.at - this.next) / this.step) + 1;
    return this.listed.filter((tick) => tick >= this.next && tick <= this.at).length;
  }

  private after(start: number, ticks: number): number {
    if (this.step > 0 || ticks === 0) return start + ticks * this.step;
    return this.listed.filter((tick) => tick > start)[ticks - 1] ?? never;
  }
}

/** Returns a currency's balance at a time, and the next time at which it might change. */
function totalAt(wallet: WalletDocument, currency: string, now: number) {
  const { paid = 0, free = 0 } = own(wallet.balances, currency) ?? {};
  const end = millis(own(wallet.ends, currency));
  if (end <= now) return { total: paid, next: never };

  const dated = (list: readonly Dated[] = []) =>
    list
      .filter((coins) => coins.currency === currency)
      .map(({ amount, expiresAt }) => ({ amount, at: millis(expiresAt) }));
  const expiring = dated(wallet.expiring);
  const open = (wallet.reservations ?? [])
    .map((r) => ({
      at: millis(r.settleBy),
      net: (own(r.amounts, currency) ?? 0) - (own(r.given, currency) ?? 0),
      withheld: own(r.withheld, currency) ?? 0,
      drawn: dated(r.drawn),
    }))
    .sort((a, b) => a.at - b.at);
  const rule = own(wallet.refills, currency);
  const clock = rule?.amount ? new RefillClock(rule) : undefined;
  let total = paid + free;

  // Reserved coins take up room. A refill that finds none is withheld until they are settled.
  const reserved = (): number => open.reduce((sum, { net }) => sum + Math.max(net, 0), 0);
  const room = (): number => (rule?.amount ? Math.max(rule.upTo - total - reserved(), 0) : 0);
  const refill = (until: number): void => {
    const withheld = Math.min(Math.max(0, ...open.map((r) => r.withheld)), reserved());
    const due = clock?.run(until, total + withheld) ?? 0;
    const gain = Math.min(due, room());
    total += gain;
    for (const r of open) if (r.net > 0) r.withheld += due - gain;
  };
  // Coins that have paid a debt no longer expire.
  const expire = (amount: number): void => {
    total -= Math.min(amount, Math.max(total, 0));
  };
  const advance = (until: number): void => {
    expiring.sort((a, b) => a.at - b.at);
    for (const coins of expiring.splice(0, expiring.filter(({ at }) => at <= until).length)) {
      refill(coins.at);
      expire(coins.amount);
    }
    refill(until);
  };

  for (const r of open.filter(({ at }) => at <= now)) {
    advance(r.at);
    open.shift();
    total += r.net;
    const ifAllReturned = total;
    for (const coins of r.drawn) {
      if (coins.at <= r.at) expire(coins.amount);
      else expiring.push(coins);
    }
    refill(r.at); // the clock stops if that has filled the balance
    const due = Math.min(r.withheld, ifAllReturned - total);
    for (const other of open) {
      const left = Math.max(other.withheld, r.withheld) - due;
      other.withheld = Math.min(other.withheld, left, reserved());
    }
    total += Math.min(due, room());
  }
  advance(now);
  const tick = clock && room() > 0 ? clock.next : never;
  return { total, next: Math.min(end, tick, expiring[0]?.at ?? never, open[0]?.at ?? never) };
}

/**
 * Works out the balances at a time from the data of `coinWallets/{uid}`, which is undefined
 * if there is no wallet yet. Coins expire, refill and return from reservations without a
 * write to that document.
 */
export function balancesAt(document: object | null | undefined, time: Date): BalancesAt {
  const wallet: WalletDocument = document ?? {};
  const held = { ...wallet.balances, ...wallet.refills };
  for (const { amounts, given } of wallet.reservations ?? []) Object.assign(held, amounts, given);
  const totals: { coins: number; [currency: string]: number } = { coins: 0 };
  let changesAt = never;
  for (const currency of Object.keys(held)) {
    const { total, next } = totalAt(wallet, currency, time.getTime());
    totals[currency] = total;
    for (let at = next; at < changesAt; ) {
      const then = totalAt(wallet, currency, at);
      if (then.total !== total) changesAt = at;
      at = then.next;
    }
  }
  return { balances: totals, changesAt: changesAt < never ? new Date(changesAt) : undefined };
}
