package credit

import (
	"fmt"
	"math/bits"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Credit is what a purchase gave. It doesn't follow later changes of the catalog.
type Credit struct {
	Format        int64            `firestore:"format,omitempty"` // absent in format 1
	Given                          // in coins
	Others        map[string]Given `firestore:"others,omitempty"`        // in other currencies
	RefundCounted bool             `firestore:"refundCounted,omitempty"` // in the wallet's Refunds

	Source       string    `firestore:"source"`
	Entitlements []string  `firestore:"entitlements,omitempty"`
	Passes       []Pass    `firestore:"passes,omitempty"`
	Consumables  []string  `firestore:"consumables,omitempty"`
	Permanent    bool      `firestore:"permanent,omitempty"`
	At           time.Time `firestore:"at"`
	Attempt      string    `firestore:"attempt,omitempty"`
	// WalletSeq is the number of the owner's last entry after the credit. A
	// wallet with fewer entries was read before the commit.
	WalletSeq int64 `firestore:"walletSeq,omitempty"`
	// TakenBack is where in the owner's history a refund first took coins, so that
	// reversing it can undo the settlements since.
	TakenBack wallet.Position `firestore:"takenBack,omitempty"`
}

// Given is what a purchase gave in one currency.
type Given struct {
	Worth wallet.Balance `firestore:"worth"` // before any refund
	Net   wallet.Balance `firestore:"net"`   // the sum of its entries
	First int64          `firestore:"first"` // the amount in the first answer, which a replay repeats
}

// update lets change see and set what was given in each currency.
func (c *Credit) update(change func(currency string, g *Given)) {
	change(catalog.Coins, &c.Given)
	for currency, g := range c.Others {
		change(currency, &g)
		c.Others[currency] = g
	}
}

func (c *Credit) firstAnswer() catalog.Amounts {
	first := catalog.Amounts{}
	c.update(func(currency string, g *Given) { first[currency] = g.First })
	return first.NonZero()
}

// worth returns what the purchase gave, before any refund.
func (c *Credit) worth() wallet.Balances {
	worth := wallet.Balances{}
	c.update(func(currency string, g *Given) { worth[currency] = g.Worth })
	return worth.NonZero()
}

// PaidWorth returns the paid coins that the purchase bought, before any refund.
func (c *Credit) PaidWorth() catalog.Amounts {
	paid := catalog.Amounts{}
	c.update(func(currency string, g *Given) { paid[currency] = g.Worth.Paid })
	return paid.NonZero()
}

// credit gives uid what the purchase is worth, less any refund so far.
func (t Tx) credit(r *Record, l *License, uid, attempt string) {
	v, w := t.value(r, l, uid), t.Wallet(uid)
	c := &Credit{
		Format: wallet.Format, Given: Given{Worth: v.coins[catalog.Coins]}, Others: map[string]Given{}, Source: string(r.Source),
		Entitlements: v.entitlements, Passes: v.passes, Consumables: v.consumables, Permanent: v.permanent, At: t.Now, Attempt: attempt,
	}
	for currency, worth := range v.coins.NonZero() {
		if currency != catalog.Coins {
			c.Others[currency] = Given{Worth: worth}
		}
	}
	if r.Test {
		c.Source = "test"
	}
	r.Owner, r.Credit, r.HeldAccess = uid, c, nil
	w.BoughtComplete = w.KnowsBought() // true for a wallet's first credit, since it has no earlier purchases
	// A reissued purchase may be a new payment after a refund that we have not heard of.
	// This credit then pays for it, so that refund must not lead to a second credit. The
	// exception is a credit that gave no coins because the first payment was before creditFrom.
	withheld := t.tooOld(r, uid) && !r.ReissuedAt.Before(t.Config.CreditFrom)
	if r.ReissuedAt.After(r.Refunded.At) && !withheld {
		r.closeEarlierRefunds()
	}
	r.CutShort = l.cutShort(r)
	t.givePasses(r)
	t.post(r, wallet.Purchase)
	c.update(func(currency string, g *Given) {
		if !t.Catalog.HasEnded(currency, t.Now) { // otherwise it has expired in this same commit
			g.First = g.Net.Total()
		}
	})
	c.WalletSeq = w.Seq
	if r.LacksPrice() {
		r.PriceDueAt = t.Now
	}

	if t.locksOrder(r) {
		t.order(r.Ref).Credited = r.ID
	}
	if r.Kind == purchase.Subscription || v.permanent {
		l.Give(r.Purchase, uid)
		l.TrialUsed = l.TrialUsed || r.Source == purchase.Trial
	}
	if r.usedFirstPurchase() {
		for _, line := range r.Lines {
			w.Bought = with(w.Bought, line.ProductID)
		}
	}
	if !r.Test {
		w.Purchased = true
	} else if len(v.coins.NonZero())+len(v.passes) > 0 {
		for _, line := range r.Lines {
			t.CountTestUnits(uid, line.ProductID, t.creditedUnits(r, line, uid))
		}
	}
}

// followRefunds takes back what has been refunded since the last entry, or gives
// back what has been reversed.
func (t Tx) followRefunds(r *Record) {
	t.followPreviousRefunds(r)
	if r.Credit == nil {
		return
	}
	kind := wallet.RefundReversal
	r.Credit.update(func(_ string, g *Given) {
		if r.kept(g.Worth).Total() < g.Net.Total() {
			kind = wallet.Refund
		}
	})
	t.refundPasses(r)
	t.post(r, kind)

	// The wallet counts the refunds that its player asked for.
	refunded := r.Refunded.Parts > 0 && !r.Refunded.PlanChange && !r.Test && !r.Shared
	if refunded != r.Credit.RefundCounted {
		if w := t.Wallet(r.Owner); refunded {
			w.Refunds++
		} else {
			w.Refunds = max(w.Refunds-1, 0)
		}
		r.Credit.RefundCounted = refunded
	}
}

// post writes the difference between what a purchase is worth now and what it
// has put in the wallet.
func (t Tx) post(r *Record, kind wallet.Kind) {
	changes := wallet.Balances{}
	r.Credit.update(func(currency string, g *Given) {
		kept := r.kept(g.Worth)
		changes[currency], g.Net = kept.Minus(g.Net), kept
	})
	if changes = changes.NonZero(); len(changes) > 0 {
		if kind == wallet.RefundReversal && (r.Credit.Format < wallet.Format || r.Credit.TakenBack.Seq == 0) {
			t.recallRefund(r)
		}
		r.Entries++
	}
	t.appendEntries(r, r.entryID(r.Entries), r.entry(kind, r.Credit.Source), changes, t.undone(r, kind, changes))
}

// undone returns the position of the refund that the record's newest entry undoes. That
// is the first one, unless a share stays refunded and the latest refund alone is given back.
func (t Tx) undone(r *Record, kind wallet.Kind, changes wallet.Balances) *wallet.Position {
	if kind == wallet.RefundReversal && len(changes) > 0 && r.Returned().Parts > 0 {
		latest := t.Entry(r.Owner, r.entryID(r.Entries-1))
		if latest.Kind == wallet.Refund && changes[latest.Currency].Total() <= -latest.Total() {
			return &wallet.Position{Seq: latest.Seq, At: latest.At}
		}
	}
	return &r.Credit.TakenBack
}

func (r *Record) entryID(n int64) string { return fmt.Sprintf("%s-%d", r.ID, n) }

// recallRefund prepares the reversal of a refund from before format 3, which
// remembered neither the refund's place in the wallet's history nor the debts since.
func (t Tx) recallRefund(r *Record) {
	var first wallet.Entry
	for n := r.Entries; t.Entry(r.Owner, r.entryID(n)).Kind == wallet.Refund; n-- {
		first = *t.Entry(r.Owner, r.entryID(n))
	}
	if w := t.Wallet(r.Owner); first.Seq > w.EmptiedSeq && first.Format < wallet.Format {
		r.Credit.TakenBack = wallet.Position{Seq: first.Seq, At: first.At}
		w.Recall(t.history(r.Owner).Settlements)
	}
}

// appendEntries posts changes, if there are any, to the owner's wallet. takenBack
// remembers where the first refund was posted, so that a reversal can undo what followed.
func (t Tx) appendEntries(r *Record, id string, e wallet.Entry, changes wallet.Balances, takenBack *wallet.Position) {
	if e.Kind != wallet.RefundReversal && r.Returned().Parts > 0 && takenBack.Seq == 0 {
		*takenBack = wallet.Position{Seq: t.Wallet(r.Owner).Seq + 1, At: t.Now}
	}
	switch {
	case len(changes) == 0:
	case e.Kind != wallet.RefundReversal:
		t.Append(r.Owner, id, e.PerCurrency(changes))
	default:
		t.AppendUndoing(r.Owner, id, e.PerCurrency(changes), *takenBack)
		if r.Returned().Parts == 0 {
			*takenBack = wallet.Position{}
		}
	}
	t.announce(r, e.Kind, len(changes) > 0)
}

// entry returns an entry for the purchase, without its amounts.
func (r *Record) entry(kind wallet.Kind, source string) wallet.Entry {
	e := wallet.Entry{Kind: kind, Source: source, ReceiptID: r.ID, Store: string(r.Store)}
	for _, line := range r.Lines {
		e.Lines = append(e.Lines, wallet.Line{ProductID: line.ProductID, Quantity: line.Quantity})
	}
	return e
}

// Returned is the share that the store has given back, by a refund or an upgrade.
func (r *Record) Returned() purchase.Refund {
	if r.CutShort.Exceeds(r.Refunded) {
		return r.CutShort
	}
	return r.Refunded
}

// kept returns the part of worth that the store has not given back.
func (r *Record) kept(worth wallet.Balance) wallet.Balance {
	returned := r.Returned()
	return worth.Minus(share(worth, returned.Parts, max(returned.Of, 1)))
}

// share returns the fraction parts/of of a balance, rounded down. No argument may be negative.
func share(b wallet.Balance, parts, of int64) wallet.Balance {
	scale := func(n int64) int64 {
		high, low := bits.Mul64(uint64(n), uint64(min(parts, of)))
		quotient, _ := bits.Div64(high, low, uint64(of))
		return int64(quotient)
	}
	return wallet.Balance{Paid: scale(b.Paid), Free: scale(b.Free)}
}

// portion rounds so that adjoining portions add up to exactly b.
func portion(b wallet.Balance, p purchase.Portion) wallet.Balance {
	if p.Of == 0 {
		return b
	}
	return share(b, p.To, p.Of).Minus(share(b, p.From, p.Of))
}
