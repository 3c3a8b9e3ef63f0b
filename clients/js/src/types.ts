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

/** Totals by currency. */
export interface Amounts {
  readonly coins: number;
}

export type PurchaseState = "pending" | "credited" | "declined" | "needsSupport";

/** What to show for a purchase. */
export interface PurchaseUpdate {
  readonly productId: string;
  readonly state: PurchaseState;
  /** The server's reason, or `signed_out`, `no_answer` or `no_receipt`. Absent once credited. */
  readonly reason?: string | undefined;
  /** This device has reported the same answer before. */
  readonly repeated: boolean;
  /** These three come with a credit that isn't `repeated`. */
  readonly credited?: Amounts;
  readonly balances?: Amounts;
  readonly receiptId?: string;
}

/** Quantities by item id. */
export type Items = Readonly<Record<string, number>>;

export type SpendState = "pending" | "charged" | "declined";

/** What became of a spend. */
export interface SpendUpdate {
  /** The idempotency key: the same in every update of one spend. */
  readonly key: string;
  readonly items: Items;
  readonly state: SpendState;
  readonly reason?: string;
  /** A refusal's details, such as `total` and `balance`. */
  readonly details?: Readonly<Record<string, unknown>>;
  /** These three come with a charge. */
  readonly charged?: Amounts;
  readonly balances?: Amounts;
  readonly entryId?: string;
}

export type Include = "entitlements" | "history" | "prices";

/** The answer of `getWallet`. What wasn't included is empty. */
export interface Wallet {
  readonly accountToken: string;
  readonly balances: Amounts;
  /** The ids of the products that await payment. */
  readonly pending: readonly string[];
  /** When each live entitlement ends; null is never. */
  readonly entitlements: Readonly<Record<string, Date | null>>;
  readonly prices: Readonly<Record<string, number>>;
  readonly history: readonly Readonly<Record<string, unknown>>[];
}

/** The wait before a retry doubles from `firstMs` up to `maxMs`. */
export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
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
   * until this returns, so a crash or a throw brings it again, with the same `key`.
   */
  readonly onSpend?: (update: SpendUpdate) => Promise<void> | void;
  /** Failures that the client works around, for the app's log. */
  readonly onError?: (error: unknown) => void;
  /** What `resume` asks `getWallet` to include. */
  readonly include?: readonly Include[];
  /** By default from one second up to five minutes. */
  readonly backoff?: Backoff;
}
