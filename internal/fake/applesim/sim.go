// Package applesim simulates the App Store: the Server API as an http.Handler
// per environment, a throwaway certificate authority, and Go methods for what
// buyers, devices and Apple do.
//
// A Sim is safe for concurrent use, starts no goroutine and never sleeps. The
// same seed, clock and calls give the same bytes, keys included, so its root
// must never be trusted outside a sandbox. It writes its own JSON, so that a
// field misspelt in an adapter can't agree with itself.
package applesim

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/coinledger/coinledger/internal/fake/calls"
)

// Every error of the control methods wraps one of these.
var (
	ErrUnknown    = errors.New("unknown purchase")
	ErrImpossible = errors.New("impossible on the App Store")
)

func impossible(why string) error { return fmt.Errorf("%w: %s", ErrImpossible, why) }

// DefaultAppAppleID is every app's Apple id when Options.Apps is empty.
const DefaultAppAppleID = 1234567890

// Options configures a Sim. The zero value works.
type Options struct {
	Now      func() time.Time // default time.Now
	Seed     uint64
	Apps     map[string]int64 // bundle ids that the API knows, with their Apple ids; empty means all
	APIKey   *ecdsa.PublicKey // if set, it must have signed each bearer token
	PageSize int              // of both histories; default 20
}

// Environment is one of Apple's two separate stores.
type Environment string

// The environments.
const (
	Production Environment = "Production"
	Sandbox    Environment = "Sandbox"
)

// Kind is a kind of product.
type Kind string

// The kinds of product.
const (
	Consumable   Kind = "consumable"
	Permanent    Kind = "permanent"
	Subscription Kind = "subscription"
	NonRenewing  Kind = "non-renewing"
)

// Whole is the share of a full refund, in Apple's thousandths of a percent.
const Whole = 100_000

// CommitmentPayments is the number of payments in a commitment.
const CommitmentPayments = 12

// Period is one payment: a one-time purchase, its purchase again after a
// refund, or a subscription's period.
type Period struct {
	TransactionID string // the first of those that name it
	LineItemID    string // a subscription's webOrderLineItemId
	OrderID       string // as on the customer's e-mail
	Product       string
	AccountToken  string
	Start, End    time.Time // End is zero unless it is a subscription's
	PriceMicros   int64     // charged for one unit
	Renewal       bool
	OfferCode     bool
	FreeTrial     bool
	OfferPeriod   string // the ISO 8601 length of a pay-up-front offer
	Payment       int    // its number in a commitment, from 1 to CommitmentPayments; otherwise 0
	Upgraded      bool
	// ReplacedAt is when an upgrade or a move to a bundle ended it. Apple refunds
	// the time from then to End, and RefundedShare doesn't show that.
	ReplacedAt    time.Time
	RefundedShare int // out of Whole
	RefundedAt    time.Time
	RevokedByMove bool // RefundedShare reports a move to a bundle
}

// Purchase is a copy of the truth about one originalTransactionId.
type Purchase struct {
	ID string // the originalTransactionId; the control methods take any of its transaction ids
	// Receipt is a JWS of the transaction just made. Get and List sign nothing,
	// and leave it empty: see Sim.Receipt.
	Receipt       string
	TransactionID string // of the latest period, or of the transaction just made
	OrderID       string // of the latest period
	App           string
	Product       string // of the latest period
	Kind          Kind
	Quantity      int
	AccountToken  string // of the latest period
	Environment   Environment
	Test          bool // the environment is Sandbox
	FamilyShared  bool
	Assigned      bool
	Time          time.Time
	Finished      bool // the device has finished the latest period's transaction
	Periods       []Period

	// Subscriptions only.
	Expiry               time.Time // of access, grace included
	AutoRenew            bool
	InGrace              bool
	Committed            bool   // payments of a commitment are left, which fall due whatever AutoRenew says
	Ended                bool   // lapsed, so that it needs Resubscribe, or replaced
	Previous, ReplacedBy string // the IDs on either side of a move to or from a bundle
}

type purchase struct {
	Purchase
	plan     plan // of the next renewal
	currency string
	country  string
	hidden   bool
	signedMs int64
	customer *customer
}

// customer is one Apple Account in one app and environment.
type customer struct {
	transactions  []transaction
	subscriptions []*purchase
}

type customerKey struct {
	feedKey
	name string
}

type transaction struct {
	id     string
	of     *purchase
	period int
}

func (p *purchase) view() Purchase {
	v := p.Purchase
	v.Periods = slices.Clone(v.Periods)
	return v
}

func (p *purchase) latest() *Period { return &p.Periods[len(p.Periods)-1] }

func (p *purchase) latestTransaction() transaction {
	return transaction{p.TransactionID, p, len(p.Periods) - 1}
}

// numbered returns the transaction of period n, counted from 1; 0 means the latest.
func (p *purchase) numbered(n int) (transaction, error) {
	if n == 0 {
		n = len(p.Periods)
	}
	if n < 1 || n > len(p.Periods) {
		return transaction{}, impossible("no such period")
	}
	return transaction{p.Periods[n-1].TransactionID, p, n - 1}, nil
}

// Sim is one simulated App Store, with both environments.
type Sim struct {
	calls.Gate[Endpoint, Fault]

	*Authority
	opts Options

	mu           sync.Mutex
	rand         *rand.Rand
	lastID       int64
	all          []*purchase
	transactions map[string]transaction
	orders       map[string]transaction
	customers    map[customerKey]*customer
	feeds        map[feedKey][]*sent
	sent         map[string]*sent
	outbox       []Notification
}

// New returns a store in which nothing has been bought.
func New(o Options) *Sim {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.PageSize <= 0 {
		o.PageSize = 20
	}
	o.Apps = maps.Clone(o.Apps)
	random := rand.New(rand.NewPCG(o.Seed, 2)) //nolint:gosec // ids must follow from the seed
	return &Sim{
		Authority:    NewAuthority(o.Seed),
		opts:         o,
		rand:         random,
		lastID:       1e15 + random.Int64N(7e15),
		transactions: map[string]transaction{},
		orders:       map[string]transaction{},
		customers:    map[customerKey]*customer{},
		feeds:        map[feedKey][]*sent{},
		sent:         map[string]*sent{},
	}
}

// Get returns the truth about one purchase.
func (s *Sim) Get(id string) (v Purchase, err error) {
	err = s.update(id, func(p *purchase) error {
		v = p.view()
		return nil
	})
	return v, err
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

// SetPageSize sets the longest page of both histories.
func (s *Sim) SetPageSize(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opts.PageSize = max(n, 1)
}

// update runs f on a purchase under the lock.
func (s *Sim) update(id string, f func(*purchase) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, ok := s.transactions[id]
	if !ok {
		return ErrUnknown
	}
	return f(t.of)
}

// transact is update for methods that hand the device a transaction.
func (s *Sim) transact(id string, f func(*purchase) (transaction, error)) (v Purchase, err error) {
	err = s.update(id, func(p *purchase) error {
		t, err := f(p)
		if err == nil {
			v = s.handle(t)
		}
		return err
	})
	return v, err
}

func (s *Sim) handle(t transaction) Purchase {
	v := t.of.view()
	v.TransactionID, v.Receipt = t.id, s.snapshot(t).transaction()
	return v
}

// now is at the wire's precision, so that truth and answers compare equal.
func (s *Sim) now() time.Time { return s.opts.Now().UTC().Truncate(time.Millisecond) }

func (s *Sim) nextID() int64 {
	s.lastID += 1 + s.rand.Int64N(1000)
	return s.lastID
}

func (s *Sim) newID() string { return strconv.FormatInt(s.nextID(), 10) }

func (s *Sim) appAppleID(app string) (id int64, known bool) {
	if id, known = s.opts.Apps[app]; known {
		return id, true
	}
	return DefaultAppAppleID, len(s.opts.Apps) == 0
}
