package applesim

import (
	"cmp"
	"net/http"
	"time"
)

// Endpoint is a set of the API's endpoints; combine them with |.
type Endpoint uint

// The endpoints, and their groups.
const (
	TransactionInfo Endpoint = 1 << iota
	SubscriptionStatuses
	TransactionHistory
	OrderLookup
	NotificationHistory

	Lookups = TransactionInfo | SubscriptionStatuses | TransactionHistory | OrderLookup
	Feeds   = NotificationHistory
	All     = Lookups | Feeds
)

// Fault is an error answer. The zero value is a 503 from every endpoint of both environments.
type Fault struct {
	Endpoints   Endpoint
	Environment Environment
	Status      int
	ErrorCode   int           // such as 4290000; without one the answer has no body
	RetryAfter  time.Duration // sent as Apple does: an absolute Unix time in milliseconds
}

// Down fails every call that f matches, before it has any effect, until Recover.
// Faults apply in the order in which they were set.
func (s *Sim) Down(f Fault) {
	f.Endpoints, f.Status = cmp.Or(f.Endpoints, All), cmp.Or(f.Status, http.StatusServiceUnavailable)
	s.Arm(-1, f)
}

// Hide sets whether the API denies knowing a purchase, as it may a fresh one.
func (s *Sim) Hide(id string, hidden bool) error {
	return s.update(id, func(p *purchase) error {
		p.hidden = hidden
		return nil
	})
}

// admit counts a call and returns the fault that it meets, if any.
func (s *Sim) admit(e Endpoint, env Environment) (Fault, bool) {
	return s.Admit(e, func(f Fault) bool { return f.Endpoints&e != 0 && (f.Environment == "" || f.Environment == env) })
}
