import type { Amounts, Balance, Line, Purchase } from "./types";

export const number = (n: number) => n.toLocaleString("en-US").replace("-", "−");

export const signed = (n: number) => (n > 0 ? "+" : "") + number(n);

export const total = ({ paid, free }: Balance) => paid + free;

/** The currencies in a fixed order, with coins first. */
export function byCurrency<Value>(values: Record<string, Value>): [string, Value][] {
  const rank = (currency: string) => (currency === "coins" ? "" : currency);
  return Object.entries(values).sort(([a], [b]) => (rank(a) < rank(b) ? -1 : 1));
}

export const isZero = (values: Amounts) => Object.values(values).every((n) => n === 0);

/** For example "300 coins, 5 gold". */
export function amounts(values: Amounts, write = number): string {
  const parts = byCurrency(values).filter(([, n]) => n !== 0);
  return parts.map(([currency, n]) => `${write(n)} ${currency}`).join(", ") || "0 coins";
}

/** For example "−5 paid, −20 free". */
export function parts({ paid, free }: Balance): string {
  return [paid && `${signed(paid)} paid`, free && `${signed(free)} free`].filter(Boolean).join(", ");
}

export const count = (n: number, noun: string) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function totals(balances: Record<string, Balance>): Amounts {
  return Object.fromEntries(Object.entries(balances).map(([currency, balance]) => [currency, total(balance)]));
}

export function lines(all: Line[] | null | undefined): string {
  const name = (line: Line) => (line.itemId ?? line.productId) + (line.plan ? ` (${line.plan})` : "");
  return (all ?? []).map((line) => (line.quantity > 1 ? `${line.quantity} × ${name(line)}` : name(line))).join(", ");
}

export function price({ price }: Purchase): string {
  return price ? `${(price.micros / 1e6).toLocaleString("en-US", { maximumFractionDigits: 6 })} ${price.currency}` : "";
}

const times = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const time = (at: string | number) => times.format(new Date(at));

export const timeZone = times.resolvedOptions().timeZone;

/** The server's labels for the stores. The page knows none itself. */
export const storeLabels = new Map<string, string>();

export const storeName = (store: string) => storeLabels.get(store) ?? store;

export const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
