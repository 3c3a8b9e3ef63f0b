// The sandbox's endpoints, and the shapes of their answers.

/**
 * @typedef {{function: string, type: string, status: number}} Delivery
 * @typedef {{id: string, store: string, app: string, productId: string, kind: string, quantity: number,
 *   receipt: string, transactionId: string, orderId: string, uid: string, state: string, finished: boolean,
 *   promo: boolean, test: boolean, plan?: string, country: string, price: number, currency: string,
 *   notifications?: Delivery[]}} Purchase
 * @typedef {number | Record<string, number>} Amount a bare number is coins
 * @typedef {{paid?: Amount, bonus?: Amount, firstBonus?: Amount, plans?: Record<string, Terms>}} Terms
 * @typedef {Terms & {kind: string, entitlement: string, name?: string, lasts?: string}} Product
 * @typedef {{price: Amount, gives?: Amount, limit?: {group?: string}, paidOnly?: boolean, serverOnly?: boolean, repeatable: boolean,
 *   name?: string, entitlement?: string, lasts?: string, requires?: string, from?: string, until?: string}} Item
 * @typedef {{project: string, now: string, catalogVersion: number, currencies: Record<string, {refill?: object}>,
 *   stores: Record<string, {down: boolean}>, notifications: string, held: number}} State
 * @typedef {State & {products: Record<string, Product>, items: Record<string, Item>,
 *   sales?: {from: string, until: string, products?: Record<string, Terms>}[]}} Catalog
 * @typedef {{currency: string, amount: number, expiresAt: string}} Expiring
 * @typedef {{prices?: Record<string, Amount>, products?: Record<string, Terms & {saleEndsAt?: string}>, expiring?: Expiring[],
 *   offers?: Record<string, {regularPrice?: Amount, gives?: Amount, saleEndsAt?: string, remaining?: number, resetsAt?: string}>}} Shop
 * @typedef {{total: number, google_play: number, app_store: number}} StoreCalls
 * @typedef {{itemId?: string, productId?: string, quantity: number, entitlement?: string, until?: string}} Line
 * @typedef {{id: string, operation?: string, seq: number, kind: string, currency: string, paid: number, free: number,
 *   source?: string, store?: string, reason?: string, lines?: Line[], expiresAt?: string}} Entry
 * @typedef {Record<string, {paid: number, free: number}>} Balances
 * @typedef {{amount: number, upTo: number, nextAt: string | null, fullAt: string | null}} Refill
 * @typedef {{balances: Balances, spendable: Balances, expired?: Record<string, number>,
 *   reserved?: Record<string, number>, refills?: Record<string, Refill>,
 *   entries: Entry[], entitlements: Record<string, string | null>}} Wallet
 */

/**
 * A function's answer. The flags are missing where it gave none.
 * @typedef {{reason: string, terminal?: boolean, finish?: boolean, message?: string, result?: any}} Answer
 */

const TIMEOUT_MS = 60_000;

export class Unreachable extends Error {}

/** @param {string} path @param {RequestInit} [request] @returns {Promise<any>} */
async function fetchJSON(path, request) {
  try {
    return await (await fetch(path, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) })).json();
  } catch (cause) {
    throw new Unreachable("The sandbox doesn't answer, so this may not have happened. Is it still running?", { cause });
  }
}

/**
 * Uses a control: a POST if there is a body. A refusal is thrown.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function control(path, body) {
  const answer = await fetchJSON(`/sandbox/${path}`, body && { method: "POST", body: JSON.stringify(body) });
  if (answer.error) throw new Error(answer.error.message);
  return answer;
}

/**
 * Calls a function. A refusal is an answer like any other, and so is a network failure.
 * @param {string} path
 * @param {string} bearer
 * @param {object | null} data
 * @returns {Promise<Answer>}
 */
export async function call(path, bearer, data) {
  const { result, error } = await fetchJSON(`/${path}`, {
    method: "POST",
    // The sandbox takes any App Check token.
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${bearer}`, "X-Firebase-AppCheck": "sandbox" },
    body: JSON.stringify({ data }),
  }).catch(({ message }) => ({ error: { message, details: { reason: "no answer", terminal: false } } }));
  return error ? { ...error.details, message: error.message } : { reason: "ok", finish: result?.finish, result };
}

/**
 * @param {{uid: string, guest?: boolean}} who
 * @returns {Promise<string>}
 */
export async function idToken(who) {
  return (await control("token", who)).idToken;
}

// crypto.randomUUID needs HTTPS or loopback.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
