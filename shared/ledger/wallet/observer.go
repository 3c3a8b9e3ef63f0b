package wallet

// Observer is told of each entry that a decision writes, and of the balances
// after it. Package event has the only one.
type Observer interface {
	Wrote(uid, id string, e Entry, after Balances)
}

// EntitlementIDs names the entitlements that an operation gave. Its first entry has them all.
func (e Entry) EntitlementIDs() (ids []string) {
	for _, unlock := range e.unlocked() {
		ids = append(ids, unlock.ID)
	}
	return ids
}
