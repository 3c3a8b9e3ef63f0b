// Package playsim simulates Google Play: the Developer API as an http.Handler,
// and Go methods for what buyers, devices and Google do.
//
// A Sim is safe for concurrent use, starts no goroutine and never sleeps. The
// same seed, clock and calls give the same bytes. It writes its own JSON, so
// that a field misspelt in an adapter can't agree with itself.
package playsim

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coinledger/coinledger/internal/fake/calls"
)

// Every error of the control methods wraps one of these.
var (
	ErrUnknown    = errors.New("unknown purchase")
	ErrImpossible = errors.New("impossible on Google Play")
)

func impossible(why string) error { return fmt.Errorf("%w: %s", ErrImpossible, why) }

// Options configures a Sim. The zero value works.
type Options struct {
	Now      func() time.Time // default time.Now
	Seed     uint64
	Apps     []string // packages that the API knows; empty means all
	PageSize int      // of the voided list; default 1,000
}

// Kind is a kind of product.
type Kind string

// The kinds of product.
const (
	Consumable   Kind = "consumable"
	Permanent    Kind = "permanent"
	Subscription Kind = "subscription"
)

// State says whether a purchase was ever paid. Refunds and expiry don't change it.
type State string

// The states of a purchase.
const (
	Pending   State = "pending"
	Purchased State = "purchased"
	Cancelled State = "cancelled"
)

// Phase is the pricing phase of a subscription's order.
type Phase string

// The pricing phases.
const (
	BasePrice    Phase = "basePrice"
	FreeTrial    Phase = "freeTrial"
	Introductory Phase = "introductoryPrice"
	Proration    Phase = "prorationPeriod"
)

// Item is one product of a subscription: its base item, or an add-on.
type Item struct {
	Product     string
	Plan        string // the base plan; default "base"
	PriceMicros int64  // listed, for one whole period; default 990,000
}

// Line is what an order charged for one product. Amounts are in terms of the
// listed price: they include tax only where prices do.
type Line struct {
	Item
	ChargedMicros  int64     // for all units
	RefundedMicros int64     // with or without a revocation
	RevokedAt      time.Time // set if a subscription's item was revoked alone
}

// Period is one order: a one-time purchase's only one, or a subscription's period.
type Period struct {
	OrderID       string // empty for a one-time promo code
	Product       string
	Ordered       time.Time
	Start, End    time.Time // End is zero unless it is a subscription's
	Phase         Phase
	OriginalPhase Phase  // the phase that a Proration at the full price has absorbed
	PriceMicros   int64  // charged for one unit of Product
	RefundedUnits int    // out of the purchase's Quantity; a refund of an amount or of one item leaves it alone
	Lines         []Line // Product's, then those of its bundle or its add-ons
}

// Purchase is a copy of the truth about one purchase token.
type Purchase struct {
	ID           string // names it to the control methods; equal to Receipt
	Receipt      string // the purchase token
	OrderID      string // of the first order; empty until paid, and for a one-time promo code
	App          string
	Product      string   // a bundle's first product; a subscription's plan at its next renewal
	Products     []string // Product, then the rest of its bundle or its add-ons
	Plan         string   // Product's base plan or purchase option
	Rental       bool
	Kind         Kind
	Quantity     int
	PriceMicros  int64 // of one unit or one whole period
	AccountToken string
	Test, Promo  bool
	Time         time.Time
	State        State
	Consumed     bool
	Acknowledged bool
	Revoked      bool
	Periods      []Period // empty until paid

	// Subscriptions only.
	Expiry     time.Time // of access, grace included
	AutoRenew  bool
	Prepaid    bool
	InGrace    bool
	Ended      bool   // lapsed, revoked or replaced: this token never renews again
	Linked     string // the ID that this one replaced
	ReplacedBy string
}

type purchase struct {
	Purchase
	items    []Item // that the next order will charge for
	intro    int64
	currency string
	country  string
	tax      taxRule
	length   time.Duration
	trial    bool
	hidden   bool
	mode     Mode      // how it replaced another plan
	previous *purchase // the plan that it replaced or, with outOfApp, follows
	replaced Item      // that plan's base item
	outOfApp bool
}

func (p *purchase) view() Purchase {
	v := p.Purchase
	v.Products, v.Periods = slices.Clone(v.Products), slices.Clone(v.Periods)
	for i := range v.Periods {
		v.Periods[i].Lines = slices.Clone(v.Periods[i].Lines)
	}
	return v
}

func (p *purchase) latest() *Period { return &p.Periods[len(p.Periods)-1] }

type orderRef struct {
	*purchase
	period  int
	refunds []refundEvent
}

// Sim is one simulated Google Play.
type Sim struct {
	calls.Gate[Endpoint, Fault]

	opts Options
	mux  *http.ServeMux

	mu      sync.Mutex
	rand    *rand.Rand
	all     []*purchase
	tokens  map[string]*purchase
	orders  map[string]*orderRef
	unacked []*purchase
	voids   map[string][]void // by app, oldest first
	voidMs  int64
	outbox  []Notification
}

// New returns a store in which nothing has been bought.
func New(o Options) *Sim {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.PageSize <= 0 {
		o.PageSize = 1000
	}
	o.Apps = slices.Clone(o.Apps)
	s := &Sim{
		opts:   o,
		rand:   rand.New(rand.NewPCG(o.Seed, 1)), //nolint:gosec // ids must follow from the seed
		tokens: map[string]*purchase{},
		orders: map[string]*orderRef{},
		voids:  map[string][]void{},
	}
	s.route()
	return s
}

// Get returns the truth about one purchase.
func (s *Sim) Get(id string) (Purchase, error) {
	return s.derive(id, func(p *purchase) (*purchase, error) { return p, nil })
}

// List returns every purchase, oldest first.
func (s *Sim) List() []Purchase {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := make([]Purchase, len(s.all))
	for i, p := range s.all {
		list[i] = p.view()
	}
	return list
}

// update runs f on a purchase under the lock.
func (s *Sim) update(id string, f func(*purchase) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.tokens[id]
	if p == nil {
		return ErrUnknown
	}
	return f(p)
}

// derive is update for methods that return a purchase.
func (s *Sim) derive(id string, f func(*purchase) (*purchase, error)) (v Purchase, err error) {
	err = s.update(id, func(p *purchase) error {
		result, err := f(p)
		if err == nil {
			v = result.view()
		}
		return err
	})
	return v, err
}

// now is at the wire's precision, so that truth and answers compare equal.
func (s *Sim) now() time.Time { return s.opts.Now().UTC().Truncate(time.Millisecond) }

func (s *Sim) newToken() string {
	var head, tail []byte
	for range 24 {
		head = append(head, "abcdefghijklmnop"[s.rand.IntN(16)])
	}
	for range 6 {
		tail = binary.BigEndian.AppendUint64(tail, s.rand.Uint64())
	}
	return string(head) + ".AO-J1O" + base64.RawURLEncoding.EncodeToString(tail)
}

func (s *Sim) newOrderID() string {
	for {
		n := s.rand.IntN
		id := fmt.Sprintf("GPA.%04d-%04d-%04d-%05d", n(1e4), n(1e4), n(1e4), n(1e5))
		if s.orders[id] == nil {
			return id
		}
	}
}
