// The events that a studio's servers get from Pub/Sub. docs/api.md describes the fields.

import { isFields } from "./wire.js";

interface Parts {
  readonly paid: number;
  readonly free: number;
}

/** Paid and free parts by currency. Coins are always there. */
export interface EventBalances {
  readonly coins: Parts;
  readonly [currency: string]: Parts | undefined;
}

interface Common {
  /** The same in every delivery. Use it to act once. */
  readonly id: string;
  /** `erased:` in a refund whose player has been erased. */
  readonly uid: string;
  readonly time: string;
  /** Events arrive in any order. Of one player's, the later has the higher `version`, then `seq`. */
  readonly version: number;
  readonly seq: number;
  readonly changes: EventBalances;
  /** What then moved between the paid and free parts, because of a debt. */
  readonly settlement?: Readonly<Record<string, Parts>>;
  readonly balances: EventBalances;
  readonly entryId?: string;
  /** The access that the operation concerns, as it is afterwards. */
  readonly entitlements?: Readonly<
    Record<string, { readonly active: boolean; readonly expiresAt: string | null }>
  >;
}

export interface PaymentEvent extends Common {
  readonly type: "purchase" | "refund" | "refund_reversal" | "price";
  readonly receiptId: string;
  readonly store: string;
  readonly productId: string;
  readonly products: readonly { readonly productId: string; readonly quantity: number }[];
  readonly orderId?: string;
  readonly source: string;
  readonly test: boolean;
  readonly purchasedAt?: string;
  readonly country?: string;
  readonly price?: { readonly amount: string; readonly currency: string };
  readonly refundedPercent: number;
  /** The part of the price that this event adds to revenue: 1 for a purchase, -1 for its refund. */
  readonly share: number;
}

export interface PostingEvent extends Common {
  readonly type: "spend" | "charge" | "grant" | "adjustment" | "import" | "reversal";
  readonly entryId: string;
  readonly items?: readonly { readonly itemId: string; readonly quantity: number }[];
  readonly reason?: string;
  readonly metadata?: Readonly<Record<string, unknown>>;
  readonly expiresAt?: string;
  readonly settleBy?: string;
  /** In a reversal: the `entryId` of what it undoes, in whole or in part. */
  readonly reverses?: string;
}

export interface TransferEvent extends Common {
  readonly type: "transfer";
  readonly from: string;
  readonly to: string;
}

export interface WalletEvent extends Common {
  readonly type: "expiry" | "refill" | "erasure";
}

/** A later version may add types, so ignore those that you don't know. */
export type CoinEvent = PaymentEvent | PostingEvent | TransferEvent | WalletEvent;

/**
 * Reads the event in a Pub/Sub message: `event.data.message` in a Firebase function,
 * `body.message` in a push request, or a message that Google's client has pulled.
 */
export function readEvent(message: { readonly data: string | Uint8Array }): CoinEvent {
  let event: unknown;
  try {
    const { data } = message;
    const bytes =
      typeof data === "string" ? Uint8Array.from(atob(data), (c) => c.charCodeAt(0)) : data;
    event = JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    // It is refused below, with the same words as any other stranger.
  }
  if (
    isFields(event) &&
    [event.id, event.type, event.uid].every((field) => typeof field === "string") &&
    isFields(event.balances)
  ) {
    return event as unknown as CoinEvent;
  }
  throw new TypeError("this is not a Pub/Sub message whose data is a coinledger event");
}
