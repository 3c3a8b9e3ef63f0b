package purchase

import (
	"cmp"
	"slices"
	"time"
)

// Caller is whoever asks for a purchase. Background work is the zero Caller.
type Caller struct {
	UID    string
	Tokens []string // the account tokens that are theirs
	// Presenting is set if they sent the receipt. A purchase that names no owner goes to the first who does.
	Presenting bool
	// MayAdopt is set when the purchase gives access and nobody else can claim it.
	MayAdopt bool
}

// Ownership says whose a subscription is.
type Ownership struct {
	Owner string `firestore:"owner,omitempty"`
	// AccountToken is the one that the subscription carried when Owner was set,
	// which needn't be Owner's.
	AccountToken string    `firestore:"accountToken,omitempty"`
	Since        time.Time `firestore:"since,omitempty"` // no older period changes the owner

	// RedeemedAt is the date of the latest offer code. Until its redeemer
	// shows up the subscription is Unclaimed, and Owner gets no new periods.
	RedeemedAt time.Time `firestore:"redeemedAt,omitempty"`
	Unclaimed  bool      `firestore:"unclaimed,omitempty"`
}

// Owner applies the ownership rules, of which the first that matches wins.
// recorded is the owner found earlier, if any. "" means nobody, for now.
func (p Purchase) Owner(c Caller, recorded string, t Ownership, codesOnly bool) string {
	var firstCaller string
	if c.Presenting {
		firstCaller = c.UID
	}
	switch {
	case t.Covers(p) && t.Unclaimed:
		return firstCaller
	case t.Covers(p):
		return t.Owner
	case p.OfferCode, p.Shared, c.MayAdopt: // the token may be an old account's, or the family member's who paid
		return cmp.Or(recorded, firstCaller)
	case recorded != "":
		return recorded
	case p.AccountToken != "":
		if slices.Contains(c.Tokens, p.AccountToken) {
			return c.UID
		}
		return ""
	case p.PromoCode || !codesOnly:
		return firstCaller
	}
	return ""
}

// OwnersToken is the account token whose holder owns p, or "" if its token
// says nothing of its owner.
func (p Purchase) OwnersToken(t Ownership) string {
	if p.Shared || p.OfferCode || t.Covers(p) {
		return ""
	}
	return p.AccountToken
}

// Covers reports whether p is a period that goes with the subscription's owner.
func (t Ownership) Covers(p Purchase) bool {
	return p.Kind == Subscription && (t.Owner != "" || t.Unclaimed) &&
		(p.AccountToken == "" || p.Shared || p.AccountToken == t.AccountToken) && !p.PurchasedAt.Before(t.RedeemedAt)
}

// NoteRedemption opens the subscription to its first caller if p is a new
// offer code's redemption.
func (t *Ownership) NoteRedemption(p Purchase) {
	if p.OfferCode && p.PurchasedAt.After(t.RedeemedAt) {
		*t = Ownership{Owner: t.Owner, AccountToken: p.AccountToken, Since: p.PurchasedAt, RedeemedAt: p.PurchasedAt, Unclaimed: true}
	}
}

// Give hands the subscription to the owner of p, unless a later period settled it.
func (t *Ownership) Give(p Purchase, owner string) {
	if !p.PurchasedAt.Before(t.Since) {
		t.Owner, t.Since, t.Unclaimed = owner, p.PurchasedAt, false
		t.AccountToken = cmp.Or(p.AccountToken, t.AccountToken)
	}
}
