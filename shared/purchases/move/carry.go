package move

import (
	"encoding/json"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// Remaining finds the documents that uid's move has yet to carry. Licenses come
// before entitlements, which they take along.
func Remaining(uid string, w wallet.Wallet) []doc.Query {
	own := credit.OfPlayer(uid)
	queries := []doc.Query{own.Licenses, own.Purchases, wallet.AllEntitlements(uid), doc.All(wallet.Under(uid, wallet.Limits)), own.Inbox}
	if wallet.IsErased(w.MovingTo) {
		queries = append(queries, credit.Waiting(w.Tokens...)...)
		queries = append(queries, doc.All(wallet.Under(uid, wallet.Entries)), doc.All(wallet.Under(uid, wallet.Reversals)), own.Rejections, operator.Involving(uid))
	}
	for i := range queries {
		queries[i].Limit = pageSize
	}
	return queries
}

const (
	pageSize = 500
	// A commit may have 10 MiB, which includes the documents and index entries that
	// it deletes. So what is moved counts twice, and some room is left for the wallets.
	maxStepBytes = 4 << 20
)

// Steps divides a page of what Remaining found into commits.
func Steps(page []doc.Snapshot) (steps [][]doc.Path) {
	room := 0
	for _, s := range page {
		size := storedBytes(s)
		if size > room {
			steps, room = append(steps, nil), maxStepBytes
		}
		steps[len(steps)-1], room = append(steps[len(steps)-1], s.Path), room-size
	}
	return steps
}

// storedBytes estimates a document's size with every field indexed, as in a shared database.
func storedBytes(s doc.Snapshot) int {
	var fields map[string]any
	_ = s.Decode(&fields) // Carry reports a document that can't be read
	// An index entry names the document, its parent and the field, and has some bytes of its own.
	indexEntry := len(s.Path) + len(s.Path.Parent()) + 128
	size := indexEntry
	for _, value := range fields {
		text, _ := json.Marshal(value) // only its length is needed
		if list, isList := value.([]any); isList {
			size += len(list)*indexEntry + 2*len(text) // each element is indexed once
		} else {
			size += 2*indexEntry + 3*len(text) // ascending and descending
		}
	}
	return size
}

func inProgress(t credit.Tx, uid string, m wallet.Move) bool {
	w := t.Wallet(uid)
	return w.MoveID == m.MoveID && w.MovingSince.Equal(m.MovingSince)
}

// Carry takes documents that Remaining found across. It reports false, and
// does nothing, if the move is over.
func Carry(t credit.Tx, uid string, m wallet.Move, paths []doc.Path) bool {
	if !t.WasRead(wallet.Path(uid)) {
		t.Wallet(uid).Move = m // so that the rehearsal goes on, and one read fetches the wallet and the page
	}
	if !inProgress(t, uid, m) {
		return false
	}
	for _, p := range paths {
		switch p.Collection() {
		case wallet.Under(uid, wallet.Entitlements):
			t.CarryEntitlement(uid, p.ID())
		case wallet.Under(uid, wallet.Entries):
			carryEntry(t, uid, m, p.ID())
		case wallet.Under(uid, wallet.Limits):
			t.CarryUsage(uid, p.ID())
		case wallet.Under(uid, wallet.Reversals):
			*t.Outcome(uid, p.ID()) = wallet.Outcome{}
		case operator.Collection:
			operator.Open(t.Tx.Tx, p.ID()).Anonymize(uid, m.MovingTo)
		default:
			t.FollowMove(uid, p)
		}
	}
	return true
}

func carryEntry(t credit.Tx, uid string, m wallet.Move, id string) {
	t.Wallet(m.MovingTo)
	if from := t.Entry(uid, id); from.Seq != 0 {
		to := doc.OpenNew[wallet.Entry](t.Tx.Tx, doc.PathOf(wallet.Under(m.MovingTo, wallet.Entries), id))
		*to, *from = *from, wallet.Entry{}
		to.Reason, to.Metadata = "", "" // free text can name the player
	}
}

// End ends a move once Remaining finds nothing. A transferred wallet is left
// empty and usable, and an erased one is deleted.
func End(t credit.Tx, uid string, m wallet.Move) {
	from, to := t.Wallet(uid), t.Wallet(m.MovingTo)
	if !inProgress(t, uid, m) {
		return
	}
	to.Incoming = slices.DeleteFunc(to.Incoming, func(other string) bool { return other == uid })
	from.Move = wallet.Move{}
	if wallet.IsErased(m.MovingTo) {
		*from = wallet.Wallet{}
	}
}
