package playsim

import (
	"cmp"
	"net/http"
	"time"
)

// Endpoint is a set of the API's endpoints; combine them with |.
type Endpoint uint

// The endpoints, and their groups.
const (
	ProductV2 Endpoint = 1 << iota
	ProductV1
	SubscriptionV2
	Orders
	OrderBatches
	Consume
	Acknowledge
	Voided

	Lookups  = ProductV2 | ProductV1 | SubscriptionV2 | Orders
	Finishes = Consume | Acknowledge
	Feeds    = Voided
	All      = Lookups | Finishes | Feeds | OrderBatches
)

// Fault is an error answer. The zero value is a 503 from every endpoint.
type Fault struct {
	Endpoints  Endpoint
	Status     int
	Reason     string        // such as "rateLimitExceeded"; default "backendError"
	RetryAfter time.Duration // sent in whole seconds
}

// FailNext fails the next n calls that f matches, before they have any effect.
func (s *Sim) FailNext(n int, f Fault) {
	f.Endpoints, f.Status = cmp.Or(f.Endpoints, All), cmp.Or(f.Status, http.StatusServiceUnavailable)
	s.Arm(n, f)
}

// Down fails every call that f matches, until Recover.
func (s *Sim) Down(f Fault) { s.FailNext(-1, f) }

// Hide sets whether the API denies knowing a purchase, as it may a fresh one.
func (s *Sim) Hide(id string, hidden bool) error {
	return s.update(id, func(p *purchase) error {
		p.hidden = hidden
		return nil
	})
}

// admit counts a call and returns the fault that it meets, if any.
func (s *Sim) admit(e Endpoint) (Fault, bool) {
	return s.Admit(e, func(f Fault) bool { return f.Endpoints&e != 0 })
}
