import { isFields } from "./wire.js";

/** The prices and offers of an earlier answer. The server leaves them out while they still hold. */
export interface KeptPrices {
  readonly pricesVersion: string;
  readonly prices: unknown;
  readonly offers: object;
}

/** Returns the whole price list that a result of getWallet stands for, if it has a version. */
export function keepPrices(result: unknown, kept: KeptPrices | undefined): KeptPrices | undefined {
  if (!isFields(result) || typeof result.pricesVersion !== "string") return undefined;
  const earlier = result.prices ? undefined : kept;
  return {
    pricesVersion: result.pricesVersion,
    prices: result.prices ?? earlier?.prices,
    offers: { ...earlier?.offers, ...(result.offers as object | undefined) },
  };
}
