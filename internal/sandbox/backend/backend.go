// Package backend runs every function on one handler, with the same wiring as
// production and other clients passed in. The sandbox, the tests, the
// simulation and the benchmark are all built on it.
package backend

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/reconcile"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// Options are an instance's surroundings. Only Config is needed. Instances
// that are given the same DB, Users and Stores make up one deployment.
type Options struct {
	Config  *config.Config
	DB      db.DB            // default: a new one in memory
	Users   auth.Users       // default: a new Users
	Stores  *Stores          // default: new simulators
	Outside Outside          // stores to use instead of the simulators
	More    store.List       // stores besides the product's own
	Topic   outbox.Topic     // default: a new Topic
	Log     io.Writer        // default: none
	Now     func() time.Time // default: the system's clock

	// Sleep makes reconciliation wait for its share of a store's quota. By
	// default it never waits, since the simulators have no quota.
	Sleep func(context.Context, time.Duration)
	// Serial makes each function do one thing at a time, in a fixed order.
	Serial bool
}

// Instance is one server's worth of every function.
type Instance struct {
	*service.Service
	Simulators *Stores
	functions  map[string]http.Handler
}

// New returns an instance.
func New(o Options) (*Instance, error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.DB == nil {
		o.DB = memdb.New()
	}
	if o.Users == nil {
		o.Users = NewUsers(o.Config.Project, o.Now)
	}
	if o.Topic == nil {
		o.Topic = &Topic{}
	}
	if o.Stores == nil {
		o.Stores = NewStores(o.Config, o.Now, mathrand.Uint64())
	}
	log := slog.New(slog.DiscardHandler)
	if o.Log != nil {
		log = logs.New(o.Log)
	}
	redactor, err := redact.New(logKey)
	if err != nil {
		return nil, err
	}
	env := boot.New(o.Config, log, redactor, o.DB, o.Users, o.Now)
	env.AppCheck = anyAppCheckToken
	clients, err := o.connect()
	if err != nil {
		return nil, err
	}
	env.Serial = o.Serial
	s := service.New(env, clients)
	parts := functions.Parts{Service: s, Topic: o.Topic, AdMobKeys: o.adMobKeys(), Reconcile: reconcile.Options{Sleep: o.Sleep}}
	in := &Instance{Service: s, Simulators: o.Stores, functions: map[string]http.Handler{}}
	for _, f := range functions.For(o.Config) {
		if f.New != nil {
			in.functions[f.Name] = f.New(parts)
		}
	}
	return in, nil
}

// One key for the process, so that its instances' fingerprints agree.
var logKey = redact.Secret(rand.Text() + rand.Text())

// App Check has no emulator, and its keys are on the network.
func anyAppCheckToken(_ context.Context, token redact.Secret) error {
	if token == "" {
		return fault.New(fault.Unauthenticated, "the request has no App Check token")
	}
	return nil
}

// Function returns the name of the function that a path names, as /{name} or
// as /{project}/{region}/{name}, or "" if there is none.
func (in *Instance) Function(urlPath string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(urlPath, "/"+in.Config.Project+"/"+in.Config.Region+"/"), "/")
	if in.functions[name] == nil {
		return ""
	}
	return name
}

func (in *Instance) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := in.Function(r.URL.Path)
	if name == "" {
		http.NotFound(w, r)
		return
	}
	in.functions[name].ServeHTTP(w, r)
}
