package adminlookup

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

// present is a wallet as it is now, which may be later than its last write.
type present struct {
	wallet.Wallet
	catalog *catalog.Catalog
	// unwritten are the entries, such as expiries and refills, that its next write will add. The newest is first.
	unwritten []api.Entry
	refills   map[string]api.Refill
	// entitlements are those that time has changed, as when a reservation that gave one ran out.
	entitlements map[string]wallet.Entitlement
}

func readPresent(p *pager, s *service.Service, uid string) (now present) {
	now.catalog = s.Catalog()
	if p.err != nil {
		return now
	}
	read, err := boot.Preview(p.ctx, s.Env, func(t wallet.Tx) (present, error) {
		if t.Wallet(uid).Exists() {
			t.WriteRefills(uid)
		}
		now := present{Wallet: *t.Wallet(uid), catalog: t.Catalog}
		if _, clocks := t.Refilled(uid); now.Exists() {
			now.refills = api.NewRefills(clocks, now.Balances, t.Catalog)
		}
		for _, v := range doc.Versions[*wallet.Entry](t.Tx) {
			if e := v.After; v.Before.Seq == 0 && e.Seq != 0 {
				now.unwritten = append(now.unwritten, api.Entry{
					ID: v.Path.ID(), Seq: e.Seq, Kind: string(e.Kind), Currency: e.Currency, Paid: e.Paid, Free: e.Free,
					At: e.At, DueAt: e.Due, Operation: e.Operation, Reverses: e.Reverses,
				})
			}
		}
		now.entitlements = doc.Opened[wallet.Entitlement](t.Tx, wallet.Under(uid, wallet.Entitlements))
		slices.SortFunc(now.unwritten, func(a, b api.Entry) int { return cmp.Compare(b.Seq, a.Seq) })
		return now, nil
	})
	if p.err = err; err != nil {
		return now
	}
	return read
}

func (now present) current() *Current {
	c := &Current{Balances: map[string]api.Balance{}, Expiring: api.NewExpiring(now.Wallet, now.catalog), Refills: now.refills, Unwritten: now.unwritten}
	for currency, balance := range now.Balances {
		c.Balances[currency] = api.Balance(balance)
	}
	for _, r := range now.Reservations {
		c.Reservations = append(c.Reservations, Reservation{EntryID: r.EntryID, SettleBy: r.SettleBy, Amounts: r.Amounts})
	}
	return c
}

// ledger reads a wallet's entries, newest first, and works its balances back through them.
type ledger struct {
	p     *pager
	uid   string
	batch int         // how many entries to read at a time
	ahead []api.Entry // read, and not taken yet
	taken int
	// position has the last entry that was taken, and the balances before that.
	position position
}

// newLedger starts at the present.
func newLedger(p *pager, uid string, now present, batch int) *ledger {
	return &ledger{p: p, uid: uid, batch: batch, ahead: now.unwritten, position: position{ID: "now", Seq: now.Seq + 1, Totals: now.Balances.Totals()}}
}

// openLedger starts where the last page ended.
func openLedger(p *pager, uid string, now present) *ledger {
	l := newLedger(p, uid, now, p.size+1)
	if at, ok := p.from["entries"]; ok {
		l.position.ID, l.position.Seq, l.position.Totals = at.ID, at.Seq, catalog.Amounts{}
		maps.Copy(l.position.Totals, at.Totals)
		l.ahead = slices.DeleteFunc(slices.Clone(l.ahead), func(e api.Entry) bool { return e.Seq >= at.Seq })
	}
	return l
}

// peek returns the next entry as an event. An entry that time caused is shown at that time.
func (l *ledger) peek() (Event, bool) {
	if len(l.ahead) == 0 && l.position.Seq > 1 {
		q := doc.Where(wallet.Under(l.uid, wallet.Entries), "seq", doc.Below, l.position.Seq)
		q.Descending, q.Limit = true, l.batch
		l.ahead = fetch[api.Entry](l.p, q)
		l.batch = min(2*l.batch, maxRows) // a filter that needed a second read may need many
	}
	if len(l.ahead) == 0 {
		return Event{}, false
	}
	e := l.ahead[0]
	// An operator's reversal has the id of an adjustment. Any other is a charge's settlement.
	settles := e.Reverses != "" && !strings.HasPrefix(e.ID, string(wallet.Adjustment))
	return Event{At: cmp.Or(e.DueAt, e.At), Entry: &e, Balance: new(l.position.Totals[e.Currency]), Settles: settles}, true
}

// take moves past the entry that peek returned.
func (l *ledger) take() {
	e := l.ahead[0]
	l.ahead, l.taken = l.ahead[1:], l.taken+1
	l.position.ID, l.position.Seq = e.ID, e.Seq
	l.position.Totals[e.Currency] -= e.Paid + e.Free
}

// takeOperation takes the next entry, and those that it was written with.
func (l *ledger) takeOperation() (events []Event) {
	for e, more := l.peek(); more; e, more = l.peek() {
		l.take()
		// An operation's first entry has its id, and is the last to come by.
		if events = append(events, e); e.Entry.ID == operationOf(e.Entry) {
			break
		}
	}
	return events
}

func operationOf(e *api.Entry) string { return cmp.Or(e.Operation, e.ID) }
