package adminlookup

import (
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
)

// Answer is one page of what is known about a player or a purchase. Its types
// list the stored fields that operators may see; a store's token is not one.
type Answer struct {
	UID           string        `json:"uid,omitempty"` // the player, or the purchase's owner
	Wallet        *Wallet       `json:"wallet"`
	Entries       []api.Entry   `json:"entries"`
	Entitlements  []Entitlement `json:"entitlements"`
	Purchases     []Purchase    `json:"purchases"`
	Licenses      []License     `json:"licenses"`
	Rejections    []Rejection   `json:"rejections"`
	Inbox         []InboxRow    `json:"inbox"`
	Audit         []Action      `json:"audit"`
	NextPageToken string        `json:"nextPageToken,omitempty"`

	// On the first page about a player who has a wallet.
	Current *Current `json:"current,omitempty"`

	// On the first page about a purchase.
	Unrecorded []Purchase        `json:"unrecorded,omitempty"` // an order's purchases that only the store knows
	StoreError string            `json:"storeError,omitempty"` // why the store could not describe those
	Buyers     map[string]string `json:"buyers,omitempty"`     // who holds the account token of one without an owner
}

// Current is what a wallet holds now. Time may have changed that since it was written.
type Current struct {
	Balances     map[string]api.Balance `json:"balances"`
	Expiring     []api.Expiring         `json:"expiring,omitzero"`
	Reservations []Reservation          `json:"reservations,omitzero"`
	Refills      map[string]api.Refill  `json:"refills,omitzero"`
	Unwritten    []api.Entry            `json:"unwritten,omitzero"` // the entries that its next write will add
}

// Wallet is a player's balances.
type Wallet struct {
	Format       int64                  `json:"format"`
	Version      int64                  `json:"version"`
	Seq          int64                  `json:"seq"`
	Balances     map[string]api.Balance `json:"balances"`
	Tokens       []string               `json:"tokens,omitzero"`
	Inherited    map[string]time.Time   `json:"inherited,omitzero"`
	TestCredits  map[string]int64       `json:"testCredits,omitzero"`
	Transfers    int64                  `json:"transfers,omitzero"`
	Purchased    bool                   `json:"purchased,omitzero"`
	Refunds      int64                  `json:"refunds,omitzero"`
	FirstBonuses []string               `json:"firstBonuses,omitzero"`
	DebtSince    time.Time              `json:"debtSince,omitzero"`
	Expiring     []api.Expiring         `json:"expiring,omitzero"`
	Reservations []Reservation          `json:"reservations,omitzero"`
	MovingTo     string                 `json:"movingTo,omitzero"`
	MoveID       string                 `json:"moveId,omitzero"`
	MovingSince  time.Time              `json:"movingSince,omitzero"`
	Incoming     []string               `json:"incoming,omitzero"`
}

// Reservation is a charge that undoes itself unless it is settled in time.
type Reservation struct {
	EntryID  string      `json:"entryId"`
	SettleBy time.Time   `json:"settleBy"`
	Amounts  api.Amounts `json:"amounts,omitzero"`
}

// Entitlement is access to an item or a product.
type Entitlement struct {
	ID        string     `json:"id"`
	ExpiresAt *time.Time `json:"expiresAt"`
	Causes    []Cause    `json:"causes"`
}

// Cause is what gave an entitlement.
type Cause struct {
	LicenseID string    `json:"licenseId,omitzero"`
	EntryID   string    `json:"entryId,omitzero"`
	ReceiptID string    `json:"receiptId,omitzero"` // of a pass
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Ref names a purchase at its store.
type Ref struct {
	ReceiptID     string    `json:"receiptId"`
	LicenseID     string    `json:"licenseId"`
	Store         string    `json:"store"`
	App           string    `json:"app"`
	Kind          string    `json:"kind"`
	OrderID       string    `json:"orderId,omitzero"`
	Environment   string    `json:"environment,omitzero"`
	TransactionID string    `json:"transactionId,omitzero"`
	OriginalID    string    `json:"originalId,omitzero"`
	ReissuedAt    time.Time `json:"reissuedAt,omitzero"`
}

// Purchase is the record of one payment.
type Purchase struct {
	ID string `json:"id"`
	Ref
	Named        bool      `json:"named,omitzero"` // the request names it, and not just its subscription
	State        string    `json:"state"`
	Status       string    `json:"status"`
	HeldFor      string    `json:"heldFor,omitzero"`
	HeldAccess   []string  `json:"heldAccess,omitzero"`
	Owner        string    `json:"owner,omitzero"`
	OwnerErased  bool      `json:"ownerErased,omitzero"`
	Lines        []Line    `json:"lines"`
	Source       string    `json:"source"`
	Test         bool      `json:"test,omitzero"`
	PaidPortion  *Portion  `json:"paidPortion,omitzero"`
	AccountToken string    `json:"accountToken,omitzero"`
	Shared       bool      `json:"shared,omitzero"`
	OfferCode    bool      `json:"offerCode,omitzero"`
	PromoCode    bool      `json:"promoCode,omitzero"`
	PurchasedAt  time.Time `json:"purchasedAt,omitzero"`
	StartedAt    time.Time `json:"startedAt,omitzero"`
	Country      string    `json:"country,omitzero"`
	Price        *Price    `json:"price,omitzero"`
	ExpiresAt    time.Time `json:"expiresAt,omitzero"`
	Ended        bool      `json:"ended,omitzero"`
	PaidFor      *Span     `json:"paidFor,omitzero"`
	Past         bool      `json:"past,omitzero"`
	Replaces     string    `json:"replaces,omitzero"`
	Consumed     bool      `json:"consumed,omitzero"`
	Acknowledged bool      `json:"acknowledged,omitzero"`
	Credit       *Credit   `json:"credit,omitzero"`
	Previous     *Previous `json:"previous,omitzero"`
	Refunded     Share     `json:"refunded,omitzero"`
	RefundSeenAt time.Time `json:"refundSeenAt,omitzero"`
	CutShort     Share     `json:"cutShort,omitzero"`
	Entries      int64     `json:"entries,omitzero"`
	Rebuys       int64     `json:"rebuys,omitzero"`
	AsOf         time.Time `json:"asOf"`
	CreatedAt    time.Time `json:"createdAt,omitzero"`
	WaitsFor     string    `json:"waitsFor,omitzero"`
	BlockedBy    string    `json:"blockedBy,omitzero"`
	OwedSince    time.Time `json:"owedSince,omitzero"`
	DueAt        time.Time `json:"dueAt,omitzero"`

	Unused api.Amounts `json:"unused,omitzero"` // its paid coins that are not spent
}

// Line is one product of a purchase.
type Line struct {
	ProductID string `json:"productId"`
	Quantity  int64  `json:"quantity"`
	Plan      string `json:"plan,omitzero"`
	Rental    bool   `json:"rental,omitzero"`
}

// Portion is the part of a product that a payment bought.
type Portion struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	Of   int64 `json:"of"`
}

// Price is what the store says that it charged.
type Price struct {
	Micros   int64  `json:"micros"`
	Currency string `json:"currency"`
}

// Span is a stretch of time.
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Share is how much of a payment was given back.
type Share struct {
	Parts int64     `json:"parts"`
	Of    int64     `json:"of"`
	At    time.Time `json:"at,omitzero"`
}

// Given is what a purchase gave in one currency.
type Given struct {
	Worth api.Balance `json:"worth"`
	Net   api.Balance `json:"net"`
	First int64       `json:"first"`
}

// Credit is what a purchase gave.
type Credit struct {
	Given                         // in coins
	Others       map[string]Given `json:"others,omitzero"`
	Source       string           `json:"source"`
	Entitlements []string         `json:"entitlements,omitzero"`
	Consumables  []string         `json:"consumables,omitzero"`
	Permanent    bool             `json:"permanent,omitzero"`
	At           time.Time        `json:"at"`
}

// Previous is what a refund took back of a purchase that the previous backend credited.
type Previous struct {
	Worth map[string]api.Balance `json:"worth"`
	Net   map[string]api.Balance `json:"net"`
}

// License is a subscription or a permanent product.
type License struct {
	ID           string               `json:"id"`
	Ref          Ref                  `json:"ref"`
	Owner        string               `json:"owner,omitzero"`
	AccountToken string               `json:"accountToken,omitzero"`
	Since        time.Time            `json:"since,omitzero"`
	RedeemedAt   time.Time            `json:"redeemedAt,omitzero"`
	Unclaimed    bool                 `json:"unclaimed,omitzero"`
	Periods      []Period             `json:"periods,omitzero"`
	TrialUsed    bool                 `json:"trialUsed,omitzero"`
	Replaced     bool                 `json:"replaced,omitzero"`
	SupersededAt map[string]time.Time `json:"supersededAt,omitzero"`
	DueAt        time.Time            `json:"dueAt,omitzero"`
}

// Period is one payment of a license.
type Period struct {
	ReceiptID    string    `json:"receiptId"`
	OrderID      string    `json:"orderId,omitzero"`
	ProductID    string    `json:"productId"`
	Status       string    `json:"status"`
	Entitlements []string  `json:"entitlements,omitzero"`
	From         time.Time `json:"from"`
	Until        time.Time `json:"until,omitzero"`
	Ended        bool      `json:"ended,omitzero"`
}

// Rejection is a remembered refusal.
type Rejection struct {
	ID        string    `json:"id"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"`
	Finish    bool      `json:"finish"`
	ReceiptID string    `json:"receiptId"`
	LicenseID string    `json:"licenseId"`
	UID       string    `json:"uid,omitzero"`
	At        time.Time `json:"at"`
	ExpireAt  time.Time `json:"expireAt"`
	Misses    int64     `json:"misses,omitzero"`
	RetryAt   time.Time `json:"retryAt,omitzero"`
}

// InboxRow is a receipt that the store has yet to be asked about.
type InboxRow struct {
	ID string `json:"id"`
	Ref
	UID          string    `json:"uid,omitzero"`
	ProductID    string    `json:"productId,omitzero"`
	At           time.Time `json:"at"`
	DueAt        time.Time `json:"dueAt"`
	RetryAt      time.Time `json:"retryAt,omitzero"`
	ExpireAt     time.Time `json:"expireAt"`
	UnknownSince time.Time `json:"unknownSince,omitzero"`
}

// Action is an operator's attempt.
type Action struct {
	ID        string      `json:"id"`
	Action    string      `json:"action"`
	Operator  string      `json:"operator"`
	UID       string      `json:"uid"`
	From      string      `json:"from,omitzero"`
	Reason    string      `json:"reason"`
	Ticket    string      `json:"ticket,omitzero"`
	DryRun    bool        `json:"dryRun,omitzero"`
	ReceiptID string      `json:"receiptId,omitzero"`
	LicenseID string      `json:"licenseId,omitzero"`
	Outcome   string      `json:"outcome"`
	Coins     int64       `json:"coins"`
	Amounts   api.Amounts `json:"amounts,omitzero"`
	EntryID   string      `json:"entryId,omitzero"`
	Reverses  string      `json:"reverses,omitzero"`
	At        time.Time   `json:"at"`
}
