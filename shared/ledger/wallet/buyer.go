package wallet

import "time"

// Buyer is what package credit keeps about a player. It is stored in the wallet
// so that it costs no extra read.
type Buyer struct {
	Tokens []string `firestore:"tokens,omitempty"` // the account tokens that it was given
	// Inherited dates those of Tokens that came by a transfer. Their old account
	// may still be in use, so they don't collect later purchases.
	Inherited    map[string]time.Time `firestore:"inherited,omitempty"`
	TestCredits  map[string]int64     `firestore:"testCredits,omitempty"`  // units of test purchases credited, by product
	Purchased    bool                 `firestore:"purchased,omitempty"`    // a purchase that was no test has been credited
	Refunds      int64                `firestore:"refunds,omitempty"`      // how many such purchases were refunded
	FirstBonuses []string             `firestore:"firstBonuses,omitempty"` // the products whose first bonus it has had
	BlockedBy    string               `firestore:"blockedBy,omitempty"`    // the configuration that last held one of its purchases
}
