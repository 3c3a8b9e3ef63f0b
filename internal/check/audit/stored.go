package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

const (
	wallets   = "coinWallets"
	receipts  = "coinReceipts"
	licenses  = "coinLicenses"
	orders    = "coinOrders"
	auditRows = "coinAudit"

	// Under a wallet.
	entries      = "ledger"
	entitlements = "entitlements"
	copies       = "purchases"
	limits       = "limits"
	reversals    = "reversals"
)

const (
	newestFormat = 3
	// From this format on, debt is settled and a shared purchase gives no coins.
	settledFormat = 2
	// From this format on, undoing an operation also undoes the settlements that it caused.
	undoingFormat = 3
)

// pathOf joins ids. It returns "", which names no document, if damage has left
// something else in the place of one.
func pathOf(ids ...string) doc.Path {
	for _, id := range ids {
		if !doc.ValidID(id) {
			return ""
		}
	}
	return doc.Path(strings.Join(ids, "/"))
}

func walletPath(uid string) doc.Path { return pathOf(wallets, uid) }

// inWallet tells our documents from those in an app's own collection of the same name.
func inWallet(path doc.Path) bool {
	parent := path.Parent()
	return parent != "" && parent == walletPath(parent.ID())
}

// nameless reports whether uid is what an erasure left.
func nameless(uid string) bool { return strings.HasPrefix(uid, "erased:") }

type coins struct {
	Paid int64 `firestore:"paid"`
	Free int64 `firestore:"free"`
}

func (c coins) plus(d coins) coins { return coins{c.Paid + d.Paid, c.Free + d.Free} }
func (c coins) negated() coins     { return coins{-c.Paid, -c.Free} }
func (c coins) total() int64       { return c.Paid + c.Free }
func (c coins) opposite() bool     { return min(c.Paid, c.Free) < 0 && max(c.Paid, c.Free) > 0 }
func (c coins) String() string     { return fmt.Sprintf("%d paid and %d free", c.Paid, c.Free) }

// amounts is coins by currency. It has no zeros, so that two can be compared.
type amounts map[string]coins

func (a amounts) add(currency string, c coins) {
	if a[currency] = a[currency].plus(c); a[currency] == (coins{}) {
		delete(a, currency)
	}
}

func (a amounts) negated() amounts {
	negated := amounts{}
	for currency, c := range a {
		negated[currency] = c.negated()
	}
	return negated
}

func (a amounts) String() string {
	var parts []string
	for _, currency := range slices.Sorted(maps.Keys(a)) {
		parts = append(parts, fmt.Sprintf("%v of %q", a[currency], currency))
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

func sum(list []entry) amounts {
	total := amounts{}
	for _, e := range list {
		total.add(e.Currency, e.coins())
	}
	return total
}

type wallet struct {
	Format   int64            `firestore:"format"`
	Seq      int64            `firestore:"seq"`
	Balances map[string]coins `firestore:"balances"`
	MovingTo string           `firestore:"movingTo"`
	Incoming []string         `firestore:"incoming"`

	Expiring  []expiring `firestore:"expiring"`
	ExpiresAt time.Time  `firestore:"expiresAt"`
	DebtSince time.Time  `firestore:"debtSince"`

	Reservations []reservation `firestore:"reservations"`
	Reserving    bool          `firestore:"reserving"`

	Refills map[string]timer `firestore:"refills"`
}

// timer is the clock of a currency that refills.
type timer struct {
	Amount  int64     `firestore:"amount"`
	UpTo    int64     `firestore:"upTo"`
	Seconds int64     `firestore:"seconds"` // zero if it goes by the calendar
	At      time.Time `firestore:"at"`
	NextAt  time.Time `firestore:"nextAt"`
}

type reservation struct {
	EntryID  string           `firestore:"entryId"`
	SettleBy time.Time        `firestore:"settleBy"`
	Amounts  map[string]int64 `firestore:"amounts"`
	Withheld map[string]int64 `firestore:"withheld"`
}

type expiring struct {
	Currency  string    `firestore:"currency"`
	Amount    int64     `firestore:"amount"`
	ExpiresAt time.Time `firestore:"expiresAt"`
}

// usage counts the units of an item that has a limit.
type usage struct {
	Count int64     `firestore:"count"`
	From  time.Time `firestore:"from"`
	At    time.Time `firestore:"at"`
	Days  []usage   `firestore:"days"`
}

// marker says that the entry with its id has been reversed or settled.
type marker struct {
	By    string `firestore:"by"`
	Final *struct {
		Cost map[string]int64 `firestore:"cost"`
	} `firestore:"final"`
}

type entryFields struct {
	Format    int64     `firestore:"format"` // absent in format 1
	Seq       int64     `firestore:"seq"`
	Kind      string    `firestore:"kind"`
	Currency  string    `firestore:"currency"`
	Paid      int64     `firestore:"paid"`
	Free      int64     `firestore:"free"`
	At        time.Time `firestore:"at"`
	ReceiptID string    `firestore:"receiptId"`
	Lines     []line    `firestore:"lines"`

	Operation    string     `firestore:"operation"`
	Others       []string   `firestore:"others"`
	Given        int64      `firestore:"given"`
	Drawn        []expiring `firestore:"drawn"`
	ExpiresAt    time.Time  `firestore:"expiresAt"`
	Unlocks      []string   `firestore:"unlocks"`
	Reverses     string     `firestore:"reverses"`
	UnlocksUntil time.Time  `firestore:"unlocksUntil"`
	SettleBy     time.Time  `firestore:"settleBy"`
	PaidBefore   *int64     `firestore:"paidBefore"` // of a transfer into the wallet
	Due          time.Time  `firestore:"dueAt"`
	UpTo         int64      `firestore:"upTo"`
	Origin       *origin    `firestore:"origin"`  // set on a reservation that a transfer brought
	Attempt      string     `firestore:"attempt"` // for an operator's entry, the id of its audit row
}

type origin struct {
	At time.Time `firestore:"at"`
}

// taken is what a spend or a charge cost, apart from what it gave.
func (e entryFields) taken() coins { return coins{-e.Paid, e.Given - e.Free} }

func (e entryFields) coins() coins { return coins{e.Paid, e.Free} }

type entry struct {
	entryFields
	path doc.Path
}

// operationID is the id of the first of the entries that one request wrote.
func (e entry) operationID() string { return cmp.Or(e.Operation, e.path.ID()) }
func (e entry) isFirst() bool       { return e.operationID() == e.path.ID() }
func (e entry) uid() string         { return e.path.Parent().ID() }

type line struct {
	ItemID   string `firestore:"itemId"`
	Quantity int64  `firestore:"quantity"`
	Price    int64  `firestore:"price"`
	Unlocks  bool   `firestore:"unlocks"`

	Entitlement string    `firestore:"entitlement"`
	Until       time.Time `firestore:"until"`
	Millis      int64     `firestore:"millis"`
}

type record struct {
	ID       string  `firestore:"receiptId"`
	Store    string  `firestore:"store"`
	Kind     string  `firestore:"kind"`
	OrderID  string  `firestore:"orderId"`
	Status   string  `firestore:"status"`
	Owner    string  `firestore:"owner"`
	State    string  `firestore:"state"`
	Test     bool    `firestore:"test"`
	Shared   bool    `firestore:"shared"`
	WaitsFor string  `firestore:"waitsFor"`
	Credit   *credit `firestore:"credit"`
	Refunded share   `firestore:"refunded"`
	CutShort share   `firestore:"cutShort"`
	Entries  int64   `firestore:"entries"`
	Rebuys   int64   `firestore:"rebuys"`

	Previous   *previous `firestore:"previous"`
	HeldAccess []string  `firestore:"heldAccess"`
}

type credit struct {
	Format int64  `firestore:"format"` // absent in format 1
	Source string `firestore:"source"`
	Worth  coins  `firestore:"worth"`
	Net    coins  `firestore:"net"`
	Others map[string]struct {
		Worth coins `firestore:"worth"`
		Net   coins `firestore:"net"`
	} `firestore:"others"`
	Entitlements []string  `firestore:"entitlements"`
	Passes       []pass    `firestore:"passes"`
	At           time.Time `firestore:"at"`
}

// pass is the time that a purchase gave, and what refunds have left of it, in milliseconds.
type pass struct {
	Entitlement string `firestore:"entitlement"`
	Worth       int64  `firestore:"worth"`
	Net         int64  `firestore:"net"`
}

// amounts returns what the purchase was worth, and what refunds have left of that.
func (c *credit) amounts() (worth, net amounts) {
	worth, net = amounts{}, amounts{}
	if c == nil {
		return worth, net
	}
	worth.add("coins", c.Worth)
	net.add("coins", c.Net)
	for currency, other := range c.Others {
		worth.add(currency, other.Worth)
		net.add(currency, other.Net)
	}
	return worth, net
}

// share is the part of a payment that the store gave back.
type share struct {
	Parts int64 `firestore:"parts"`
	Of    int64 `firestore:"of"`
}

// playerCopy is the part of a record that its owner can read.
type playerCopy struct {
	Status string `firestore:"status"`
}

type order struct {
	Credited string `firestore:"credited"`
}

type entitlement struct {
	ExpiresAt time.Time `firestore:"expiresAt"`
	Causes    []cause   `firestore:"causes"`
}

type cause struct {
	ReceiptID string    `firestore:"receiptId"`
	LicenseID string    `firestore:"licenseId"`
	EntryID   string    `firestore:"entryId"`
	ExpiresAt time.Time `firestore:"expiresAt"`
	From      time.Time `firestore:"from"` // set on a pass
	Millis    int64     `firestore:"millis"`
}

type license struct {
	Owner    string   `firestore:"owner"`
	Replaced bool     `firestore:"replaced"`
	Periods  []period `firestore:"periods"`
	// SupersededAt is when other licenses took over from this one, by their ids.
	SupersededAt map[string]time.Time `firestore:"supersededAt"`
}

type period struct {
	ReceiptID    string    `firestore:"receiptId"`
	Entitlements []string  `firestore:"entitlements"`
	From         time.Time `firestore:"from"`
	Until        time.Time `firestore:"until"`
}

type auditRow struct {
	Action  string `firestore:"action"`
	Outcome string `firestore:"outcome"`
	DryRun  bool   `firestore:"dryRun"`
	From    string `firestore:"from"`
	To      string `firestore:"uid"`
	Coins   int64  `firestore:"coins"`

	Operator string           `firestore:"operator"`
	Amounts  map[string]int64 `firestore:"amounts"` // absent in format 1
	EntryID  string           `firestore:"entryId"`
}

// records reports whether the row has the total of each currency, and no more.
func (a *auditRow) records(changed amounts) bool {
	totals := map[string]int64{}
	for currency, c := range changed {
		if c.total() != 0 {
			totals[currency] = c.total()
		}
	}
	if a.Coins != totals["coins"] {
		return false
	}
	if len(a.Amounts) == 0 {
		delete(totals, "coins")
	}
	return maps.Equal(a.Amounts, totals)
}

func (a *auditRow) did(action string) bool {
	return a != nil && a.Action == action && a.Outcome == "ok" && !a.DryRun
}
