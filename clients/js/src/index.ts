export { balancesAt } from "./balances.js";
export { CoinClient } from "./client.js";
export type * from "./types.js";
export { CoinError } from "./wire.js";
