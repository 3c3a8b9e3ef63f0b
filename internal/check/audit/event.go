package audit

import (
	"encoding/json"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

const events = "coinEvents"

// waitingEvent is an event that has not been published yet.
type waitingEvent struct {
	Type string `firestore:"type"`
	JSON string `firestore:"json"`
}

type eventBody struct {
	ID, Type, UID, EntryID string
	Time                   time.Time
	Changes                map[string]coins
}

// checkEvent checks that an event tells of an operation which the ledger has.
func checkEvent(v *view, path doc.Path) {
	stored := get[waitingEvent](v, path)
	if stored == nil {
		return
	}
	var e eventBody
	if err := json.Unmarshal([]byte(stored.JSON), &e); err != nil || e.ID != path.ID() || e.Type != stored.Type {
		v.report("event", path, "its JSON is not an event with the document's id and type")
		return
	}
	w := get[wallet](v, walletPath(e.UID))
	if e.EntryID == "" || w == nil || nameless(w.MovingTo) {
		return // it moved no coins, or an erasure has taken the entries
	}
	operation := findOperation(v, e.UID, e.EntryID)
	if len(operation) == 0 || !operation[0].At.Equal(e.Time) {
		if beganBefore(v, e.UID, e.Time) {
			v.report("event", path, "the wallet has no entry %q of that time", e.EntryID)
		}
		return
	}
	told := amounts{}
	for currency, change := range e.Changes {
		told.add(currency, change)
	}
	switch posted := sum(operation); {
	case operation[0].Kind != e.Type:
		v.report("event", path, "it tells of a %s, and its entry is a %s", e.Type, operation[0].Kind)
	case e.Type == "expiry" || e.Type == "transfer": // these take in other entries too
	case told.String() != posted.String():
		v.report("event", path, "it tells of %v, and its entries have %v", told, posted)
	}
}

// beganBefore tells the wallet that an event came from, from one that was made after its erasure.
func beganBefore(v *view, uid string, at time.Time) bool {
	for first := range v.entries(uid, doc.Query{OrderBy: "seq", Limit: 1}) {
		return first.At.Before(at)
	}
	return false
}
