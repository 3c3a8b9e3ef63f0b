// The app on the player's device, behaving as a real one should.

import { call, control, idToken } from "./api.js";
import { showAccounts, showAnswers, showDeliveries, showSkipped } from "./view.js";

/** @import {Purchase} from "./api.js" */

export const DEVICE = "page";
const GUEST = "guest";

const accounts = new Set(["alice", "bob", GUEST]);
/** The receipts that got a terminal answer, for each account. @type {Set<string>} */
const refused = new Set();
/** @type {string | undefined} */
let accountToken;

export let uid = "alice";

const token = () => idToken({ uid, guest: uid === GUEST });

/** @param {Purchase} p */
const claimOf = (p) => `${uid}/${p.transactionId}`;

/** @param {Purchase} p */
const subjectOf = (p) => `${uid} · ${p.productId}`;

async function getWallet() {
  const answer = await call("getWallet", await token(), null);
  accountToken = answer.result?.accountToken;
  showAnswers("getWallet", uid, answer);
}

/** @param {string} next */
export async function signIn(next) {
  await idToken({ uid: next, guest: next === GUEST }); // refuses a bad uid before anything changes
  uid = next;
  showAccounts(accounts.add(uid), uid);
  await getWallet();
}

/** @param {Purchase} p */
export async function send(p) {
  const data = { store: p.store, receipt: p.receipt, productId: p.productId };
  const answer = await call("verifyReceipt", await token(), p.store === "google_play" ? { ...data, packageName: p.app } : data);
  showAnswers("verifyReceipt", subjectOf(p), answer);
  if (answer.finish) await control("finish", { id: p.id });
  else if (answer.terminal) refused.add(claimOf(p));
}

/**
 * @param {string} productId
 * @param {Record<string, string>} offer the form's values
 */
export async function buy(productId, { store, payment, quantity, crash }) {
  if (!accountToken) await getWallet();
  if (!accountToken) throw new Error("The app has no account token, so it doesn't start a purchase.");
  /** @type {Purchase} */
  const p = await control("buy", {
    store, productId, uid, device: DEVICE, quantity: Number(quantity),
    accountToken: payment === "promo" ? "" : accountToken, // a code is redeemed outside the app
    ...(payment === "normal" ? {} : { [payment]: true }),
  });
  showDeliveries(p.notifications);
  if (!crash) await send(p);
}

export async function relaunch() {
  await getWallet();
  /** @type {{purchases: Purchase[]}} */
  const { purchases } = await control(`queue?device=${DEVICE}`);
  for (const p of purchases) {
    if (refused.has(claimOf(p))) showSkipped(subjectOf(p));
    else await send(p);
  }
}

/**
 * @param {string} itemId
 * @param {string} how once, or 20 at once with the same key or one each
 */
export async function spend(itemId, how) {
  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-"); // randomUUID needs HTTPS or loopback
  const [bearer, key] = [await token(), newKey()];
  const answers = await Promise.all(Array.from({ length: how === "once" ? 1 : 20 }, () =>
    call("spendCoins", bearer, { itemId, idempotencyKey: how === "each" ? newKey() : key })));
  showAnswers("spendCoins", `${uid} · ${itemId}`, ...answers);
}
