// Draws a player's balances, entitlements and ledger.

import { byId, field, fill, h } from "./dom.js";
import { STORE_NAMES, amount, describeLines, dotted, moment, number } from "./format.js";

/** @import {Entry, Expiring, Wallet} from "./api.js" */

/** @param {number} n */
const change = (n) => h("td", { class: `number ${n > 0 ? "good" : n < 0 ? "bad" : "empty"}` }, (n > 0 ? "+" : "") + number(n));

/** @param {string} uid @param {Wallet} wallet @param {Expiring[]} expiring */
export function showWallet(uid, wallet, expiring) {
  const { expired = {}, reserved, refills = {}, entitlements } = wallet;
  const spendable = Object.entries(wallet.spendable).map(([currency, parts]) => ({ currency, ...parts }));
  const { paid, free } = spendable.find((b) => b.currency === "coins") ?? { paid: 0, free: 0 };
  fill("whose", `Coins of ${uid}`);
  fill("balance", h("span", { class: paid + free < 0 && "bad" }, number(paid + free)));
  fill("split", `${number(paid)} paid · ${number(free)} free`);

  const others = spendable.filter((b) => b.currency !== "coins").map((b) =>
    h("span", { class: b.paid + b.free < 0 && "bad" }, h("b", {}, number(b.paid + b.free)), ` ${b.currency}`, b.paid ? ` (${number(b.paid)} paid)` : ""));
  const notes = [
    ...Object.entries(refills).map(([currency, r]) => r.nextAt && r.fullAt
      ? `${currency}: +${number(r.amount)} at ${moment(r.nextAt)}, full at ${moment(r.fullAt)}`
      : `${currency}: full, and refills below ${number(r.upTo)}`),
    ...(reserved ? [`${amount(reserved)} reserved`] : []),
    ...expiring.map((e) => `${number(e.amount)} ${e.currency} will expire at ${moment(e.expiresAt)}`),
    ...Object.entries(expired).map(([currency, n]) => `${number(n)} ${currency} expired; the entry follows with the next write or cleanupExpired`),
  ];
  fill("currencies", ...others);
  fill("expiring", ...notes.map((note) => h("div", {}, note)));
  byId("holdings").hidden = others.length + notes.length === 0;

  const owned = Object.entries(entitlements).map(([id, end]) => h("span", { class: "badge good" }, id, end ? ` to ${moment(end)}` : ""));
  fill("entitlements", ...(owned.length ? owned : [h("span", { class: "empty" }, "None")]));
}

/**
 * @param {Entry[]} entries one page, newest first
 * @param {number} total how many the wallet has
 * @param {boolean} showCurrency
 */
export function showLedger(entries, total, showCurrency) {
  byId("currency-column").hidden = !showCurrency;
  /** An operation on several currencies is described in its first entry. @param {Entry} e */
  const purposeOf = (e) => {
    const { lines, reason } = entries.find((first) => first.id === e.operation) ?? e;
    return dotted(describeLines(lines), ...(lines ?? []).map((l) => l.until && `until ${moment(l.until)}`), reason);
  };
  const rows = entries.map((e) => h("tr", {},
    h("td", { class: "empty" }, String(e.seq)),
    h("td", {}, e.kind),
    h("td", { class: "text" }, purposeOf(e), h("small", {}, dotted(e.store && STORE_NAMES[e.store], e.source !== "sale" && e.source))),
    showCurrency ? h("td", {}, e.currency) : "",
    change(e.paid), change(e.free)));
  fill("ledger", ...(rows.length ? rows : [h("tr", {}, h("td", { colspan: "6", class: "empty" }, "No entries yet. Buy some coins."))]));

  const [newest, oldest] = [entries[0]?.seq ?? 0, entries.at(-1)?.seq ?? 0];
  byId("pager").hidden = entries.length >= total;
  fill("page", `Entries ${number(newest)} to ${number(oldest)} of ${number(total)}`);
  field("newer").ariaDisabled = String(newest >= total);
  field("older").ariaDisabled = String(oldest <= 1);
  field("older").dataset.before = String(oldest);
}
