// The parts of the operator functions' answers that the page shows. docs/api.md describes them.

export type Amounts = Record<string, number>;

export interface Balance {
  paid: number;
  free: number;
}

export interface Operator {
  uid: string;
  currencies: string[];
  allowance: Amounts;
  remaining: Amounts;
  mayPublish: boolean;
  /** The stores' labels, by name. */
  stores: Record<string, string>;
  /** Whether another backend credited the earlier purchases. */
  movedIn: boolean;
}

export interface Account {
  exists: boolean;
  guest?: boolean;
  email?: string;
  emailVerified?: boolean;
  lastSignIn?: string;
}

export interface Match {
  /** uid, email, receipt_id, transaction_id, or a store's name and _order. */
  kind: string;
  uid?: string;
  receiptId?: string;
  store?: string;
  orderId?: string;
}

export interface Found {
  kind?: string;
  matches: Match[];
}

export interface Line {
  itemId?: string;
  productId?: string;
  quantity: number;
  plan?: string;
}

export interface Entry extends Balance {
  id: string;
  seq: number;
  kind: string;
  currency: string;
  at: string;
  dueAt?: string;
  operation?: string;
  reverses?: string;
  unlocks?: string[];
  receiptId?: string;
  lines?: Line[];
  reason?: string;
}

export interface Purchase {
  id: string;
  licenseId: string;
  store: string;
  kind: string;
  orderId?: string;
  transactionId?: string;
  state: "paid" | "pending" | "cancelled";
  /** Empty for a purchase that only the store knows. */
  status: "" | "pending" | "held" | "credited" | "refunded" | "cancelled";
  named?: boolean;
  heldFor?: string;
  owner?: string;
  ownerErased?: boolean;
  accountToken?: string;
  lines: Line[] | null;
  source: string;
  test?: boolean;
  shared?: boolean;
  purchasedAt?: string;
  createdAt: string;
  expiresAt?: string;
  country?: string;
  price?: { micros: number; currency: string };
  credit?: { at: string; entitlements?: string[] };
  /** The entitlements that it gives although it is held. */
  heldAccess?: string[];
  /** Set if it was the previous backend's, and its refund took imported coins. */
  previous?: object;
  refunded?: { parts: number; of: number; at?: string };
  refundSeenAt?: string;
  unused?: Amounts;
}

export interface Period {
  receiptId: string;
  productId: string;
  status: string;
  from: string;
  until?: string;
  ended?: boolean;
}

export interface License {
  id: string;
  ref: { store: string; kind: string };
  owner?: string;
  periods?: Period[];
  replaced?: boolean;
}

export interface Rejection {
  id: string;
  reason: string;
  message: string;
  receiptId: string;
  uid?: string;
  at: string;
}

export interface InboxRow {
  id: string;
  store: string;
  productId?: string;
  at: string;
}

export interface AuditRow {
  id: string;
  action: string;
  operator: string;
  uid: string;
  from?: string;
  reason: string;
  ticket?: string;
  dryRun?: boolean;
  receiptId?: string;
  entryId?: string;
  outcome: string;
  coins: number;
  amounts?: Amounts;
  at: string;
}

export interface TimelineEvent {
  at: string;
  entry?: Entry;
  balance?: number;
  reversible?: boolean;
  reversed?: boolean;
  /** The entry gives back what a charge didn't finally cost. */
  settles?: boolean;
  purchase?: Purchase;
  /** A purchase whose refund moved no coins. */
  refund?: Purchase;
  rejection?: Rejection;
  inbox?: InboxRow;
  action?: AuditRow;
}

export interface Point {
  at: string;
  total: number;
}

/** Its times are null while the balance is full. */
export interface Refill {
  amount: number;
  upTo: number;
  nextAt: string | null;
  fullAt: string | null;
}

export interface Reservation {
  entryId: string;
  settleBy: string;
  amounts?: Amounts;
}

/** What a store says now of a subscription. */
export interface Renewal {
  trial: boolean;
  inGrace: boolean;
  renewalOff: boolean;
}

export interface UnmatchedRefund {
  store: string;
  orderId: string;
  at: string;
  why: string;
  productId?: string;
  receiptId?: string;
}

export interface Player {
  uid: string;
  /** Null if Firebase Auth couldn't be asked. */
  account: Account | null;
  wallet: { seq: number; movingTo?: string; debtSince?: string; refunds?: number } | null;
  reservations?: Reservation[];
  refills?: Record<string, Refill>;
  balances: Record<string, Balance>;
  expiring?: { currency: string; amount: number; expiresAt: string }[];
  history: Record<string, Point[]>;
  historyCut?: boolean;
  entitlements: { id: string; expiresAt: string | null }[];
  licenses: License[];
  incomplete?: boolean;
  now: string;
}

export interface PurchaseStory {
  purchases: Purchase[];
  unrecorded?: Purchase[];
  storeError?: string;
  buyers?: Record<string, string>;
  entries: Entry[];
  licenses: License[];
  rejections: Rejection[];
  inbox: InboxRow[];
  audit: AuditRow[];
  nextPageToken?: string;
}

export interface WalletRow {
  id: string;
  balances: Record<string, Balance>;
  debtSince?: string;
  refunds?: number;
}

export interface Page<Row> {
  rows: Row[];
  incomplete?: boolean;
  nextPageToken?: string;
}

/** The answer of adminCredit, adminAdjust or adminTransfer. */
export interface Outcome {
  credited?: Amounts;
  changed?: Amounts;
  moved?: Amounts;
  balances: Amounts;
  replayed: boolean;
  effect?: Effect;
}

/** All that an action changes, according to its dry run. */
export interface Effect {
  coins?: ({ uid: string; currency: string; debt?: number } & Balance)[];
  access?: { uid: string; id: string; change: "gained" | "lost" | "longer" | "shorter"; until?: string }[];
  owners?: { from: string; to: string }[];
  receiptId?: string;
  fingerprint: string;
}
