package credit

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Claim is a receipt that somebody wants credited.
type Claim struct {
	Ref       purchase.Ref
	ProductID string // what the caller says it is; may be empty
}

// Key is the same for equal claims, whoever makes them.
func (c Claim) Key() string {
	return doc.Key("claim", c.Ref.ID, c.ProductID, c.Ref.App, string(c.Ref.Kind), cmp.Or(c.Ref.TransactionID, c.Ref.OrderID))
}

// PlayerClaim is a receipt that a player presents.
type PlayerClaim struct {
	Claim
	UID       string
	Attempt   string      // see wallet.Entry.Attempt
	FromInbox InboxTicket // set if the claim has waited in the inbox
	// HadWallet is set if the player is known to have had a wallet. If it is missing now, it was erased, and must not be created again.
	HadWallet bool
	Restore   Restore
}

// Restore is what lets a player have a subscription or a permanent product that
// isn't marked as theirs. Package service checks it with Firebase Auth.
type Restore struct {
	From        string // the license's owner, who is a guest or is gone
	UnheldToken string // an account token that no wallet holds
}

// OperatorClaim is an operator's statement that a purchase is Action.UID's.
type OperatorClaim struct {
	Claim
	Action operator.Action
}

// claimant is whoever a purchase is decided for. Background work is the zero claimant.
type claimant struct {
	Restore
	uid, attempt string
	presenting   bool // they sent the receipt, so a purchase that names no owner can become theirs
	byOperator   bool
	hadWallet    bool
	wrongProduct bool // the store names another product than they did
}

func (c PlayerClaim) claimant() claimant {
	return claimant{Restore: c.Restore, uid: c.UID, attempt: c.Attempt, presenting: true, hadWallet: c.HadWallet}
}

// Outcome is the answer to a claim, and the work that it leaves.
type Outcome struct {
	Refusal   *fault.Error
	ReceiptID string
	Credited  catalog.Amounts // what the purchase gave when it was credited, also in a replay
	Balances  wallet.Balances
	Replayed  bool

	ToConfirm []purchase.Ref // purchases to ask the store about
	ToFinish  []Delivery
	ToMatch   []Match

	// These say who else has a right to the purchase. If they are guests or deleted, the player may restore it.
	LicenseOwner string
	Uncollected  Uncollected
}

// Delivery is a purchase that must be consumed or acknowledged at the store.
type Delivery struct {
	Purchase    purchase.Purchase
	Consumables []string // to consume; with none, the purchase is acknowledged
}

// Err returns the refusal as an error.
func (o Outcome) Err() error {
	if o.Refusal == nil {
		return nil
	}
	return o.Refusal
}

func refuse(reason fault.Reason, format string, args ...any) Outcome {
	return Outcome{Refusal: fault.New(reason, format, args...)}
}

// evidence says how far a report can be relied on.
type evidence bool

const (
	unconfirmed evidence = false // from a record or a notification; it can take coins back, but not give them
	confirmed   evidence = true  // the store's answer just now
)

// CreditToPlayer decides a player's claim on the store's report.
func (t Tx) CreditToPlayer(c PlayerClaim, report purchase.Report) Outcome {
	// A transfer takes the inbox along, so the claim waits there for the new wallet.
	if t.currentWallet(c.UID) != c.UID && !t.wasErased(c.claimant()) {
		if c.FromInbox.ID != "" {
			return Outcome{Refusal: wallet.ErrMoving()}
		}
		t.KeepPlayerClaim(c)
	}
	if !t.RemoveFromInbox(c.FromInbox) {
		return inboxChanged()
	}
	out := t.decideReport(c.claimant(), c.Claim, report, confirmed)
	t.remember(c, out.Refusal)
	return out
}

// CreditToOwner is for background work. It credits only an owner who is already known.
func (t Tx) CreditToOwner(ref purchase.Ref, fromInbox InboxTicket, report purchase.Report) Outcome {
	if !t.RemoveFromInbox(fromInbox) {
		return inboxChanged()
	}
	out := t.decideReport(claimant{}, Claim{Ref: ref}, report, confirmed)
	t.remember(PlayerClaim{Claim: Claim{Ref: ref}}, out.Refusal)
	return out
}

// CreditToTokenHolder credits what carries one of uid's account tokens.
func (t Tx) CreditToTokenHolder(uid string, ref purchase.Ref, report purchase.Report) Outcome {
	return t.decideReport(claimant{uid: uid, hadWallet: true}, Claim{Ref: ref}, report, confirmed)
}

// CreditByOperator skips the ownership check and nothing else, and writes the audit row.
func (t Tx) CreditByOperator(c OperatorClaim, report purchase.Report) Outcome {
	a := c.Action
	out := t.decideReport(claimant{uid: a.UID, attempt: a.ID, byOperator: true}, c.Claim, report, confirmed)
	t.remember(PlayerClaim{Claim: c.Claim}, out.Refusal)
	a.ReceiptID, a.LicenseID = out.ReceiptID, c.Ref.LicenseID
	if !out.Replayed {
		a.SetAmounts(out.Credited)
	}
	operator.Record(t.Tx.Tx, a, out.Err())
	return out
}

// RecordSigned takes in a signed notification. That is enough to take coins back
// or to change an expiry; a credit waits for the store to confirm it.
func (t Tx) RecordSigned(p purchase.Purchase) Outcome { return t.decideStored(claimant{}, p) }

// Review decides on a stored record, for a player who is collecting or, with no
// uid, for background work. It schedules the next review now, in case the work that
// follows fails. A pending purchase is asked about only when due, or if early.
func (t Tx) Review(uid, receiptID string, early bool) Outcome {
	r := t.Record(receiptID)
	if r.ID == "" {
		return refuse(fault.UnknownOrder, "no purchase has this receiptId")
	}
	due := early || !r.DueAt.After(t.Now)
	out := t.decideStored(claimant{uid: uid, hadWallet: true}, r.Purchase)
	if r.Status == Pending && due {
		out.ToConfirm = append(out.ToConfirm, r.Ref)
	}
	if due && !r.DueAt.IsZero() {
		r.DueAt = t.nextTry(cmp.Or(r.OwedSince, r.CreatedAt))
	}
	return out
}

func (t Tx) decideStored(who claimant, p purchase.Purchase) Outcome {
	return t.decideReport(who, Claim{}, purchase.Report{Purchases: []purchase.Purchase{p}}, unconfirmed)
}

// decideReport decides each purchase of a report. The answer is that for the one
// claimed, with the coins of any missed periods added.
func (t Tx) decideReport(who claimant, c Claim, report purchase.Report, e evidence) Outcome {
	if t.currentWallet(who.uid) != who.uid || t.wasErased(who) {
		out := t.decideReport(claimant{}, Claim{}, report, e) // the purchase is recorded all the same
		return Outcome{Refusal: wallet.ErrMoving(), ToConfirm: out.ToConfirm, ToFinish: out.ToFinish, ToMatch: out.ToMatch}
	}
	claimed, matches := c.find(report)
	who.wrongProduct = !matches

	var answer, others Outcome
	latest := report.Purchases[len(report.Purchases)-1]
	if e == confirmed && latest.Kind == purchase.Subscription && latest.Token != "" && latest.State == purchase.Paid {
		t.license(latest.LicenseID).MoreMissed = report.More
	}
	if report.More {
		others.ToConfirm = append(others.ToConfirm, latest.Ref)
	}
	for i, p := range report.Purchases {
		var out Outcome
		if i != claimed && who.byOperator { // the operator gives the player only the purchase that they named
			out = t.decide(claimant{wrongProduct: who.wrongProduct}, p, e)
		} else {
			out = t.decide(who, p, e)
		}
		if i == claimed {
			answer = out
		} else if out.Refusal == nil && !out.Replayed && t.Record(p.ID).Owner == who.uid {
			others.Credited = others.Credited.Plus(out.Credited, 1)
		}
		others.Uncollected = cmp.Or(out.Uncollected, others.Uncollected)
		others.ToConfirm, others.ToFinish = append(others.ToConfirm, out.ToConfirm...), append(others.ToFinish, out.ToFinish...)
		others.ToMatch = append(others.ToMatch, out.ToMatch...)
	}
	answer.ToConfirm, answer.ToFinish, answer.ToMatch = others.ToConfirm, others.ToFinish, others.ToMatch
	answer.Uncollected = cmp.Or(answer.Uncollected, others.Uncollected) // an add-on can outlive the refunded item that was claimed
	if len(others.Credited) > 0 {
		if answer.Replayed {
			answer.Credited, answer.Replayed = nil, false
		}
		answer.Credited = answer.Credited.Plus(others.Credited, 1)
	}
	if who.uid != "" {
		answer.Balances = t.Shown(who.uid)
	}
	return answer
}

// find picks the purchase that the claim is about, and reports whether the
// claim names the right product.
func (c Claim) find(report purchase.Report) (index int, matches bool) {
	names := func(p purchase.Purchase) bool {
		return c.ProductID == "" || slices.ContainsFunc(p.Lines, func(l purchase.Line) bool { return l.ProductID == c.ProductID })
	}
	if i := slices.IndexFunc(report.Purchases, func(p purchase.Purchase) bool { return p.ID == c.Ref.ID }); i >= 0 {
		return i, names(report.Purchases[i])
	}
	for i, p := range slices.Backward(report.Purchases) {
		if names(p) {
			return i, true
		}
	}
	return len(report.Purchases) - 1, slices.Contains(report.Upcoming, c.ProductID)
}
