package credit_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/fake/txtest"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/rules"
)

const (
	play, apple purchase.Store = "google_play", "app_store"
	alice, bob                 = "alice", "bob"
	day                        = 24 * time.Hour
	month                      = 30 * day
)

var (
	start            = time.Date(2027, time.January, 6, 12, 0, 0, 0, time.UTC)
	beforeCreditFrom = time.Date(2026, time.December, 31, 23, 59, 59, 0, time.UTC)
)

const settings = `
creditFrom: 2027-01-01T00:00:00Z
currencies: {gold: {}}
products:
  coins_100: {paid: 100}
  coins_500: {paid: 500, bonus: 50}
  doubled: {paid: 100, firstBonus: 70}
  starter: {paid: 300, bonus: {gold: 5001}}
  remove_ads: {kind: permanent, paid: 20, entitlement: no_ads}
  pass: {kind: subscription, paid: 300, trial: 20, entitlement: pass}
  gold_pass: {kind: subscription, paid: 1000, trial: 70, entitlement: gold_pass}
  planned: {kind: subscription, paid: 300, bonus: 5, plans: {monthly: {}, yearly: {paid: 3600}, P6M: {paid: 1500}}}
sales:
  - {from: 2027-01-02T00:00:00Z, until: 2027-01-03T00:00:00Z, products: {coins_100: {bonus: 40}}}
`

// scene is the stored documents, the settings and a clock.
type scene struct {
	t     *testing.T
	docs  Docs
	cfg   *config.Config
	now   time.Time
	calls int
}

func newScene(t *testing.T) *scene {
	return &scene{t: t, docs: Docs{}, cfg: Config(t, settings), now: start}
}

// configure replaces the settings with the usual ones and some more.
func (s *scene) configure(more string) { s.cfg = Config(s.t, settings+more) }

func decide[T any](s *scene, decision func(credit.Tx) T) (result T) {
	s.t.Helper()
	s.do(func(t credit.Tx) { result = decision(t) })
	return result
}

func (s *scene) do(decision func(credit.Tx)) {
	s.t.Helper()
	s.calls++
	err := s.docs.Decide(s.now, func(tx *doc.Tx) {
		decision(credit.Tx{Tx: wallet.Tx{Tx: tx, Catalog: s.cfg.Catalog}, Config: s.cfg, Rules: rules.Of})
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) token(uid string) string { return purchase.AccountToken(s.cfg.AccountNamespace, uid) }

// sale is one unit of a one-time product that Alice has just paid for.
func (s *scene) sale(store purchase.Store, id, productID string) purchase.Purchase {
	p := purchase.Purchase{
		Ref:   purchase.Ref{ID: id, LicenseID: id, Store: store, App: "app", Kind: purchase.OneTime},
		State: purchase.Paid, Source: purchase.Sale, Lines: []purchase.Line{{ProductID: productID, Quantity: 1}},
		AccountToken: s.token(alice), PurchasedAt: s.now, AsOf: s.now,
	}
	if store == play {
		p.Token, p.OrderID = redact.Secret("token of "+id), "order of "+id
	} else {
		p.TransactionID = id
	}
	return p
}

// period is a month of one of Alice's subscriptions, which begins some time after the start.
func (s *scene) period(store purchase.Store, licenseID, productID string, after time.Duration) purchase.Purchase {
	p := s.sale(store, fmt.Sprintf("%s at %v", licenseID, after), productID)
	p.Kind, p.LicenseID, p.PurchasedAt, p.ExpiresAt = purchase.Subscription, licenseID, start.Add(after), start.Add(after+month)
	if store == apple {
		p.PaidFor, p.TakesOver = purchase.Span{From: p.PurchasedAt, Until: p.ExpiresAt}, after == 0
	}
	return p
}

// claim is what an app sends for a purchase. A Play token names no period and no order.
func (s *scene) claim(uid string, p purchase.Purchase) credit.PlayerClaim {
	ref := p.Ref
	if p.Store == play {
		ref.ID, ref.OrderID = p.LicenseID, ""
	}
	return credit.PlayerClaim{Claim: credit.Claim{Ref: ref, ProductID: p.ProductID()}, UID: uid, Attempt: fmt.Sprint("call", s.calls)}
}

func report(purchases ...purchase.Purchase) purchase.Report {
	return purchase.Report{Purchases: purchases}
}

func (s *scene) creditClaim(c credit.PlayerClaim, purchases ...purchase.Purchase) credit.Outcome {
	s.t.Helper()
	return decide(s, func(t credit.Tx) credit.Outcome { return t.CreditToPlayer(c, report(purchases...)) })
}

// present decides a player's claim, for which the store has just confirmed p.
func (s *scene) present(uid string, p purchase.Purchase) credit.Outcome {
	s.t.Helper()
	return s.creditClaim(s.claim(uid, p), p)
}

// lookUp is background work that has asked the store.
func (s *scene) lookUp(p purchase.Purchase) credit.Outcome {
	s.t.Helper()
	return decide(s, func(t credit.Tx) credit.Outcome { return t.CreditToOwner(p.Ref, credit.InboxTicket{}, report(p)) })
}

func (s *scene) notifySigned(p purchase.Purchase) credit.Outcome {
	s.t.Helper()
	return decide(s, func(t credit.Tx) credit.Outcome { return t.RecordSigned(p) })
}

// void refunds some units of a Play order, or all with 0.
func (s *scene) void(p purchase.Purchase, units int64, at time.Time) {
	s.t.Helper()
	s.do(func(t credit.Tx) { t.RecordVoid(purchase.Void{Ref: p.Ref, Quantity: units, At: at}) })
}

// refunded is Apple's report, some time after the start, that a percentage has
// been given back. With 0 it is a reversal.
func refunded(p purchase.Purchase, percent int64, after time.Duration) purchase.Purchase {
	p.AsOf = start.Add(after)
	p.Refund = &purchase.Refund{Parts: percent, Of: 100, At: p.AsOf}
	if percent > 0 {
		p.Refund.RevokedAt = p.AsOf
	}
	return p
}

func (s *scene) creditByOperator(uid string, p purchase.Purchase) credit.Outcome {
	s.t.Helper()
	action := operator.Action{ID: fmt.Sprint("action", s.calls), Name: "credit", Operator: "op", UID: uid}
	return decide(s, func(t credit.Tx) credit.Outcome {
		return t.CreditByOperator(credit.OperatorClaim{Claim: credit.Claim{Ref: p.Ref}, Action: action}, report(p))
	})
}

func answer(out credit.Outcome) string {
	if out.Replayed {
		return "replayed"
	}
	return Reason(out.Err())
}

// cached returns the answer that needs no call to the store, or "" if there is none.
func (s *scene) cached(c credit.PlayerClaim) string {
	s.t.Helper()
	c.Attempt = "a later call"
	if cached := decide(s, func(t credit.Tx) credit.Cached { return t.CachedAnswer(c) }); cached.Answered {
		return answer(cached.Outcome)
	}
	return ""
}

func (s *scene) record(p purchase.Purchase) credit.Record {
	return Get[credit.Record](s.docs, credit.RecordPath(p.ID))
}

func (s *scene) license(id string) credit.License {
	return Get[credit.License](s.docs, credit.LicensePath(id))
}

func (s *scene) wallet(uid string) wallet.Wallet { return Get[wallet.Wallet](s.docs, wallet.Path(uid)) }

func (s *scene) coins(uid string) int64 { return s.wallet(uid).Balances["coins"].Total() }

// entries gives uid's entries as kind, currency, paid and free.
func (s *scene) entries(uid string) (lines []string) {
	all := All[wallet.Entry](s.docs, wallet.Under(uid, wallet.Entries))
	for _, e := range slices.SortedFunc(maps.Values(all), func(a, b wallet.Entry) int { return cmp.Compare(a.Seq, b.Seq) }) {
		lines = append(lines, fmt.Sprintf("%s %s %d %d", e.Kind, e.Currency, e.Paid, e.Free))
	}
	return lines
}

// access says how long after the start each entitlement ends.
type access map[string]time.Duration

const forever = -1

func (s *scene) access(uid string) access {
	ends := access{}
	for id, e := range All[wallet.Entitlement](s.docs, wallet.Under(uid, wallet.Entitlements)) {
		if ends[id] = forever; e.ExpiresAt != nil {
			ends[id] = e.ExpiresAt.Sub(start)
		}
	}
	return ends
}

// permutations returns every order of some events.
func permutations[T any](events []T) (orders [][]T) {
	if len(events) <= 1 {
		return [][]T{events}
	}
	for i, first := range events {
		for _, rest := range permutations(slices.Concat(events[:i], events[i+1:])) {
			orders = append(orders, append([]T{first}, rest...))
		}
	}
	return orders
}
