package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

const playName, appleName = "google_play", "app_store"

const (
	maxQuantity = 10_000
	maxDays     = 366
	day         = 24 * time.Hour
	graceTime   = 7 * day
)

// Order asks POST /sandbox/buy for a purchase. Store and ProductID are needed.
type Order struct {
	Store        string  `json:"store"`
	ProductID    string  `json:"productId"`
	UID          string  `json:"uid,omitempty"`          // the buyer, whose account token marks the purchase
	AccountToken *string `json:"accountToken,omitempty"` // another mark, or "" for none
	Device       string  `json:"device,omitempty"`       // default: UID
	App          string  `json:"app,omitempty"`          // default: the first one configured
	Quantity     int     `json:"quantity,omitempty"`
	Promo        bool    `json:"promo,omitempty"` // a promo code or an offer code
	Pending      bool    `json:"pending,omitempty"`
	Test         bool    `json:"test,omitempty"`
	Trial        bool    `json:"trial,omitempty"`

	Plan     string      `json:"plan,omitempty"`     // a Play base plan or purchase option, or the period of an Apple offer
	Days     int         `json:"days,omitempty"`     // of a subscription's period; default 30
	Country  string      `json:"country,omitempty"`  // default US
	Price    json.Number `json:"price,omitempty"`    // of one unit; default 0.99
	Currency string      `json:"currency,omitempty"` // default: the country's
}

// Purchase is what the store and the device know of a purchase.
type Purchase struct {
	ID            string       `json:"id"`
	Store         string       `json:"store"`
	App           string       `json:"app"`
	ProductID     string       `json:"productId"`
	Kind          catalog.Kind `json:"kind"`
	Quantity      int          `json:"quantity"`
	Plan          string       `json:"plan,omitempty"`
	Country       string       `json:"country"`
	Price         json.Number  `json:"price"`
	Currency      string       `json:"currency"`
	Receipt       string       `json:"receipt"`
	TransactionID string       `json:"transactionId"`
	OrderID       string       `json:"orderId"`
	AccountToken  string       `json:"accountToken"`
	UID           string       `json:"uid"`
	Device        string       `json:"device"`
	State         string       `json:"state"`
	Finished      bool         `json:"finished"`
	Promo         bool         `json:"promo"`
	Test          bool         `json:"test"`
	ExpiresAt     time.Time    `json:"expiresAt,omitzero"`
	// Notifications are the ones that the request just answered set off.
	Notifications []Delivery `json:"notifications,omitempty"`

	queued bool // the device would hand it to the app at launch
}

// store is a simulator, in the terms that both have in common.
type store interface {
	// buy fills in p.ID and p.Receipt.
	buy(o Order, paid payment, p *Purchase) error
	// describe fills in what changes.
	describe(p *Purchase)
	finish(p *Purchase) error
	settle(p *Purchase) error
	cancel(p *Purchase) error
	renew(p *Purchase) error
	grace(p *Purchase) error
	lapse(p *Purchase) error
	refund(p *Purchase) error
	reverse(p *Purchase) error
	setDown(down bool)
	// catchUp does what the store does by itself as time passes.
	catchUp()
	takeNotifications() []notification
}

// actions are the controls that take a purchase's id.
var actions = map[string]func(store, *Purchase) error{
	"finish": store.finish, "settle": store.settle, "cancel": store.cancel, "renew": store.renew,
	"grace": store.grace, "lapse": store.lapse, "refund": store.refund, "reverse": store.reverse,
}

// shop plays the buyers, their devices and the stores.
type shop struct {
	backend  *backend.Instance
	observer *boot.Env // reads the database without moving the counts
	clock    *clock
	stores   map[string]store // the configured ones that are simulated here

	outside backend.Outside

	mu        sync.Mutex
	purchases map[string]*Purchase
	devices   map[string][]*Purchase
	down      map[string]bool
	mode      string // what becomes of notifications
	held      []notification
}

func newShop(in *backend.Instance, observer *boot.Env, clock *clock, outside backend.Outside) *shop {
	s := &shop{
		backend: in, observer: observer, clock: clock, stores: map[string]store{}, mode: deliver, outside: outside,
		purchases: map[string]*Purchase{}, devices: map[string][]*Purchase{}, down: map[string]bool{},
	}
	if cfg := in.Config.GooglePlay; cfg != nil && outside.PlayURL == "" {
		s.stores[playName] = playStore{in.Simulators.Play, cfg.PackageNames[0]}
	}
	if cfg := in.Config.AppStore; cfg != nil && outside.AppleURL+outside.AppleSandboxURL == "" {
		s.stores[appleName] = appStore{in.Simulators.Apple, cfg.Apps[0].BundleID}
	}
	return s
}

func (s *shop) store(name string) (store, error) {
	switch found := s.stores[name]; {
	case found != nil:
		return found, nil
	case name == playName, name == appleName:
		return nil, impossible("%s is not simulated here: it is left out of the configuration, or runs at another address", name)
	}
	return nil, invalid("store must be google_play or app_store")
}

func (s *shop) buy(ctx context.Context, o Order) (Purchase, error) {
	seller, err := s.store(o.Store)
	switch {
	case err != nil:
	case o.ProductID == "":
		err = invalid("productId is missing")
	case o.Quantity < 0 || o.Quantity > maxQuantity:
		err = invalid("quantity must be from 1 to %d", maxQuantity)
	case o.Days < 0 || o.Days > maxDays:
		err = invalid("days must be from 1 to %d", maxDays)
	case o.UID != "":
		err = checkUID(o.UID)
	}
	if err != nil {
		return Purchase{}, err
	}
	paid, err := o.payment()
	if err != nil {
		return Purchase{}, err
	}
	c, err := s.catalog(ctx)
	if err != nil {
		return Purchase{}, err
	}
	listed := c.Products[o.ProductID]
	if o.Plan == "" && o.Store == playName {
		o.Plan = firstPlayPlan(listed)
	}
	p := &Purchase{
		Store: o.Store, ProductID: o.ProductID, Kind: cmp.Or(listed.Kind, catalog.Consumable),
		Quantity: max(o.Quantity, 1), UID: o.UID, Device: cmp.Or(o.Device, o.UID), Promo: o.Promo, Test: o.Test,
		Plan: o.Plan, Country: paid.country.String(), Price: cmp.Or(o.Price, defaultPrice), Currency: paid.currency,
	}
	switch {
	case o.AccountToken != nil:
		p.AccountToken = *o.AccountToken
	case o.UID != "" && !o.Promo: // a code is redeemed in the store, where no app marks it
		p.AccountToken = purchase.AccountToken(s.backend.Config.AccountNamespace, o.UID)
	}
	return s.change(ctx, func() (*Purchase, error) {
		if o.Device != "" && s.owns(o) {
			return nil, impossible("the store account of the device %q already owns %s", o.Device, o.ProductID)
		}
		if err := seller.buy(o, paid, p); err != nil {
			return nil, err
		}
		s.purchases[p.ID], s.devices[p.Device] = p, append(s.devices[p.Device], p)
		return p, nil
	})
}

// firstPlayPlan returns "" if the product lists none. Apple's plans start with a capital letter.
func firstPlayPlan(p catalog.Product) string {
	for _, plan := range slices.Sorted(maps.Keys(p.Plans)) {
		if plan[0] != 'P' {
			return plan
		}
	}
	return ""
}

// owns reports whether the order's device still has the permanent product or
// the subscription, which a store won't sell to it again. The caller holds the lock.
func (s *shop) owns(o Order) bool {
	return slices.ContainsFunc(s.devices[o.Device], func(p *Purchase) bool {
		if p.Store != o.Store || p.ProductID != o.ProductID || p.Kind == catalog.Consumable || p.Test != o.Test || o.App != "" && p.App != o.App {
			return false
		}
		s.stores[p.Store].describe(p)
		return slices.Contains([]string{"pending", "purchased", "grace"}, p.State) && (p.ExpiresAt.IsZero() || p.ExpiresAt.After(s.clock.now()))
	})
}

type target struct {
	ID string `json:"id"`
}

func (s *shop) perform(act func(store, *Purchase) error) func(context.Context, target) (Purchase, error) {
	return func(ctx context.Context, t target) (Purchase, error) {
		return s.change(ctx, func() (*Purchase, error) {
			p := s.purchases[t.ID]
			if p == nil {
				return nil, refuse(http.StatusNotFound, "id must be the id of a purchase from /sandbox/buy")
			}
			s.stores[p.Store].describe(p)
			return p, act(s.stores[p.Store], p)
		})
	}
}

// change runs a step at a store, deals with the notifications that it causes,
// and returns the purchase as it stands after them.
func (s *shop) change(ctx context.Context, step func() (*Purchase, error)) (Purchase, error) {
	p, due, err := s.step(step)
	if err != nil {
		return Purchase{}, err
	}
	deliveries := s.send(ctx, due)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stores[p.Store].describe(p)
	out := *p
	out.Notifications = deliveries
	return out, nil
}

// step holds the lock until the outbox is empty, so that each request sends its
// own notifications. They are sent without it, so that buyers don't queue.
func (s *shop) step(step func() (*Purchase, error)) (*Purchase, []notification, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := step()
	if err != nil {
		return nil, nil, err
	}
	return p, s.route(s.stores[p.Store].takeNotifications()), nil
}

// list returns a device's purchases, oldest first.
func (s *shop) list(device string, onlyQueued bool) map[string][]Purchase {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := []Purchase{}
	for _, p := range s.devices[device] {
		if s.stores[p.Store].describe(p); p.queued || !onlyQueued {
			found = append(found, *p)
		}
	}
	return map[string][]Purchase{"purchases": found}
}

type outage struct {
	Store string `json:"store"` // default: all
}

func (s *shop) setDown(down bool) func(context.Context, outage) (state, error) {
	return func(ctx context.Context, o outage) (state, error) {
		names := slices.Collect(maps.Keys(s.stores))
		if s.checkStripe() == nil && (o.Store == "" || o.Store == string(stripe.Name)) {
			s.backend.Simulators.Stripe.SetDown(down)
			if o.Store != "" {
				return s.state(ctx, false)
			}
		}
		if o.Store != "" {
			if _, err := s.store(o.Store); err != nil {
				return state{}, err
			}
			names = []string{o.Store}
		}
		s.mu.Lock()
		for _, name := range names {
			s.stores[name].setDown(down)
			s.down[name] = down
		}
		s.mu.Unlock()
		return s.state(ctx, false)
	}
}
