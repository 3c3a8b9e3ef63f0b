package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const (
	triggerRetry = time.Second
	// catchUpTime is how long a reader waits for events that an emulator is slow to take.
	catchUpTime = 2 * time.Second
)

// trigger stands in for Eventarc. It watches the functions' commits, and publishes
// their events in that order. Like the real one, it works in the background, so
// an operation neither waits for it nor is charged for its database calls.
type trigger struct {
	db.DB
	outbox outbox.Outbox
	topic  *backend.Topic
	wake   chan struct{}
	stop   func()

	mu      sync.Mutex
	waiting []doc.Path
	idle    chan struct{} // closed while nothing waits
}

func newTrigger(d db.DB, o outbox.Outbox) *trigger {
	t := &trigger{DB: d, topic: &backend.Topic{Next: o.Topic}, wake: make(chan struct{}, 1), idle: make(chan struct{})}
	t.outbox = outbox.Outbox{Env: o.Env, Topic: t.topic}
	close(t.idle)
	return t
}

// Commit implements db.DB. A commit that reports failure may have landed, so its events are looked for too.
func (t *trigger) Commit(ctx context.Context, writes []doc.Write) error {
	err := t.DB.Commit(ctx, writes)
	for _, w := range writes {
		if w.Value != nil && w.Path.Collection() == event.Collection {
			t.add(w.Path)
		}
	}
	return err
}

func (t *trigger) add(path doc.Path) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting) == 0 {
		t.idle = make(chan struct{})
		t.wake <- struct{}{}
	}
	t.waiting = append(t.waiting, path)
}

// start publishes in the background until stop is called.
func (t *trigger) start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { t.run(ctx) })
	t.stop = func() {
		t.catchUp()
		cancel()
		running.Wait()
	}
}

// run publishes until ctx ends.
func (t *trigger) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.wake:
		}
		for more := true; more && ctx.Err() == nil; {
			more = t.publishPage(ctx)
		}
	}
}

func (t *trigger) publishPage(ctx context.Context) (more bool) {
	t.mu.Lock()
	page := t.waiting[:min(len(t.waiting), outbox.PageSize)]
	t.mu.Unlock()

	var distinct []doc.Path // a commit that is tried again names its event again
	for _, path := range page {
		if !slices.Contains(distinct, path) {
			distinct = append(distinct, path)
		}
	}
	if _, err := t.outbox.Publish(ctx, distinct...); err != nil {
		if ctx.Err() == nil {
			t.outbox.Env.Log.Warn("events could not be published, and will be tried again", "error", err.Error())
		}
		t.outbox.Env.Pause(ctx, triggerRetry)
		return true
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting = t.waiting[len(page):]; len(t.waiting) == 0 {
		close(t.idle)
	}
	return len(t.waiting) > 0
}

// catchUp waits until the events of the calls that have been answered are published.
func (t *trigger) catchUp() {
	t.mu.Lock()
	idle := t.idle
	t.mu.Unlock()
	select {
	case <-idle:
	case <-time.After(catchUpTime):
	}
}

// Publish implements outbox.Topic for reconciliation, which must not overtake the trigger.
func (t *trigger) Publish(ctx context.Context, messages []outbox.Message) error {
	t.catchUp()
	return t.topic.Publish(ctx, messages)
}

type eventsResult struct {
	Enabled bool              `json:"enabled"`
	Events  []json.RawMessage `json:"events"`
}

// listEvents gives what has been published, oldest first.
func (s *Server) listEvents(query url.Values) (eventsResult, error) {
	s.trigger.catchUp()
	events := s.trigger.topic.Events()
	if query.Has("last") {
		last, err := strconv.Atoi(query.Get("last"))
		if err != nil || last < 0 {
			return eventsResult{}, invalid("last must be a whole number, 0 or more")
		}
		events = events[max(len(events)-last, 0):]
	}
	return eventsResult{s.Backend.Config.HasEvents(), append([]json.RawMessage{}, events...)}, nil
}

// usePubSubEmulator sends events to the emulator that the environment names, if any.
func (o *Options) usePubSubEmulator(ctx context.Context) (release func() error, err error) {
	host := outbox.EmulatorHost()
	if host == "" || !o.Config.HasEvents() {
		return func() error { return nil }, nil
	}
	probe, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	topic, err := outbox.Open(probe, host, o.Config.Project)
	if err != nil {
		return nil, fmt.Errorf("no emulator answers at PUBSUB_EMULATOR_HOST=%s; start it, or unset that to keep the events in memory: %w", host, err)
	}
	o.Topic = topic
	return topic.Close, nil
}
