package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coinledger/coinledger/internal/check/audit"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/admobsim"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/stripesim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const webSettings = `
project: ` + project + `
accountNamespace: 0b6f5d52-7c1e-4a39-8d44-2f9e6c0a7b13
events: {}
stripe: {successUrl: "https://shop.test/thanks", cancelUrl: "https://shop.test/", promotionCodes: true}
externalStores: [xsolla]
admob: {rewards: {"42": ad}}
products: {pack: {paid: 500, bonus: 100, stripePrice: price_pack}}
items:
  sword: {price: 400, repeatable: true}
  ad: {price: 0, gives: 5, repeatable: true, serverOnly: true, limit: {count: 1000, per: day}}
`

// webShop is a second deployment in each world, which sells through Stripe, another
// vendor and ads. Its model is the studio's bank statement. Whatever became of the
// events and the calls, each wallet must end with the coins for the money that was kept.
type webShop struct {
	*world
	db.DB
	clock        atomic.Int64 // its own, so that the world's books are judged as they ended
	sims         *backend.Stores
	servers      [2]*backend.Instance // one for each depth
	depth        int
	customers    []*customer
	sales        []*webSale
	events       []stripesim.Event
	lost, faults int // in percent
}

type customer struct {
	uid, token    string
	spends        bool // if so, only their total is judged
	spent, earned int64
}

// webSale has its refunds in hundredths of its price.
type webSale struct {
	buyer                   *customer
	session                 string // empty for the other vendor's order
	quantity                int64
	paid, free, chargedBack bool
	refunds                 []int64
}

func (s *webSale) kept() int64 {
	if !s.paid || s.chargedBack {
		return 0
	}
	kept := int64(100)
	for _, refund := range s.refunds {
		kept -= refund
	}
	return kept
}

// webExpected is for Report.Missing.
var webExpected = []string{
	"web: sale", "web: order", "web: delayed payment", "web: refund", "web: failed refund", "web: dispute won", "web: dispute lost", "web: spend", "web: ad",
	"web: event is lost", "web: event repeats", "web: Stripe fails", "web: answer is outdated", "web: commit fails",
}

func (w *world) sellElsewhere() {
	cfg, err := configfile.Parse([]byte(webSettings), epoch)
	if w.must(err); err != nil {
		return
	}
	s := &webShop{world: w, DB: memdb.New(), customers: []*customer{{uid: "saver"}, {uid: "spender", spends: true}}}
	s.sims = backend.NewStores(cfg, s.time, w.Uint64())
	s.sims.Stripe.SetPrice("price_pack", stripesim.Price{Amount: 1000, Currency: "usd"})
	outside := backend.Outside{Transport: func(next http.RoundTripper) http.RoundTripper { return webNetwork{s, next} }}
	for i := range s.servers {
		s.servers[i], err = backend.New(backend.Options{Config: cfg, DB: s, Stores: s.sims, Outside: outside, Now: s.time, Serial: true})
		if w.must(err); err != nil {
			return
		}
		s.servers[i].Pause = func(context.Context, time.Duration) {}
	}
	for _, c := range s.customers {
		c.token = s.insist("getWallet", c.uid, nil).AccountToken
	}
	s.lost, s.faults = pick(w.dice, 0, 0, 50, 100), pick(w.dice, 0, 10, 10)
	w.trace("the web shop opens; %d%% of events are lost, and %d%% of calls fail", s.lost, s.faults)
	for range 40 {
		s.happen()
		s.clock.Add(int64(time.Duration(w.IntN(3)) * time.Hour))
		if s.deliverEvents(); s.lost > 0 && w.percent(5) {
			s.send(httptest.NewRequest(http.MethodPost, "/reconcileStores", nil))
		}
	}
	s.judge()
}

func (s *webShop) time() time.Time { return epoch.Add(time.Duration(s.clock.Load())) }

func (s *webShop) did(what string, args ...any) {
	s.count("web: " + what)
	s.trace("web: %s %v", what, args)
}

func (s *webShop) chance(percent int, what string) bool {
	struck := s.percent(percent)
	if struck {
		s.did(what)
	}
	return struck
}

// Commit may fail before it lands, or after.
func (s *webShop) Commit(ctx context.Context, writes []doc.Write) error {
	if !s.chance(s.faults, "commit fails") {
		if err := s.DB.Commit(ctx, writes); err != nil || !s.chance(s.faults, "commit fails") {
			return err
		}
	}
	return unreachable()
}

type webNetwork struct {
	*webShop
	next http.RoundTripper
}

func (n webNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	if n.chance(n.faults, "Stripe fails") {
		return nil, errors.New("connection reset")
	}
	response, err := n.next.RoundTrip(r)
	if n.depth < len(n.servers) && len(n.sales) > 0 && n.chance(2*n.faults, "answer is outdated") {
		n.change(n.sales[len(n.sales)-1-n.IntN(min(len(n.sales), 2))])
		n.deliverEvents()
	}
	return response, err
}

// webAnswer's reason is "ok" or a refusal's.
type webAnswer struct {
	reason            string
	settled           bool
	URL, AccountToken string
	Balances          struct{ Coins int64 }
	PaidBalances      struct{ Coins int64 }
}

func (s *webShop) send(r *http.Request) webAnswer {
	response := httptest.NewRecorder()
	s.depth++
	s.servers[s.depth-1].ServeHTTP(response, r)
	s.depth--
	var body struct {
		Result webAnswer
		Error  *call.Refusal
	}
	s.must(json.Unmarshal(response.Body.Bytes(), &body))
	a := body.Result
	if a.reason, a.settled = "ok", true; body.Error != nil {
		a.reason, a.settled = body.Error.Details.Reason, body.Error.Details.Terminal
	}
	if !slices.Contains([]string{"ok", "busy", "store_unavailable", "refunded", "insufficient_funds"}, a.reason) {
		s.fail("%s answered %s", r.URL.Path, response.Body)
	}
	return a
}

// insist calls a function until it has a final answer.
func (s *webShop) insist(function, uid string, data any) (a webAnswer) {
	for !a.settled && s.failure == "" {
		r := httptest.NewRequest(http.MethodPost, "/"+function, bytes.NewReader(s.encode(object{"data": data})))
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set("Authorization", "Bearer "+backend.IDToken(project, auth.Caller{UID: uid}, s.time()))
		a = s.send(r)
		s.clock.Add(int64(time.Second))
	}
	return a
}

func (s *webShop) happen() {
	c := pick(s.dice, s.customers...)
	sale := &webSale{buyer: c, quantity: 1 + s.Int64N(3), paid: true}
	switch roll := s.IntN(20); {
	case roll < 3 || len(s.sales) == 0:
		payment := pick(s.dice, stripesim.Payment{}, stripesim.Payment{}, stripesim.Payment{Delayed: true}, stripesim.Payment{PercentOff: 100})
		sale.session = path.Base(s.insist("startCheckout", c.uid, object{"productId": "pack", "quantity": sale.quantity}).URL)
		sale.paid, sale.free, s.sales = !payment.Delayed, payment.PercentOff > 0, append(s.sales, sale)
		s.must(s.sims.Stripe.Pay(sale.session, payment))
		s.did("sale", c.uid, sale.session, sale.quantity, payment)
	case roll == 3:
		s.sales = append(s.sales, sale)
		s.record(sale)
	case roll == 4:
		query := s.sims.AdMob.Callback(admobsim.View{AdUnit: "42", UserID: c.token})
		for s.failure == "" && (!s.send(httptest.NewRequest(http.MethodGet, "/adReward?"+query, nil)).settled || s.percent(30)) {
			s.trace("web: the callback comes again")
		}
		c.earned += 5
		s.did("ad", c.uid)
	case roll < 8 && c.spends:
		if s.insist("spendCoins", c.uid, object{"idempotencyKey": s.newID("web"), "itemId": "sword"}).reason == "ok" {
			c.spent += 400
			s.did("spend", c.uid)
		}
	default:
		s.change(pick(s.dice, s.sales...))
	}
}

// change takes a sale one step further. A step that Stripe refuses didn't happen.
func (s *webShop) change(sale *webSale) {
	sim, percent := s.sims.Stripe, 10*(1+s.Int64N(10))
	status := pick(s.dice, "warning_needs_response", "warning_closed", "needs_response", "under_review", "won", "won", "lost")
	switch roll := s.IntN(10); {
	case sale.session == "":
		sale.refunds = []int64{percent - 10*s.Int64N(2)}
		s.record(sale)
	case roll < 2 && sim.Settle(sale.session) == nil:
		sale.paid = true
		s.did("delayed payment", sale.session)
	case roll == 2 && sim.Fail(sale.session) == nil:
		s.did("failed payment", sale.session)
	case roll < 5 && sim.Refund(sale.session, percent*10*sale.quantity) == nil:
		sale.refunds = append(sale.refunds, percent)
		s.did("refund", sale.session, percent)
	case roll < 7 && sim.FailRefund(sale.session) == nil:
		sale.refunds = sale.refunds[:len(sale.refunds)-1]
		s.did("failed refund", sale.session)
	case roll >= 7 && sim.Dispute(sale.session, status) == nil:
		sale.chargedBack = slices.Contains([]string{"needs_response", "under_review", "lost"}, status)
		s.did("dispute "+status, sale.session)
	}
}

func (s *webShop) record(sale *webSale) {
	id := fmt.Sprint(slices.Index(s.sales, sale))
	s.did("order", sale.buyer.uid, id, sale.quantity, sale.kept())
	order := object{"store": "xsolla", "orderId": id, "uid": sale.buyer.uid, "productId": "pack", "quantity": sale.quantity}
	order["refundedPercent"] = 100 - sale.kept()
	s.insist("recordOrder", "", order)
	if delete(order, "refundedPercent"); s.percent(30) {
		s.insist("recordOrder", "", order) // a late copy of the first call
	}
}

// deliverEvents sends some of Stripe's events, in any order.
func (s *webShop) deliverEvents() {
	s.events = append(s.events, s.sims.Stripe.TakeEvents()...)
	for len(s.events) > 0 && s.failure == "" && s.percent(70) {
		i := s.IntN(len(s.events))
		event := s.events[i]
		if s.events = slices.Delete(s.events, i, i+1); s.chance(s.lost, "event is lost") {
			continue
		}
		s.trace("web: %s is delivered", event.Type)
		r := httptest.NewRequest(http.MethodPost, "/stripeNotification", bytes.NewReader(event.Body))
		r.Header.Set("Stripe-Signature", stripesim.Signature(event.Body, stripesim.WebhookSecret, time.Now()))
		if !s.send(r).settled || s.chance(20, "event repeats") {
			s.events = append(s.events, event)
		}
	}
}

func (s *webShop) judge() {
	needsPass := s.lost > 0 || s.faults > 0 // otherwise the events alone must do
	s.faults = 0
	for s.deliverEvents(); len(s.events) > 0 && s.failure == ""; {
		s.deliverEvents()
	}
	if s.clock.Add(int64(time.Hour)); needsPass {
		s.send(httptest.NewRequest(http.MethodPost, "/reconcileStores?now=1", nil))
	}
	for _, c := range s.customers {
		paid, total := int64(0), c.earned-c.spent
		for _, sale := range s.sales {
			if sale.buyer != c {
				continue
			}
			hundredths := sale.kept() * sale.quantity
			if total += 6 * hundredths; !sale.free {
				paid += 5 * hundredths
			}
		}
		// readWallet collects nothing, so this is what was stored with no call from the app.
		if got := s.insist("readWallet", "", object{"uid": c.uid}); got.Balances.Coins != total || !c.spends && got.PaidBalances.Coins != paid {
			s.fail("in the web shop, %s has %d coins, %d of them paid; the money that was kept is worth %d and %d", c.uid, got.Balances.Coins, got.PaidBalances.Coins, total, paid)
		}
	}
	if err := audit.Check(context.Background(), s.DB); err != nil {
		s.fail("the auditor objects to the web shop: %v", err)
	}
}
