// The sandbox's endpoints, and the shapes of their answers.

/**
 * @typedef {{function: string, type: string, status: number}} Delivery
 * @typedef {{id: string, store: string, app: string, productId: string, kind: string, quantity: number,
 *   receipt: string, transactionId: string, orderId: string, uid: string, state: string, finished: boolean,
 *   promo: boolean, test: boolean, notifications?: Delivery[]}} Purchase
 * @typedef {{kind: string, paid: number, bonus: number, entitlement: string}} Product
 * @typedef {{project: string, products: Record<string, Product>, items: Record<string, {price: number}>,
 *   stores: Record<string, {down: boolean}>, notifications: string, held: number}} State
 * @typedef {{total: number, google_play: number, app_store: number}} StoreCalls
 * @typedef {{itemId?: string, productId?: string, quantity: number}} Line
 * @typedef {{seq: number, kind: string, paid: number, free: number, source?: string, store?: string,
 *   reason?: string, lines?: Line[]}} Entry
 * @typedef {{coins: {paid: number, free: number}}} Balances
 * @typedef {{balances: Balances, entries: Entry[], entitlements: Record<string, string | null>}} Wallet
 */

/**
 * A function's answer. The flags are missing where it gave none.
 * @typedef {{reason: string, terminal?: boolean, finish?: boolean, message?: string, result?: any}} Answer
 */

/**
 * Uses a control: a POST if there is a body. A refusal is thrown.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function control(path, body) {
  const response = await fetch(`/sandbox/${path}`, body && { method: "POST", body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

/**
 * Calls a function. A refusal is an answer like any other.
 * @param {string} path
 * @param {string} bearer
 * @param {object | null} data
 * @returns {Promise<Answer>}
 */
export async function call(path, bearer, data) {
  const response = await fetch(`/${path}`, {
    method: "POST",
    // The sandbox takes any App Check token.
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${bearer}`, "X-Firebase-AppCheck": "sandbox" },
    body: JSON.stringify({ data }),
  });
  const { result, error } = await response.json();
  return error ? { ...error.details, message: error.message } : { reason: "ok", finish: result?.finish, result };
}

/**
 * @param {{uid: string, guest?: boolean, operator?: boolean}} who
 * @returns {Promise<string>}
 */
export async function idToken(who) {
  return (await control("token", who)).idToken;
}
