// Draws what the sandbox reports.

import { badge, byId, fill, h } from "./dom.js";

/** @import {Answer, Balances, Delivery, Line, Product, Purchase, State, StoreCalls, Wallet} from "./api.js" */

const MAX_ANSWERS = 200;

/** @type {Record<string, string>} */
const STORE_NAMES = { google_play: "Google Play", app_store: "App Store" };

/** @type {Record<string, string>} */
const TONES = {
  purchased: "good", credited: "good", pending: "warn", grace: "warn", held: "warn", refunded: "bad", cancelled: "bad",
};

/** @param {number} n */
const number = (n) => n.toLocaleString("en-US").replace("-", "−");

/** @param {string} name @param {number} quantity */
const times = (name, quantity) => (quantity > 1 ? `${name} × ${quantity}` : name);

/** @param {Line[]} [lines] */
const describeLines = (lines = []) => lines.map((l) => times(l.itemId ?? l.productId ?? "", l.quantity)).join(", ");

/** @param {(string | false | undefined)[]} parts */
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} word */
const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** @param {State} state */
const simulated = (state) => Object.keys(STORE_NAMES).filter((store) => store in state.stores);

/** @param {string} name @param {string} value @param {string} label @param {boolean} checked */
const radio = (name, value, label, checked) =>
  h("label", {}, h("input", { type: "radio", name, value, checked, "data-key": value }), label);

/** @param {Product} p */
function describeProduct(p) {
  const coins = p.paid + p.bonus > 0 && (p.bonus ? `${number(p.paid)} + ${number(p.bonus)} bonus` : `${number(p.paid)} coins`);
  if (p.kind === "subscription") return `${coins || p.entitlement} a period`;
  return dotted(coins, p.kind === "permanent" && "for good");
}

/** @param {State} state */
export function showCatalog(state) {
  const stores = simulated(state);
  fill("project", state.project);
  fill("sellers", ...stores.map((store, i) => radio("store", store, STORE_NAMES[store], i === 0)));
  if (stores.length === 0) {
    fill("products", "The stores run elsewhere.");
  } else {
    fill("products", ...Object.entries(state.products).map(([id, product]) =>
      h("button", { "data-product": id, "aria-label": `Buy ${id}` }, h("b", {}, id), h("small", {}, describeProduct(product)))));
  }
  fill("items", ...Object.entries(state.items).map(([id, item]) => h("option", { value: id }, dotted(id, number(item.price)))));
}

/** @param {Iterable<string>} uids @param {string} current */
export function showAccounts(uids, current) {
  fill("accounts", ...[...uids].map((uid) => radio("account", uid, uid, uid === current)));
}

/** @param {State} state */
export function showSwitches(state) {
  const { stores, notifications, held } = state;
  const names = simulated(state);
  fill("outages", ...names.map((store) => {
    const { down } = stores[store];
    const label = down ? `Bring ${STORE_NAMES[store]} back` : `Take ${STORE_NAMES[store]} down`;
    return h("button", { "data-key": store, "data-action": down ? "recover" : "down", class: down && "bad" }, label);
  }));
  fill("modes", ...["deliver", "hold", "drop"].map((mode) =>
    h("button", { "data-key": mode, "aria-pressed": String(mode === notifications) }, capital(mode))));
  const warnings = names.filter((store) => stores[store].down).map((store) => badge(`${STORE_NAMES[store]} is down`, "bad"));
  if (notifications === "drop") warnings.push(badge("Dropping notifications", "warn"));
  if (notifications === "hold" || held > 0) warnings.push(badge(`Notifications held: ${held}`, "warn"));
  fill("warnings", ...warnings);
}

/** @param {Balances} balances */
const split = ({ coins }) => `${number(coins.paid)} paid · ${number(coins.free)} free`;

/** @param {number} n */
const change = (n) => h("td", { class: `number ${n > 0 ? "good" : n < 0 ? "bad" : "empty"}` }, (n > 0 ? "+" : "") + number(n));

/** @param {string} uid @param {Wallet} wallet @param {StoreCalls} calls */
export function showWallet(uid, { balances, entries, entitlements }, calls) {
  const total = balances.coins.paid + balances.coins.free;
  fill("whose", `Coins of ${uid}`);
  fill("balance", h("span", { class: total < 0 && "bad" }, number(total)));
  fill("split", split(balances));
  fill("calls", number(calls.total));
  fill("calls-split", `${number(calls.google_play)} Play · ${number(calls.app_store)} Apple`);
  const owned = Object.entries(entitlements).map(([id, end]) =>
    h("span", { class: "badge good" }, id, h("span", {}, end ? ` to ${end.slice(0, 10)}` : "")));
  fill("entitlements", ...(owned.length ? owned : [h("span", { class: "empty" }, "None")]));
  const rows = entries.map((e) => h("tr", {},
    h("td", { class: "empty" }, String(e.seq)),
    h("td", {}, e.kind),
    h("td", { class: "text" }, e.reason ?? describeLines(e.lines)),
    h("td", { class: "empty" }, dotted(e.store && STORE_NAMES[e.store], e.source)),
    change(e.paid), change(e.free)));
  fill("ledger", ...(rows.length ? rows : [h("tr", {}, h("td", { colspan: "6", class: "empty" }, "No entries yet. Buy some coins."))]));
}

/**
 * What the store can do to a purchase next.
 * @param {Purchase} p
 */
function storeActions(p) {
  if (p.state === "pending") return ["settle", "cancel"];
  if (p.state === "cancelled") return [];
  if (p.state === "refunded") return p.store === "app_store" ? ["reverse"] : [];
  if (p.kind !== "subscription" || p.state === "expired") return p.orderId ? ["refund"] : [];
  return p.state === "grace" ? ["renew", "lapse", "refund"] : ["renew", "grace", "lapse", "refund"];
}

/** @param {Purchase} p @param {string} action @param {string} label */
const purchaseButton = (p, action, label) =>
  h("button", { "data-id": p.id, "data-action": action, "data-key": action + p.id, "aria-label": `${label}: ${p.productId}` }, label);

/** @param {Purchase} p @param {HTMLElement[]} badges @param {string} detail @param {HTMLElement[]} buttons */
const purchaseRow = (p, badges, detail, buttons) => h("li", {},
  h("div", {}, h("b", {}, times(p.productId, p.quantity)), " ", ...badges,
    h("small", {}, dotted(STORE_NAMES[p.store], p.promo && "code", p.test && "test", detail))),
  ...buttons);

/** @param {string} id @param {HTMLElement[]} rows @param {string} otherwise */
const fillList = (id, rows, otherwise) => fill(id, ...(rows.length ? rows : [h("li", { class: "empty" }, otherwise)]));

/** @param {Purchase[]} purchases @param {Purchase[]} queue */
export function showPurchases(purchases, queue) {
  const unfinished = new Set(queue.map((p) => p.id));
  const newestFirst = purchases.toReversed();
  /** @param {Purchase} p */
  const state = (p) => badge(p.state, TONES[p.state]);
  byId("unfinished").classList.toggle("warn", unfinished.size > 0);
  fill("unfinished", `${unfinished.size} unfinished`);
  fillList("device", newestFirst.map((p) => purchaseRow(
    p, unfinished.has(p.id) ? [state(p), badge("unfinished", "warn")] : [state(p)],
    `bought by ${p.uid}`, [purchaseButton(p, "send", "Send receipt")],
  )), "A purchase waits here until the app finishes it.");
  fillList("orders", newestFirst.map((p) => purchaseRow(
    p, [state(p)], dotted(p.uid, p.orderId), storeActions(p).map((action) => purchaseButton(p, action, capital(action))),
  )), "No orders yet. Buy something as the player.");
  fill("order-ids", ...newestFirst.filter((p) => p.orderId).map((p) => h("option", { value: p.orderId }, dotted(p.productId, p.uid))));
}

/**
 * @typedef {{uid?: string, wallet: {balances: Balances} | null, nextPageToken?: string,
 *   purchases: {id: string, status: string, store: string, orderId?: string, lines: Line[]}[],
 *   rejections: {reason: string, message: string}[], inbox: {productId?: string, dueAt: string}[],
 *   audit: {action: string, outcome: string, operator: string, uid: string, reason: string}[]}} Story
 * @param {Story} [story] adminLookup's result
 */
export function showStory(story) {
  if (!story) return fill("found");
  /** @param {string} title @param {HTMLElement[]} rows */
  const part = (title, rows) => (rows.length ? [h("h3", {}, title), h("ul", { class: "purchases" }, ...rows)] : []);
  /** @param {string} title @param {HTMLElement | string} tag @param {string} detail @param {HTMLElement[]} buttons */
  const row = (title, tag, detail, ...buttons) => h("li", {}, h("div", {}, h("b", {}, title), " ", tag, h("small", {}, detail)), ...buttons);
  fill("found",
    h("p", {}, story.wallet ? `${story.uid} has ${split(story.wallet.balances)}` : "No wallet found."),
    ...part("Purchases", story.purchases.map((p) => row(
      describeLines(p.lines), badge(p.status, TONES[p.status]), dotted(STORE_NAMES[p.store], p.orderId),
      ...(p.status === "held" ? [h("button", { "data-receipt": p.id }, "Credit…")] : [])))),
    ...part("Remembered refusals", story.rejections.map((r) => row(r.reason, "", r.message))),
    ...part("Waiting for the store", story.inbox.map((r) => row(r.productId ?? "A notification", "", `next try ${r.dueAt}`))),
    ...part("Audit trail", story.audit.map((a) => row(
      `${a.action} to ${a.uid}`, badge(a.outcome, a.outcome === "ok" ? "good" : "bad"), dotted(a.operator, a.reason)))),
    story.nextPageToken ? h("p", { class: "note" }, "Only the first page is shown.") : "");
}

/** @param {Answer} answer */
function summarize({ message, result }) {
  if (message) return message;
  if (result.replayed) return "a replay: nothing changed";
  if (result.credited) return `${result.dryRun ? "would credit" : "credited"} ${number(result.credited.coins)}`;
  if (result.charged) return `charged ${number(result.charged.coins)}`;
  if (result.balances) return dotted(`balance ${number(result.balances.coins)}`, result.pending.length > 0 && `${result.pending.length} pending`);
  if (result.done) return dotted(...Object.entries(result.done).map(([step, n]) => n > 0 && `${step} done: ${n}`)) || "nothing was due";
  return `purchases found: ${result.purchases.length}`;
}

/** @param {boolean | undefined} value */
const flag = (value) => h("td", { class: value ? "mono" : "mono empty" }, value ? h("b", {}, "true") : String(value ?? "–"));

/** @param {string} name @param {string} subject @param {string} summary @param {Answer} answer */
function addRow(name, subject, summary, { reason, terminal, finish }) {
  const rows = byId("answers");
  rows.prepend(h("tr", {},
    h("td", {}, h("code", {}, name), h("small", {}, subject)),
    h("td", { class: "text" }, summary),
    h("td", {}, badge(reason, reason === "ok" ? "good" : terminal ? "bad" : terminal === false ? "warn" : "")),
    flag(terminal), flag(finish)));
  rows.children[MAX_ANSWERS]?.remove();
  rows.closest(".scroll")?.scrollTo(0, 0);
  fill("announcer", `${name}: ${reason}. ${summary}`);
}

/**
 * Adds a row for each different answer.
 * @param {string} name the function's
 * @param {string} subject
 * @param {Answer[]} answers
 */
export function showAnswers(name, subject, ...answers) {
  for (const [summary, alike] of Map.groupBy(answers, summarize)) {
    addRow(name, subject, answers.length > 1 ? `${alike.length} of ${answers.length} · ${summary}` : summary, alike[0]);
  }
}

/** @param {Delivery[]} [deliveries] */
export function showDeliveries(deliveries = []) {
  for (const d of deliveries) addRow(d.function, "from the store", d.type, { reason: d.status < 300 ? "ok" : `HTTP ${d.status}` });
}

/** @param {string} subject */
export function showSkipped(subject) {
  addRow("verifyReceipt", subject, "the app remembers a terminal answer for this account", { reason: "not sent" });
}
