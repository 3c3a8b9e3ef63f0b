package credit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// A previous backend's purchase gives no coins here, but its refund takes back those that were imported.

// Previous is what refunds have taken back of a purchase whose coins were imported.
type Previous struct {
	Worth   wallet.Balances `firestore:"worth,omitempty"` // what the catalog says that it gave
	Net     wallet.Balances `firestore:"net,omitempty"`   // the sum of its entries
	Entries int64           `firestore:"entries"`         // numbers their ids
	Rebuys  int64           `firestore:"rebuys"`          // the record's Rebuys then, which tells this payment from a later one

	TakenBack wallet.Position `firestore:"takenBack,omitempty"` // as in Credit
}

// takesBackImport reports whether a refund of the present payment has reached imported coins.
func (r *Record) takesBackImport() bool { return r.Previous != nil && r.Previous.Rebuys == r.Rebuys }

// UnmatchedRefund is a refund of a previous backend's purchase for which nothing
// was taken back, so that support has to look at it. It names no player.
type UnmatchedRefund struct {
	Store     purchase.Store `firestore:"store" json:"store"`
	OrderID   string         `firestore:"orderId" json:"orderId"` // or the transaction's id, if the store shows no order
	ProductID string         `firestore:"productId,omitempty" json:"productId,omitempty"`
	ReceiptID string         `firestore:"receiptId,omitempty" json:"receiptId,omitempty"`
	At        time.Time      `firestore:"at" json:"at"`
	Why       string         `firestore:"why" json:"why"`
}

// Why a refund is unmatched. docs/stores.md explains them.
const (
	noPlayer        = "no_player"
	unknownProduct  = "unknown_product"
	unknownPurchase = "unknown_purchase"
	notDelivered    = "not_delivered"
	beforeCutOver   = "before_cut_over"
	refundReversed  = "reversed"
)

// refundDate is when the latest refund or reversal was made. It is zero if there
// is none, and if the store has not dated it yet.
func (r *Record) refundDate() time.Time {
	returned := r.Returned()
	if returned.Parts == 0 && !returned.At.Equal(r.ReissuedAt) {
		return returned.At
	}
	return returned.RevokedAt
}

// ConcernsUs reports whether a refund is recent enough for the previous backend to have missed it.
func ConcernsUs(refundedAt, creditFrom time.Time) bool {
	return !creditFrom.IsZero() && refundedAt.After(creditFrom.Add(-handover))
}

// mayRefundImport reports whether r has a refund that may be of imported coins.
func (t Tx) mayRefundImport(r *Record) bool {
	return ConcernsUs(r.refundDate(), t.Config.CreditFrom) && MayBePrevious(r.Purchase, t.Config.CreditFrom) &&
		(r.RefundFormat != 0 || r.CutShort.Exceeds(r.Refunded)) && r.Previous == nil && !r.Test && !r.gaveCoins()
}

// awaitedToken is the account token whose holder a refund is to be taken from, if they aren't known yet.
func (t Tx) awaitedToken(r *Record) string {
	if r.Owner == "" && r.Returned().Parts > 0 && t.mayRefundImport(r) {
		return r.AccountToken
	}
	return ""
}

// Match is a refund of imported coins, and the account token that says whose they are.
type Match struct{ ReceiptID, Token string }

func (t Tx) toMatch(r *Record) []Match {
	if token := t.awaitedToken(r); token != "" {
		return []Match{{r.ID, token}}
	}
	return nil
}

// followPreviousRefunds takes back what the previous backend gave for a purchase
// that has been refunded, or else lists the refund for support.
func (t Tx) followPreviousRefunds(r *Record) {
	if t.mayRefundImport(r) {
		row := open[UnmatchedRefund](t, unmatchedRefunds, r.ID)
		*row = UnmatchedRefund{}
		if t.tooOld(r, r.Owner) {
			if why := t.matchRefund(r); why != "" && r.RefundFormat != 0 { // support needn't see an upgrade that came with no refund
				*row = UnmatchedRefund{r.Store, cmp.Or(r.OrderID, r.TransactionID), r.ProductID(), r.ID, r.refundDate(), why}
			}
		}
	}
	if r.takesBackImport() {
		t.takeBackCoins(r)
		t.endImportedAccess(r)
	}
}

// matchRefund sets r.Previous, or says why the refund can't be taken from anybody.
func (t Tx) matchRefund(r *Record) (why string) {
	switch {
	case r.Returned().Parts == 0:
		return refundReversed
	case r.refundDate().Before(t.Config.CreditFrom):
		return beforeCutOver
	case !t.storeKeepsMoney(r):
		return notDelivered
	case !t.hasImportedToken(r) || r.Shared: // a shared purchase has the token of the family member who paid
		return noPlayer
	}
	var worth wallet.Balances
	for _, line := range r.Lines {
		product, unknown := t.product(r, line)
		if unknown != "" {
			return unknownProduct
		}
		worth = worth.Plus(times(unitValue(product.Terms, r, false), line.Quantity))
	}
	r.Previous = &Previous{Worth: worth.NonZero(), Rebuys: r.Rebuys}
	return ""
}

// hasImportedToken reports whether an import gave a purchase's account token to its
// owner. A transfer brings the old account's own token too, which says nothing of an import.
func (t Tx) hasImportedToken(r *Record) bool {
	if r.Owner == "" || r.AccountToken == t.AccountToken(r.Owner) {
		return false
	}
	w := t.Wallet(r.Owner)
	_, inherited := w.Inherited[r.AccountToken]
	return slices.Contains(w.Tokens, r.AccountToken) && (!inherited || !purchase.LooksOurs(r.AccountToken))
}

// takeBackCoins posts the difference between the share that has been refunded
// since the cut-over and what has been taken so far.
func (t Tx) takeBackCoins(r *Record) {
	p, returned, earlier := r.Previous, r.Returned(), t.refundedBefore(r, t.Config.CreditFrom)
	net, kind := wallet.Balances{}, wallet.RefundReversal
	for currency, worth := range p.Worth {
		net[currency] = share(worth, earlier.Parts, earlier.Of).Minus(share(worth, returned.Parts, max(returned.Of, 1)))
		if net[currency].Total() < p.Net[currency].Total() {
			kind = wallet.Refund
		}
	}
	if changes := net.Plus(p.Net.Negated()).NonZero(); len(changes) > 0 {
		p.Net = net.NonZero()
		p.Entries++
		t.appendEntries(r, fmt.Sprintf("%s-import-%d", r.ID, p.Entries), r.entry(kind, string(wallet.Import)), changes, &p.TakenBack)
	}
}

// endImportedAccess ends, at the refund, the access that the import gave for a
// purchase. After a reversal the purchase gives that access itself.
func (t Tx) endImportedAccess(r *Record) {
	at := r.refundDate()
	wasOver := r.Kind == purchase.Subscription && r.ExpiresAt.Before(at.Add(-clockSkew))
	if at.IsZero() || wasOver || !r.revoked(t.Rules[r.Store]) && r.CutShort.Parts == 0 {
		return
	}
	for _, line := range r.Lines {
		product, _ := t.product(r, line)
		t.eachImportedCause(r.Owner, product.Entitlement, func(e *wallet.Entitlement, c wallet.Cause) {
			// The player may have both a subscription and a permanent product for one entitlement.
			if product.Kind == catalog.Permanent && c.ExpiresAt.IsZero() || product.Kind == catalog.Subscription && c.ExpiresAt.After(at) {
				e.Remove(c)
				c.ExpiresAt = at
				e.Add(c)
			}
		})
	}
}

// ListUnknownVoid lists a refund whose purchase the store no longer describes.
func (t Tx) ListUnknownVoid(v purchase.Void) {
	*open[UnmatchedRefund](t, unmatchedRefunds, orderKey(v.Ref)) = UnmatchedRefund{Store: v.Store, OrderID: v.OrderID, At: v.At, Why: unknownPurchase}
}
