// Wires the controls to their work, and keeps the page up to date.

import { call, control, idToken } from "./api.js";
import { byId, field, fill, formValues, onPress, onSubmit, wireTabs } from "./dom.js";
import * as player from "./player.js";
import * as view from "./view.js";

/** @import {Purchase} from "./api.js" */

const POLL_MS = 2000;
const UNREACHABLE = "The sandbox doesn't answer. Is it still running?";

/** @type {Purchase[]} */
let purchases = [];
let latest = Promise.resolve();
let waiting = 0;

async function refresh() {
  const [state, stats, wallet, all, queue] = await Promise.all([
    control("state"), control("stats"), control(`wallet?${new URLSearchParams({ uid: player.uid })}`),
    control(`purchases?device=${player.DEVICE}`), control(`queue?device=${player.DEVICE}`),
  ]);
  purchases = all.purchases;
  view.showSwitches(state);
  view.showWallet(player.uid, wallet, stats.storeCalls);
  view.showPurchases(purchases, queue.purchases);
  if (byId("problem").textContent === UNREACHABLE) fill("problem");
}

/** @param {Error} error */
function complain(error) {
  fill("problem", error instanceof TypeError && /fetch|load/i.test(error.message) ? UNREACHABLE : error.message);
}

/**
 * Does work after all earlier work, so that the account can't change under it, and redraws.
 * @param {() => Promise<unknown> | void} work
 */
function enqueue(work) {
  waiting++;
  latest = latest.then(work).catch(complain).then(refresh).catch(complain).finally(() => {
    if (--waiting === 0) document.body.removeAttribute("data-busy");
  });
}

/** @param {() => Promise<unknown>} work what the user asked for */
function act(work) {
  document.body.setAttribute("data-busy", "");
  fill("problem");
  enqueue(work);
}

function fitOfferToStore() {
  const apple = formValues("offer").store === "app_store";
  fill("code-name", apple ? "Offer code" : "Promo code");
  if (apple && field("pending").checked) field("normal").checked = true;
  field("pending").disabled = apple;
}

function wirePlayer() {
  byId("accounts").addEventListener("change", (event) => {
    const { value } = /** @type {HTMLInputElement} */ (event.target);
    act(() => player.signIn(value));
  });
  onSubmit("sign-in", ({ uid }) => act(() => player.signIn(uid)));
  byId("offer").addEventListener("change", fitOfferToStore);
  onSubmit("offer", () => {}); // Enter in the quantity must not reload the page
  onPress("products", ({ product }) => {
    const offer = formValues("offer");
    if (/** @type {HTMLFormElement} */ (byId("offer")).reportValidity()) act(() => player.buy(product, offer));
  });
  onSubmit("spend", ({ itemId, how }) => act(() => player.spend(itemId, how)));
  onPress("relaunch", () => act(player.relaunch));
  onPress("device", ({ id }) => {
    const purchase = purchases.find((p) => p.id === id);
    if (purchase) act(() => player.send(purchase));
  });
}

function wireStore() {
  /** @param {string} name @param {object} body */
  const use = (name, body) => act(async () => {
    const { notifications } = await control(name, body);
    view.showDeliveries(notifications);
  });
  onPress("outages", ({ action, key }) => act(() => control(action, { store: key })));
  onPress("modes", ({ key }) => use("notifications", { mode: key }));
  onPress("orders", ({ action, id }) => use(action, { id }));
  onPress("reconcile", () => act(async () => {
    view.showAnswers("reconcileStores", "scheduled", await call("reconcileStores?now=1", "", null));
  }));
}

function wireSupport() {
  /** @param {string} name @param {Record<string, string>} form @param {object} [more] */
  const ask = async (name, { by, value }, more) => {
    const subject = by === "uid" || by === "receiptId" ? { [by]: value } : { store: by, orderId: value };
    const answer = await call(name, await idToken({ uid: "support", operator: true }), { ...subject, ...more });
    view.showAnswers(name, `support · ${value.length > 24 ? `${value.slice(0, 12)}…` : value}`, answer);
    return answer;
  };
  onSubmit("lookup", (form) => act(async () => view.showStory((await ask("adminLookup", form)).result)));
  onPress("found", ({ receipt }) => {
    field("credit-by").value = "receiptId";
    field("credit-value").value = receipt;
    field("credit-uid").focus();
  });
  onSubmit("credit", (form) => act(async () => {
    const dryRun = form.how === "dry";
    const answer = await ask("adminCredit", form, { uid: form.uid, reason: form.reason, dryRun });
    if (answer.result && !dryRun) view.showStory(); // it is out of date
  }));
}

wireTabs();
wirePlayer();
wireStore();
wireSupport();
act(async () => {
  view.showCatalog(await control("state"));
  fitOfferToStore();
  await player.signIn(player.uid);
});
// An app or a test may be using the same sandbox.
setInterval(() => waiting === 0 && !document.hidden && enqueue(() => {}), POLL_MS);
