// Package stripesim plays Stripe Checkout, as Stripe documents it: the API, a
// buyer at the checkout page, refunds, disputes, and signed events. It shares no
// type with Stripe's library or with the adapter.
package stripesim

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"
)

// The secrets that the simulator takes. They work nowhere else.
const (
	Key           = "rk_live_simulated"
	WebhookSecret = "whsec_simulated_secret"
)

// Options set a simulator up.
type Options struct {
	Now  func() time.Time
	Seed uint64 // tells its ids from another simulator's
	Test bool   // the account is in test mode
}

// Price is an amount in a currency's smallest unit.
type Price struct {
	Amount    int64
	Currency  string // in lower case
	Archived  bool
	Recurring bool
	Missing   bool // the account has no such price
}

// Sim is one Stripe account. Any price exists, and is 4.99 dollars, until SetPrice says otherwise.
type Sim struct {
	mu       sync.Mutex
	options  Options
	pageURL  string
	ids      int
	prices   map[string]Price
	sessions []*session
	byID     map[string]*session
	events   []object
	outbox   []Event
	down     bool
	calls    int
}

// object is one of the API's objects. Every list of them is kept oldest first.
type object = map[string]any

type session struct {
	fields            object
	price             string
	quantity          int64
	intent            object // nil until the buyer pays, and for an order that costs nothing
	refunds, disputes []object
}

// Event is a notification that waits to be sent.
type Event struct {
	Type string
	Body []byte
}

// New returns a simulator.
func New(o Options) *Sim {
	return &Sim{options: o, pageURL: "https://checkout.invalid/", prices: map[string]Price{}, byID: map[string]*session{}}
}

func (s *Sim) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// SetPageURL sets what a session's url has before its id.
func (s *Sim) SetPageURL(prefix string) { s.locked(func() { s.pageURL = prefix }) }

// SetPrice defines a price.
func (s *Sim) SetPrice(id string, p Price) { s.locked(func() { s.prices[id] = p }) }

// SetTestMode says which mode new sessions are in.
func (s *Sim) SetTestMode(test bool) { s.locked(func() { s.options.Test = test }) }

// SetDown makes every call fail, or work again.
func (s *Sim) SetDown(down bool) { s.locked(func() { s.down = down }) }

// Calls counts the requests to the API.
func (s *Sim) Calls() (n int) {
	s.locked(func() { n = s.calls })
	return n
}

// TakeEvents returns the events since the last call.
func (s *Sim) TakeEvents() (events []Event) {
	s.locked(func() { events, s.outbox = s.outbox, nil })
	return events
}

// Signature returns the Stripe-Signature header for a delivery at a time.
func Signature(body []byte, secret string, at time.Time) string {
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = fmt.Fprintf(mac, "%d.%s", at.Unix(), body)
	return fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac.Sum(nil))
}

func (s *Sim) price(id string) Price {
	if p, set := s.prices[id]; set {
		return p
	}
	return Price{Amount: 499, Currency: "usd"}
}

func (s *Sim) newObject(kind, prefix string, fields object) object {
	s.ids++
	fields["id"], fields["object"] = fmt.Sprintf("%s_%016x%08d", prefix, s.options.Seed, s.ids), kind
	fields["created"], fields["livemode"] = s.options.Now().Unix(), !s.options.Test
	return fields
}

// announce records an event with the object as it is now. Its version is newer
// than the library's, as that of an endpoint made today would be.
func (s *Sim) announce(eventType string, about object) {
	event := s.newObject("event", "evt", object{"type": eventType, "api_version": "2026-09-30.endive", "data": object{"object": maps.Clone(about)}})
	body, _ := json.Marshal(event) // can't fail for plain values
	s.events, s.outbox = append(s.events, event), append(s.outbox, Event{eventType, body})
}
