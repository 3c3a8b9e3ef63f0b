package adminlookup

import (
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

const chartEntries = 500

// Player is where a player stands now.
type Player struct {
	UID     string   `json:"uid"`
	Account *Account `json:"account"` // nil if Auth could not be asked
	Wallet  *Wallet  `json:"wallet"`  // as stored
	// Balances and the rest include what time has changed since the wallet was written.
	Balances     map[string]api.Balance `json:"balances"`
	Expiring     []api.Expiring         `json:"expiring,omitempty"`
	Refills      map[string]api.Refill  `json:"refills,omitempty"`
	Reservations []Reservation          `json:"reservations,omitempty"` // those that are open now
	History      map[string][]Point     `json:"history"`
	HistoryCut   bool                   `json:"historyCut,omitempty"` // the wallet has older entries than History shows
	Entitlements []Entitlement          `json:"entitlements"`
	Licenses     []License              `json:"licenses"`
	Incomplete   bool                   `json:"incomplete,omitempty"` // a list was cut at maxRows
	Now          time.Time              `json:"now"`
}

// Account is what Firebase Auth says of a player.
type Account struct {
	Exists        bool      `json:"exists"`
	Guest         bool      `json:"guest,omitempty"`
	Email         string    `json:"email,omitempty"`
	EmailVerified bool      `json:"emailVerified,omitempty"`
	LastSignIn    time.Time `json:"lastSignIn,omitzero"`
}

// Point is a balance from some moment on.
type Point struct {
	At    time.Time `json:"at"`
	Total int64     `json:"total"`
}

func describePlayer(p *pager, s *service.Service, uid string) (Player, error) {
	out := Player{UID: uid, Now: s.Now(), Balances: map[string]api.Balance{catalog.Coins: {}}}
	var current present
	p.together(
		func(p *pager) { current = readPresent(p, s, uid) },
		func(p *pager) { out.Wallet = get[Wallet](p, wallet.Path(uid)) },
		func(p *pager) { out.Entitlements = fetchAll[Entitlement](p, wallet.AllEntitlements(uid)) },
		func(p *pager) { out.Licenses = fetchAll[License](p, credit.OfPlayer(uid).Licenses) },
		func(p *pager) {
			// The wallet is worth showing even while Auth is down.
			if account, err := s.Users.Find(p.ctx, uid); err == nil {
				out.Account = (*Account)(&account)
			}
		},
	)
	out.Incomplete = p.incomplete
	held := current.current()
	maps.Copy(out.Balances, held.Balances)
	out.Expiring, out.Refills, out.Reservations = held.Expiring, held.Refills, held.Reservations
	for i, stored := range out.Entitlements {
		if e, changed := current.entitlements[stored.ID]; changed {
			out.Entitlements[i].ExpiresAt = e.ExpiresAt
		}
	}
	out.Entitlements = slices.DeleteFunc(out.Entitlements, func(stored Entitlement) bool {
		e, changed := current.entitlements[stored.ID]
		return changed && len(e.Causes) == 0
	})
	entries := newLedger(p, uid, current, chartEntries)
	out.History = history(entries, out.Now)
	out.HistoryCut = entries.position.Seq > 1
	return out, nil
}

// history returns each currency's balance over the latest entries, oldest first.
// It begins with the balance before those, and ends with the present.
func history(entries *ledger, now time.Time) map[string][]Point {
	points := map[string][]Point{}
	for range chartEntries {
		e, more := entries.peek()
		if !more {
			break
		}
		entries.take()
		// The last point is the balance before the newer entry, and so after this one.
		series := points[e.Entry.Currency]
		if series == nil {
			series = []Point{{later(now, e.At), *e.Balance}, {e.At, *e.Balance}}
		}
		after := &series[len(series)-1]
		if e.At.Before(after.At) { // instances' clocks differ a little, and a chart can't run backwards
			after.At = e.At
		}
		points[e.Entry.Currency] = append(series, Point{after.At, entries.position.Totals[e.Entry.Currency]})
	}
	for _, series := range points {
		slices.Reverse(series)
	}
	return points
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// Operator is what the caller may still do today, and the names that the console needs.
type Operator struct {
	UID        string            `json:"uid"`
	Currencies []string          `json:"currencies"`
	Allowance  api.Amounts       `json:"allowance"`
	Remaining  api.Amounts       `json:"remaining"`
	MayPublish bool              `json:"mayPublish"`
	Stores     map[string]string `json:"stores"`  // their labels, by name
	MovedIn    bool              `json:"movedIn"` // another backend credited the purchases from before creditFrom
}

func describeOperator(p *pager, s *service.Service, caller auth.Caller) (Operator, error) {
	return boot.Preview(p.ctx, s.Env, func(t wallet.Tx) (Operator, error) {
		out := Operator{UID: caller.UID, Allowance: api.Amounts{}, Remaining: api.Amounts{}, MayPublish: caller.MayPublish, Stores: map[string]string{}}
		out.MovedIn = !s.Config.CreditFrom.IsZero()
		for _, store := range s.Stores {
			out.Stores[string(store.Name)] = store.Label
		}
		out.Currencies = slices.DeleteFunc(t.Catalog.CurrencyIDs(), func(id string) bool { return t.Catalog.HasEnded(id, t.Now) })
		used := operator.OpenUsed(t.Tx, caller.UID).Today(t.Now)
		for currency, allowed := range operator.ParseAllowance(caller.Allowance) {
			out.Allowance[currency], out.Remaining[currency] = allowed, max(allowed-used[currency], 0)
		}
		return out, nil
	})
}
