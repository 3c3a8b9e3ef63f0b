package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// event is the model's own reading of an event.
type event struct {
	ID, Type, UID, EntryID        string
	Version, Seq                  int64
	Changes, Settlement, Balances map[string]coins
}

// hasEvents is true of every other world. No trigger ever fires, so reconciliation must publish them all.
func (w *world) hasEvents() bool { return w.number%2 == 1 }

// judgeEvents checks that a commit's events tell all that it did to each player's balances, and no more.
func (w *world) judgeEvents(c commit) {
	byPlayer := map[string][]event{}
	for _, d := range c["coinEvents"] {
		if id := d.Path.ID(); !d.Exists() {
			if !w.published[id] {
				w.fail("the event %s was removed before it was published", id)
			}
			continue
		}
		text := decode[struct {
			JSON string `firestore:"json"`
		}](w, d.Snapshot).JSON
		var e event
		w.must(json.Unmarshal([]byte(text), &e))
		w.keepSecret("an event", []byte(text))
		if !w.hasEvents() || w.committed[e.ID] != "" {
			w.fail("the event %s was written twice, or with events off", e.ID)
		}
		w.committed[e.ID], byPlayer[e.UID] = text, append(byPlayer[e.UID], e)
		w.count("event: " + e.Type)
	}
	for _, d := range c["coinWallets"] {
		if w.hasEvents() && !nameless(d.wallet) {
			w.judgePlayersEvents(d, byPlayer[d.wallet])
		}
	}
}

// judgePlayersEvents follows a balance by its events alone, as a listener would.
func (w *world) judgePlayersEvents(d written, events []event) {
	stored := decode[struct {
		Version  int64            `firestore:"version"`
		Balances map[string]coins `firestore:"balances"`
	}](w, d.Snapshot)
	inCurrencies := func(amounts map[string]coins) balances { return w.holdingsOf(walletDoc{Balances: amounts}).balance }
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.Seq, b.Seq) })
	heard := w.heard[d.wallet]
	for _, e := range events {
		heard = heard.plus(inCurrencies(e.Changes)).plus(inCurrencies(e.Settlement))
		if heard != inCurrencies(e.Balances) || e.Version != stored.Version {
			w.fail("the events of %s add up to %v at version %d, and the last is %+v", d.wallet, heard, stored.Version, e)
		}
	}
	if w.heard[d.wallet] = heard; heard != inCurrencies(stored.Balances) {
		w.fail("the events of %s add up to %v, and its wallet has %v", d.wallet, heard, stored.Balances)
	}
}

// topic is Pub/Sub, which may fail before or after it has taken the messages.
type topic struct{ *world }

func (t topic) Publish(_ context.Context, messages []outbox.Message) error {
	failure := fault.New(fault.Busy, "Pub/Sub is out of reach")
	if !t.step() || t.strikes(t.storeFailure, "Pub/Sub fails") {
		return failure
	}
	for _, m := range messages {
		id := m.Attributes["ce-id"]
		if t.committed[id] != string(m.Data) {
			t.fail("the event %s was published, and no commit wrote that", id)
		}
		t.published[id] = true
	}
	if t.strikes(t.falseFailure, "Pub/Sub's answer is lost") {
		return failure
	}
	return nil
}

// judgeDelivery checks that one more pass leaves no event unpublished.
func (w *world) judgeDelivery() {
	if !w.hasEvents() {
		return
	}
	w.reconcile()
	for _, id := range slices.Sorted(maps.Keys(w.committed)) {
		if !w.published[id] {
			w.fail("the event %s was never published", id)
		}
	}
	left, err := w.memory.Query(context.Background(), doc.All("coinEvents"))
	if w.must(err); len(left) > 0 {
		w.fail("%s was published, and still waits", left[0].Path)
	}
}

// listener is what the model knows of events.
type listener struct {
	committed map[string]string // each event's text, by id
	published map[string]bool
	heard     map[string]balances // by uid
}

func newListener() listener {
	return listener{map[string]string{}, map[string]bool{}, map[string]balances{}}
}
