// Package sandbox serves the whole backend on one local port: every function,
// the simulated stores, controls that play the buyer and the store, and a page
// to click. docs/sandbox.md describes the endpoints.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

// drainTime is how long Close lets requests run before it cuts them off.
const drainTime = 5 * time.Second

// Options are a sandbox's surroundings. Only Config is needed.
type Options struct {
	backend.Options
	Listen   string        // default: a free port on loopback
	RPCDelay time.Duration // added to every database call

	enroll       enroller // nil where every uid exists
	authEmulator string   // its host and port, if one is used
}

// Server is a running sandbox.
type Server struct {
	URL     string // without a trailing slash
	Backend *backend.Instance

	http    *http.Server
	enroll  enroller
	console http.Handler
	trigger *trigger
	stopped chan struct{}
	failure error // why serving stopped; set before stopped is closed

	*shop
	*gauges
}

// Start returns a sandbox that is ready for requests. It reads no environment
// variable: for Google's emulators, see UseEmulators.
func Start(o Options) (*Server, error) {
	if o.RPCDelay < 0 {
		return nil, errors.New("the RPC delay can't be negative")
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.DB == nil {
		o.DB = memdb.New()
	}
	if o.Users == nil {
		// ID tokens keep the real time, as Firebase Auth does, so that moving the clock signs nobody out.
		o.Users = backend.NewUsers(o.Config.Project, o.Now)
	}
	clock := &clock{real: o.Now}
	o.Now = clock.now
	log := logs.New(cmp.Or(o.Log, io.Discard))
	observer := boot.New(o.Config, log, nil, o.DB, o.Users, o.Now)
	database, crowd := meter.New(o.DB, o.RPCDelay), newCrowd(o.Users)
	trigger := newTrigger(database, outbox.Outbox{Env: observer, Topic: o.Topic})
	o.DB, o.Users, o.Topic = trigger, crowd, trigger
	instance, err := backend.New(o.Options)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", cmp.Or(o.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL:     baseURL(listener.Addr().(*net.TCPAddr)),
		Backend: instance,
		enroll:  o.enroll,
		console: newConsole(o.Config.Project, o.authEmulator),
		trigger: trigger,
		stopped: make(chan struct{}),
		shop:    newShop(instance, observer, clock, o.Outside),
		gauges:  &gauges{database: database, crowd: crowd, stores: instance.Simulators},
	}
	instance.Simulators.Stripe.SetPageURL(s.URL + checkoutPath)
	s.http = &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      endpoint.JobTime + time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	closeUnusedOnShutdown(s.http)
	log.Info("the sandbox is ready", "url", s.URL, "listen", listener.Addr().String(), "project", o.Config.Project)
	trigger.start()
	go func() {
		defer close(s.stopped)
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.failure = err
		}
	}()
	return s, nil
}

// closeUnusedOnShutdown keeps Shutdown from waiting for the connections that
// browsers and HTTP clients open in advance and never use.
func closeUnusedOnShutdown(server *http.Server) {
	var unused sync.Map
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			unused.Store(conn, nil)
		} else {
			unused.Delete(conn)
		}
	}
	server.RegisterOnShutdown(func() {
		for conn := range unused.Range {
			_ = conn.(net.Conn).Close()
		}
	})
}

// baseURL names loopback for a server on every interface, since not every
// client can dial the unspecified address.
func baseURL(addr *net.TCPAddr) string {
	if addr.IP.IsUnspecified() {
		addr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: addr.Port}
	}
	return "http://" + addr.String()
}

// Wait serves until ctx ends or the listener fails, and then closes the sandbox.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-s.stopped:
	}
	return s.Close()
}

// Close stops the sandbox, after the requests under way.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	err := s.http.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = s.http.Close()
	}
	<-s.stopped
	s.trigger.stop()
	return errors.Join(s.failure, err)
}
