package credit

import (
	"cmp"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// AccountToken returns the token that uid's app puts on its purchases.
func (t Tx) AccountToken(uid string) string {
	return purchase.AccountToken(t.Config.AccountNamespace, uid)
}

// Tokens returns every account token that is uid's.
func (t Tx) Tokens(uid string) []string { return with(t.Wallet(uid).Tokens, t.AccountToken(uid)) }

// Register stores uid's account token in the wallet, so that purchases marked
// with it stay uid's if the namespace changes. It returns the names under which
// purchases may be waiting for uid; see Waiting.
func (t Tx) Register(uid string) (waitsFor []string) {
	w := t.Wallet(uid)
	if w.MovingTo == "" {
		w.Tokens = t.Tokens(uid)
	}
	waitsFor = with(w.Tokens, uid)
	// Purchases that the settings or the catalog hold back are read again only after those have changed.
	if w.BlockedBy != "" && w.BlockedBy != t.basis() {
		w.BlockedBy, waitsFor = "", append(waitsFor, blocked(uid))
	}
	return waitsFor
}

// currentWallet returns the wallet where owner's things belong, which is another
// one while owner's is being moved.
func (t Tx) currentWallet(owner string) string {
	if owner == "" {
		return ""
	}
	return cmp.Or(t.Wallet(owner).MovingTo, owner)
}

// AccountNeededError is the failure of a decision that must be run again with a buyer in its Tx's Accounts.
type AccountNeededError struct{ UID string }

func (*AccountNeededError) Error() string { return "a buyer's account has not been looked up" }

// walletOfBuyer returns the wallet for a purchase whose store names its buyer. It
// returns "" if the account was deleted, since an erased wallet must not come back.
func (t Tx) walletOfBuyer(uid string) string {
	if uid != "" && !t.Wallet(uid).Exists() {
		exists, asked := t.Accounts[uid]
		if !asked {
			t.Fail(&AccountNeededError{uid})
		}
		if !exists {
			return ""
		}
	}
	return t.currentWallet(uid)
}

// wasErased reports whether the claimant's wallet is being erased, or was since they called.
func (t Tx) wasErased(who claimant) bool {
	if who.uid == "" {
		return false
	}
	gone := !t.Wallet(who.uid).Exists() && t.WasRead(wallet.Path(who.uid))
	return wallet.IsErased(t.currentWallet(who.uid)) || who.hadWallet && gone
}

// mayTake reports whether the claimant takes the license from its owner.
func (who claimant) mayTake(r *Record, l *License) bool {
	allowed := l.Owner == who.From || who.byOperator && r.Credit != nil
	return allowed && l.Owner != "" && l.Owner != who.uid && !who.wrongProduct && !r.Refunded.Full()
}

// assignOwner records whose a purchase is, and what holds it. An operator's
// statement counts only for a credit, so a refused one changes no owner.
func (t Tx) assignOwner(who claimant, r *Record, l *License) {
	if r.Credit != nil {
		if r.Kind == purchase.Subscription && l.Owner == "" {
			l.Give(r.Purchase, r.Owner) // a new license took over a period that was credited under the old one
		}
		return
	}
	if !r.inBooks() {
		if wallet.IsErased(r.Owner) {
			r.Owner = "" // the erasure would clear it later anyway
		}
		if r.Owner = t.findOwner(who, r, l); wallet.IsErased(r.Owner) {
			r.Owner = "" // held for whoever restores the subscription
		}
	}
	if r.Owner != "" && r.Kind == purchase.Subscription && r.State == purchase.Paid {
		l.Give(r.Purchase, r.Owner)
	}
	r.HeldFor, r.BlockedBy = "", r.Basis(t.Config, t.Catalog)
	if refusal := t.refusal(claimant{}, r, l); refusal != nil {
		r.HeldFor = refusal.Reason
	}
}

func (t Tx) findOwner(who claimant, r *Record, l *License) string {
	var caller purchase.Caller
	if who.uid != "" && !who.byOperator {
		caller = purchase.Caller{UID: who.uid, Tokens: t.Tokens(who.uid), Presenting: who.presenting}
		if !who.presenting && !Collects(t.Wallet(who.uid).Buyer, r.AccountToken, r.boughtAt()) {
			caller.Tokens = nil
		}
		// If no wallet holds the purchase's token, the purchase is treated as one without a token.
		unheld := r.AccountToken == "" || r.AccountToken == who.UnheldToken
		caller.MayAdopt = who.presenting && t.restorable(r) && unheld && (t.beganEarlier(r) || r.OwnerErased)
	}
	return r.Purchase.Owner(caller, r.Owner, l.Ownership, t.Config.CodesOnly)
}

// Collects reports whether the holder of a token gets a purchase that carries it
// without showing the receipt. A token that came by a transfer collects only
// what was bought before that, since its old account may still be in use.
func Collects(holder wallet.Buyer, token string, boughtAt time.Time) bool {
	const inFlight = time.Hour // a purchase this soon after a transfer was begun before it
	since, inherited := holder.Inherited[token]
	return !inherited || !boughtAt.After(since.Add(inFlight))
}

// Uncollected describes a purchase that could be restored, but waits for the
// holder of its account token.
type Uncollected struct {
	Token        string
	BoughtAt     time.Time
	BeganEarlier bool // it is from before creditFrom, or its subscription is
	OwnerErased  bool // a holder of the token was erased, though a transfer may have left another
}

func (t Tx) uncollected(r *Record, l *License) Uncollected {
	if r.Status != Held || r.Owner != "" || !t.restorable(r) {
		return Uncollected{}
	}
	return Uncollected{r.OwnersToken(l.Ownership), r.boughtAt(), t.beganEarlier(r), r.OwnerErased}
}

func (t Tx) restorable(r *Record) bool {
	return r.State == purchase.Paid && t.hasLicense(r.Kind, r.Lines, r)
}

// beganEarlier reports whether r may be from the previous backend's time. When one
// subscription replaces another, the store copies the account token but not the start date.
func (t Tx) beganEarlier(r *Record) bool {
	handedDown := r.Replaces != "" && r.AccountToken != "" && !t.Config.CreditFrom.IsZero()
	return handedDown || cmp.Or(r.StartedAt, r.PurchasedAt).Before(t.Config.CreditFrom)
}

// reassignHeldPeriods lets a license's held periods follow a change of its
// owner, and returns those that now wait only for the store.
func (t Tx) reassignHeldPeriods(l *License, except string) (toConfirm []purchase.Ref) {
	for _, period := range slices.Clone(l.Periods) {
		if period.Status != Held || period.ReceiptID == except {
			continue
		}
		t.updateStored(period.ReceiptID, func(r *Record, l *License) {
			if r.Credit == nil {
				toConfirm = append(toConfirm, t.creditOrRefuse(claimant{}, r, l, unconfirmed).ToConfirm...)
			}
		})
	}
	return toConfirm
}

// FollowMove takes one of this package's documents to where uid's wallet is moving.
func (t Tx) FollowMove(uid string, p doc.Path) {
	switch p.Collection() {
	case records:
		t.updateStored(p.ID(), func(r *Record, _ *License) {
			// Only a wallet that is being erased still has its tokens.
			holder := t.Wallet(uid).Buyer
			if r.Owner == "" && slices.Contains(holder.Tokens, r.AccountToken) && Collects(holder, r.AccountToken, r.boughtAt()) {
				r.OwnerErased = true
			}
		})
	case licenses:
		t.updateLicense(p.ID(), t.license(p.ID()), func() {})
	case inbox:
		t.moveInboxRow(uid, p.ID())
	case rejections:
		*open[Rejection](t, rejections, p.ID()) = Rejection{}
	}
}
