package sandbox

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
)

// What becomes of the stores' notifications.
const (
	deliver = "deliver"
	hold    = "hold"
	drop    = "drop"
)

// Delivery is a notification, and the HTTP status that its function answered.
type Delivery struct {
	Function string `json:"function"`
	Type     string `json:"type"`
	Status   int    `json:"status"`
}

type notification struct {
	function, kind string
	body           func() []byte     // Apple's is signed only if it is sent
	header         http.Header       // may be nil
	sign           func(http.Header) // signs each delivery afresh; may be nil
	accepted       func()            // may be nil
}

// route returns the notifications to send now. The caller holds the lock.
func (s *shop) route(fresh []notification) []notification {
	switch s.mode {
	case hold:
		s.held = append(s.held, fresh...)
	case deliver:
		return fresh
	}
	return nil
}

// send posts notifications to their functions in order, and holds the ones
// that a store would send again.
func (s *shop) send(ctx context.Context, due []notification) []Delivery {
	ctx = context.WithoutCancel(ctx) // a store doesn't stop because the buyer left
	deliveries := []Delivery{}
	for _, n := range due {
		answer := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/"+n.function, bytes.NewReader(n.body()))
		request.Header.Set("Content-Type", "application/json")
		maps.Copy(request.Header, n.header)
		if n.sign != nil {
			n.sign(request.Header)
		}
		s.backend.ServeHTTP(answer, request)
		deliveries = append(deliveries, Delivery{n.function, n.kind, answer.Code})
		switch {
		case answer.Code >= http.StatusInternalServerError:
			s.mu.Lock()
			s.held = append(s.held, n)
			s.mu.Unlock()
		case answer.Code < http.StatusMultipleChoices && n.accepted != nil:
			n.accepted()
		}
	}
	return deliveries
}

type modeRequest struct {
	Mode string `json:"mode"`
}

type modeResult struct {
	Mode          string     `json:"mode"`
	Held          int        `json:"held"`
	Notifications []Delivery `json:"notifications"`
}

// setNotifications applies a mode to what is held, and to all that follows.
func (s *shop) setNotifications(ctx context.Context, r modeRequest) (modeResult, error) {
	if r.Mode != deliver && r.Mode != hold && r.Mode != drop {
		return modeResult{}, invalid("mode must be deliver, hold or drop")
	}
	s.mu.Lock()
	held := s.held
	s.mode, s.held = r.Mode, nil
	due := s.route(held)
	s.mu.Unlock()
	deliveries := s.send(ctx, due)
	s.mu.Lock()
	defer s.mu.Unlock()
	return modeResult{r.Mode, len(s.held), deliveries}, nil
}
