package wallet

import (
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Buyer is what package credit keeps about a player. It is stored in the wallet
// so that it costs no extra read.
type Buyer struct {
	Tokens []string `firestore:"tokens,omitempty"` // the account tokens that it was given
	// Inherited dates those of Tokens that came by a transfer. Their old account
	// may still be in use, so they don't collect later purchases.
	Inherited   map[string]time.Time `firestore:"inherited,omitempty"`
	TestCredits map[string]int64     `firestore:"testCredits,omitempty"` // units of test purchases credited, by product
	Purchased   bool                 `firestore:"purchased,omitempty"`   // a purchase that was no test has been credited
	Refunds     int64                `firestore:"refunds,omitempty"`     // how many such purchases were refunded
	BlockedBy   string               `firestore:"blockedBy,omitempty"`   // the configuration that last held one of its purchases

	// Bought lists the products that it has bought, and that so have no first bonus
	// for it. Unless BoughtComplete is set, it may lack those that had none at the time.
	Bought         []string `firestore:"firstBonuses,omitempty"`
	BoughtComplete bool     `firestore:"firstBonusesComplete,omitempty"`
}

// KnowsBought reports whether Bought is complete, as it is for a wallet with no past.
func (w *Wallet) KnowsBought() bool { return w.BoughtComplete || !w.Purchased && w.Seq == 0 }

// TokenHolders finds the wallets that an account token was given to.
func TokenHolders(token string) doc.Query {
	return doc.Where(Collection, "tokens", doc.Contains, token)
}
