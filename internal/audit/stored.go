package audit

import (
	"fmt"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/doc"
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

// nameless reports whether uid is what an erasure left.
func nameless(uid string) bool { return strings.HasPrefix(uid, "erased:") }

type coins struct {
	Paid int64 `firestore:"paid"`
	Free int64 `firestore:"free"`
}

func (c coins) plus(d coins) coins { return coins{c.Paid + d.Paid, c.Free + d.Free} }
func (c coins) negated() coins     { return coins{-c.Paid, -c.Free} }
func (c coins) total() int64       { return c.Paid + c.Free }
func (c coins) String() string     { return fmt.Sprintf("%d paid and %d free", c.Paid, c.Free) }

type wallet struct {
	Format   int64 `firestore:"format"`
	Seq      int64 `firestore:"seq"`
	Balances struct {
		Coins coins `firestore:"coins"`
	} `firestore:"balances"`
	MovingTo string   `firestore:"movingTo"`
	MoveID   string   `firestore:"moveId"`
	Incoming []string `firestore:"incoming"`
}

type entryFields struct {
	Seq       int64     `firestore:"seq"`
	Kind      string    `firestore:"kind"`
	Currency  string    `firestore:"currency"`
	Paid      int64     `firestore:"paid"`
	Free      int64     `firestore:"free"`
	At        time.Time `firestore:"at"`
	ReceiptID string    `firestore:"receiptId"`
	Lines     []line    `firestore:"lines"`
}

func (e entryFields) coins() coins { return coins{e.Paid, e.Free} }

type entry struct {
	entryFields
	path doc.Path
}

type line struct {
	ItemID   string `firestore:"itemId"`
	Quantity int64  `firestore:"quantity"`
	Price    int64  `firestore:"price"`
}

type record struct {
	ID      string `firestore:"receiptId"`
	Store   string `firestore:"store"`
	Kind    string `firestore:"kind"`
	OrderID string `firestore:"orderId"`
	Status  string `firestore:"status"`
	Owner   string `firestore:"owner"`
	Credit  *struct {
		Worth        coins    `firestore:"worth"`
		Net          coins    `firestore:"net"`
		Entitlements []string `firestore:"entitlements"`
	} `firestore:"credit"`
	Refunded struct {
		Parts int64 `firestore:"parts"`
		Of    int64 `firestore:"of"`
	} `firestore:"refunded"`
	Entries int64 `firestore:"entries"`
	Rebuys  int64 `firestore:"rebuys"`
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
	LicenseID string    `firestore:"licenseId"`
	EntryID   string    `firestore:"entryId"`
	ExpiresAt time.Time `firestore:"expiresAt"`
}

type license struct {
	Owner    string `firestore:"owner"`
	Replaced bool   `firestore:"replaced"`
	Periods  []struct {
		ReceiptID    string    `firestore:"receiptId"`
		Entitlements []string  `firestore:"entitlements"`
		Until        time.Time `firestore:"until"`
	} `firestore:"periods"`
}

type auditRow struct {
	Action  string `firestore:"action"`
	Outcome string `firestore:"outcome"`
	DryRun  bool   `firestore:"dryRun"`
	From    string `firestore:"from"`
	To      string `firestore:"uid"`
	Coins   int64  `firestore:"coins"`
}

func (a *auditRow) transferred() bool {
	return a != nil && a.Action == "transfer" && a.Outcome == "ok" && !a.DryRun
}
