package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

const (
	workers    = 16     // of one step: enough to use half of a quota at 300 ms a call
	maxPerStep = 20_000 // bounds a step's memory
)

// Why work is postponed, besides the reason of its own failure. It stays due.
const (
	outOfTime = "out_of_time"
	storeDown = string(fault.StoreUnavailable)
	junkLimit = "junk_limit"
	stepLimit = "step_limit"
)

// errOutOfTime is not store_unavailable, which would raise an alert.
var errOutOfTime error = fault.New(fault.Busy, "the pass ran out of time")

// step is one kind of work. It keeps its own count of the stores' failures, so
// that junk in one step doesn't stop another.
type step struct {
	*pass
	name    string
	service *service.Service // whose calls are guarded

	busy           chan struct{} // holds a value for each worker
	failuresInARow map[service.Call]int
	junk           int // lookups that failed, less those that didn't
}

// step runs a step. An error fails the pass, unless it is a store's or the time ran out.
func (p *pass) step(ctx context.Context, name string, run func(*step) error) {
	s := &step{pass: p, name: name, busy: make(chan struct{}, workers), failuresInARow: map[service.Call]int{}}
	s.service = service.New(p.env, p.stores)
	s.service.Guard = s.guard
	err := func() (err error) {
		defer fault.Recover(&err)
		return run(s)
	}()
	switch {
	case err == nil:
	case ctx.Err() != nil || errors.Is(err, errOutOfTime):
		s.stop(outOfTime)
	case fault.Is(err, fault.Busy, fault.Internal):
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failures = append(p.failures, fmt.Errorf("%s: %w", name, err))
	default:
		s.stop(string(fault.From(err).Reason))
	}
}

// task is the work on one document.
type task struct {
	ref      purchase.Ref     // the purchase that it is about, if any
	call     service.CallKind // what it needs from that store
	endsStep bool             // if the store can't be called, the step reads no further
	run      func(context.Context) error
}

// walk runs a step that works once on every document that a query finds. Work
// that is put off can turn up again further down, so it skips the ids in seen.
func walk[T any](ctx context.Context, p *pass, name string, query doc.Query, seen map[string]bool, plan func(s *step, id string, value T) task) {
	p.step(ctx, name, func(s *step) error {
		var running errgroup.Group
		running.SetLimit(2 * workers) // a purchase often has two tasks, and the second only waits
		defer func() { _ = running.Wait() }()
		var stopped atomic.Bool
		limit := len(seen) + maxPerStep
		for page, err := range db.Pages(ctx, p.env.DB, query) {
			if err != nil {
				return err
			}
			for _, found := range page {
				id := found.Path.ID()
				if seen[id] {
					continue
				}
				seen[id] = true
				var value T
				_ = found.Decode(&value) // the task reads it again, and reports what is wrong
				work := func() error {
					if !s.try(ctx, id, plan(s, id, value)) {
						stopped.Store(true)
					}
					return nil
				}
				if p.env.Serial {
					_ = work()
				} else {
					running.Go(work)
				}
			}
			if s.failing() { // the tasks that are running decide whether another page is worth reading
				_ = running.Wait()
			}
			if len(seen) >= limit {
				s.stop(stepLimit)
			}
			if len(seen) >= limit || stopped.Load() {
				break
			}
		}
		return nil
	})
}

// try does a task or postpones it, and reports whether the step should go on.
func (s *step) try(ctx context.Context, id string, t task) bool {
	// One at a time for each purchase: the first lookup leaves the next task nothing to ask.
	if t.ref.LicenseID != "" {
		defer s.lock(t.ref.LicenseID)()
	}
	s.busy <- struct{}{}
	defer func() { <-s.busy }()
	reason := s.obstacle(service.CallAbout(t.ref, t.call))
	if s.outOfTime(ctx) {
		reason = outOfTime
	}
	if reason == "" {
		_ = s.do(ctx, id, t.run)
		return true
	}
	s.count(reason)
	if reason == storeDown && !t.endsStep {
		return true // the other stores' work is further down
	}
	s.stop(reason)
	return false
}

func (p *pass) lock(licenseID string) (unlock func()) {
	p.mu.Lock()
	if p.working[licenseID] == nil {
		p.working[licenseID] = make(chan struct{}, 1)
	}
	lock := p.working[licenseID]
	p.mu.Unlock()
	lock <- struct{}{}
	return func() { <-lock }
}

func (p *pass) outOfTime(ctx context.Context) bool {
	return ctx.Err() != nil || p.env.Now().Sub(p.began) > endpoint.JobTime-windDown
}

// do does one piece of work under a log line of its own, by which its purchase
// can be followed. A failure doesn't stop the rest.
func (s *step) do(ctx context.Context, id string, work func(context.Context) error) error {
	err := endpoint.Logged(ctx, s.env, "reconcileStores/"+s.name, nil, func(ctx context.Context) error {
		logs.Add(ctx, slog.String("id", id))
		return work(ctx)
	})
	switch {
	case err == nil:
		s.count("")
	case ctx.Err() != nil:
		s.count(outOfTime)
	default:
		s.count(string(fault.From(err).Reason))
	}
	return err
}

// count reports one piece of work as done, or as postponed for a reason.
func (s *step) count(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reason == "" {
		s.Done[s.name]++
		return
	}
	s.Postponed++
	s.PostponedFor[reason]++
}

func (s *step) stop(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Stopped[s.name] = reason
}
