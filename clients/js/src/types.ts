/** Calls a Firebase callable function. A failure must carry the SDK's `details`. */
export type Call = (name: string, data: Record<string, unknown>) => Promise<unknown>;

/** Text that survives a relaunch. AsyncStorage and localStorage fit as they are. */
export interface KeyValueStorage {
  getItem(key: string): Promise<string | null> | string | null;
  setItem(key: string, value: string): Promise<void> | void;
}

export type Store = "google_play" | "app_store";

/** The store's proof of a purchase. */
export interface Purchase {
  readonly store: Store;
  readonly productId: string;
  /** Play's purchase token, or Apple's JWS. */
  readonly receipt: string;
  /** Apple's transaction id. Play's purchases need none. */
  readonly transactionId?: string | undefined;
  /** Give it on Play: a server with several packages refuses a receipt without it. */
  readonly packageName?: string | undefined;
}

/** Totals by currency. `coins` is always there. */
export interface Amounts {
  readonly coins: number;
  readonly [currency: string]: number;
}

/** A number of coins, or totals by currency. */
export type Amount = number | Readonly<Record<string, number>>;

export type PurchaseState = "pending" | "credited" | "declined" | "needsSupport";

/** What to show for a purchase. */
export interface PurchaseUpdate {
  readonly productId: string;
  readonly state: PurchaseState;
  /** The server's reason, or `signed_out`, `no_answer` or `no_receipt`. Absent once credited. */
  readonly reason?: string | undefined;
  /** This is not news: this device has reported it before, or it was credited before it came here. */
  readonly repeated: boolean;
  /** Comes with a credit that isn't `repeated`. */
  readonly credited?: Amounts;
  /** These two come with a credit, unless this device answered from its memory. */
  readonly balances?: Amounts;
  readonly receiptId?: string;
}

/** Quantities by item id. */
export type Items = Readonly<Record<string, number>>;

export interface SpendOptions {
  /** The price that the player saw. Any other is declined as `price_changed`. */
  readonly expectedTotal?: Amount | undefined;
  /** The currencies that the player expects to get. Anything else is declined as `price_changed`. */
  readonly expectedGives?: Amount | undefined;
  /** After this, by the server's clock, a spend that wasn't charged is declined as `expired`. */
  readonly expiresAt?: Date | undefined;
}

export type SpendState = "pending" | "charged" | "declined";

/** What became of a spend. */
export interface SpendUpdate {
  /** The idempotency key: the same in every update of one spend. */
  readonly key: string;
  readonly items: Items;
  readonly state: SpendState;
  /** The server's reason, or `signed_out`, `no_answer` or `not_saved`. Absent once charged. */
  readonly reason?: string;
  /** A refusal's details, such as `total` and `balance`. */
  readonly details?: Readonly<Record<string, unknown>>;
  /** These three come with a charge. */
  readonly charged?: Amounts;
  readonly balances?: Amounts;
  readonly entryId?: string;
  /** The currencies that the items put in the wallet, if any. */
  readonly given?: Amounts;
}

export type Include = "entitlements" | "history" | "prices";

/** Free coins that will expire. */
export interface Expiring {
  readonly currency: string;
  readonly amount: number;
  readonly expiresAt: Date;
}

/** What a wallet's document means at one time. */
export interface BalancesAt {
  readonly balances: Amounts;
  /** When they next change without a write to the document, if ever. */
  readonly changesAt?: Date | undefined;
}

/** The timer of a currency that refills. */
export interface Refill {
  readonly amount: number;
  readonly upTo: number;
  /** Absent if it refills by the day, week or month. */
  readonly everySeconds?: number | undefined;
  /** These two are absent while the balance is full. */
  readonly nextAt?: Date | undefined;
  readonly fullAt?: Date | undefined;
}

/** An item that has more than a price. Each field is absent where it doesn't apply. */
export interface Offer {
  readonly name?: string | undefined;
  /** What it unlocks, if that isn't its own id. */
  readonly entitlement?: string | undefined;
  /** How long a rental or a pass lasts. */
  readonly lastsSeconds?: number | undefined;
  /** An entitlement that must be live. */
  readonly requires?: string | undefined;
  /** When it can no longer be bought. */
  readonly until?: Date | undefined;
  /** Items of one group share `remaining` and `resetsAt`. */
  readonly group?: string | undefined;
  readonly regularPrice?: Amounts | undefined;
  /** The currencies that it gives during the sale, if any. */
  readonly gives?: Amounts | undefined;
  readonly saleEndsAt?: Date | undefined;
  readonly remaining?: number | undefined;
  readonly resetsAt?: Date | undefined;
}

/** A store product that has a name, is a pass, is on sale, or still has its first bonus. */
export interface ProductOffer {
  readonly name?: string | undefined;
  /** These two say what a pass unlocks, and for how long. */
  readonly entitlement?: string | undefined;
  readonly lastsSeconds?: number | undefined;
  readonly paid: Amounts;
  readonly bonus: Amounts;
  readonly saleEndsAt?: Date | undefined;
  readonly firstBonus?: Amounts | undefined;
}

/** The answer of `getWallet`. What wasn't included is empty. */
export interface Wallet {
  readonly accountToken: string;
  readonly balances: Amounts;
  /** The part of `balances` that was bought with money. An older server doesn't give it. */
  readonly paidBalances?: Amounts | undefined;
  /** The server's time, from which to count timers. An older server doesn't give it. */
  readonly now?: Date | undefined;
  /** What open reservations hold. `balances` leaves it out. */
  readonly reserved: Amounts;
  readonly refills: Readonly<Record<string, Refill>>;
  /** Soonest first. */
  readonly expiring: readonly Expiring[];
  /** The ids of the products that await payment. */
  readonly pending: readonly string[];
  /** When each live entitlement ends; null is never. */
  readonly entitlements: Readonly<Record<string, Date | null>>;
  /** The current price of each item that costs only coins. */
  readonly prices: Readonly<Record<string, number>>;
  /** The current price of every item, by currency. */
  readonly priceAmounts: Readonly<Record<string, Amounts>>;
  readonly offers: Readonly<Record<string, Offer>>;
  readonly products: Readonly<Record<string, ProductOffer>>;
  readonly history: readonly Readonly<Record<string, unknown>>[];
}

/** The wait before a retry doubles from `firstMs` up to `maxMs`. */
export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** How long the client waits for the app's functions before it tries again. */
export interface Timeouts {
  /** For `call`. By default 75 seconds, a little longer than Firebase's own limit. */
  readonly callMs?: number;
  /** For storage, `finish` and `onSpend`. By default 15 seconds. */
  readonly deviceMs?: number;
}

/** `Handle` is the store plugin's own purchase object. */
export interface CoinClientOptions<Handle> {
  readonly call: Call;
  /** The uid that `call` would send as at this moment, or null. */
  readonly currentUser: () => string | null;
  /** Consumes or finishes a purchase. It may be called again for one that is finished. */
  readonly finish: (handle: Handle) => Promise<void>;
  readonly storage: KeyValueStorage;
  readonly onWallet?: (wallet: Wallet) => void;
  readonly onPurchase?: (update: PurchaseUpdate) => void;
  /**
   * Hand over repeatable items here, when `state` is `charged`. A charge is kept
   * until this returns, so a crash, a throw or a timeout brings it again, with the same `key`.
   */
  readonly onSpend?: (update: SpendUpdate) => Promise<void> | void;
  /** Failures that the client works around, for the app's log. */
  readonly onError?: (error: unknown) => void;
  /** What `resume` asks `getWallet` to include. */
  readonly include?: readonly Include[];
  /** Limits that to these entitlements, items and products. */
  readonly ids?: readonly string[];
  readonly timeouts?: Timeouts;
  /** By default from one second up to five minutes. */
  readonly backoff?: Backoff;
}
