package api

import "time"

// Rehearsal is in the answer to an operator's dry run.
type Rehearsal struct {
	DryRun bool    `json:"dryRun,omitempty"`
	Effect *Effect `json:"effect,omitempty"`
}

// Fingerprint is what the request that confirms this dry run sends as ExpectedEffect.
func (r Rehearsal) Fingerprint() string {
	if r.Effect == nil {
		return ""
	}
	return r.Effect.Fingerprint
}

// Effect is all that an action changes for players. A dry run shows it, and the
// action is refused if it would have any other.
type Effect struct {
	Coins     []CoinChange   `json:"coins,omitempty"`
	Access    []AccessChange `json:"access,omitempty"`
	Owners    []OwnerChange  `json:"owners,omitempty"`
	ReceiptID string         `json:"receiptId,omitempty"` // an order may hold several purchases that give the same
	// Fingerprint stands for the rest. A request names the effect that it expects by this.
	Fingerprint string `json:"fingerprint"`
}

// CoinChange is what happens to one player's balance in one currency.
type CoinChange struct {
	UID      string `json:"uid"`
	Currency string `json:"currency"`
	Paid     int64  `json:"paid"`
	Free     int64  `json:"free"`
	Debt     int64  `json:"debt,omitempty"` // how much more the player owes afterwards
}

// AccessChange is what happens to one of a player's entitlements.
type AccessChange struct {
	UID    string     `json:"uid"`
	ID     string     `json:"id"`
	Change string     `json:"change"`          // gained, lost, longer or shorter
	Until  *time.Time `json:"until,omitempty"` // its end afterwards, if it has one
}

// OwnerChange is something owned, such as a subscription, that is taken from its owner.
type OwnerChange struct {
	From string `json:"from"`
	To   string `json:"to"`
}
