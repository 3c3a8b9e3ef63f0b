// Package functions has the table of the functions. The deployment, the sandbox,
// doctor and the tests all read it. Each function is a package in a folder here,
// and is deployed alone: none of them imports this package.
package functions

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/functions/adminadjust"
	"github.com/coinledger/coinledger/functions/admincatalog"
	"github.com/coinledger/coinledger/functions/admincredit"
	"github.com/coinledger/coinledger/functions/adminlookup"
	"github.com/coinledger/coinledger/functions/admintransfer"
	"github.com/coinledger/coinledger/functions/adreward"
	"github.com/coinledger/coinledger/functions/appstorenotification"
	"github.com/coinledger/coinledger/functions/chargecoins"
	"github.com/coinledger/coinledger/functions/cleanupexpired"
	"github.com/coinledger/coinledger/functions/erasewallet"
	"github.com/coinledger/coinledger/functions/getwallet"
	"github.com/coinledger/coinledger/functions/grantcoins"
	"github.com/coinledger/coinledger/functions/playnotification"
	"github.com/coinledger/coinledger/functions/publishcatalog"
	"github.com/coinledger/coinledger/functions/publishevent"
	"github.com/coinledger/coinledger/functions/readwallet"
	"github.com/coinledger/coinledger/functions/reconcilestores"
	"github.com/coinledger/coinledger/functions/recordorder"
	"github.com/coinledger/coinledger/functions/settlecharge"
	"github.com/coinledger/coinledger/functions/spendcoins"
	"github.com/coinledger/coinledger/functions/startcheckout"
	"github.com/coinledger/coinledger/functions/stripenotification"
	"github.com/coinledger/coinledger/functions/verifyreceipt"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/purchases/reconcile"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores/apple"
	"github.com/coinledger/coinledger/shared/purchases/stores/external"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

// All is every function.
var All = []Function{
	// For apps.
	{Name: "getWallet", Trigger: callable, Account: setup.Stores, AllStores: true, New: withService(getwallet.New)},
	{Name: "verifyReceipt", Trigger: callable, Account: setup.Stores, New: withService(verifyreceipt.New)},
	{Name: "spendCoins", Trigger: callable, Account: setup.Users, New: withLedger(spendcoins.New)},
	{Name: "startCheckout", Trigger: callable, Account: setup.Stores, When: selling(stripe.Store), New: withService(startcheckout.New)},

	// For operators.
	{Name: "adminCredit", Trigger: callable, Account: setup.Stores, AllStores: true, New: withService(admincredit.New)},
	{Name: "adminLookup", Trigger: callable, Account: setup.Stores, AllStores: true, New: withService(adminlookup.New)},
	{Name: "adminTransfer", Trigger: callable, Account: setup.Users, Slow: true, New: withService(admintransfer.New)},
	{Name: "adminAdjust", Trigger: callable, Account: setup.Users, New: withService(adminadjust.New)},
	{Name: "adminCatalog", Trigger: callable, Account: setup.Users, Slow: true, New: withLedger(admincatalog.New)},
	{Name: "adminConsole", Trigger: page, Account: setup.Console, Needs: setup.Needs{ToDo: consoleSteps}},

	// For the studio's servers.
	{Name: "grantCoins", Trigger: private, Account: setup.Users, New: withLedger(grantcoins.New)},
	{Name: "chargeCoins", Trigger: private, Account: setup.Users, New: withLedger(chargecoins.New)},
	{Name: "settleCharge", Trigger: private, Account: setup.Users, New: withLedger(settlecharge.New)},
	{Name: "readWallet", Trigger: private, Account: setup.Users, New: withService(readwallet.New)},
	{Name: "recordOrder", Trigger: private, Account: setup.Users, When: selling(external.Store), New: withService(recordorder.New)},
	{Name: "eraseWallet", Trigger: private, Account: setup.Wallets, Slow: true, New: withService(erasewallet.New)},
	{Name: "publishCatalog", Trigger: private, Account: setup.Wallets, Slow: true, New: withLedger(publishcatalog.New)},

	// For the stores.
	notifications(apple.Store, appstorenotification.New),
	notifications(play.Store, playnotification.New),
	notifications(stripe.Store, stripenotification.New),

	// For AdMob.
	{
		Name: "adReward", Trigger: setup.Trigger{Kind: setup.Webhook}, Account: setup.Wallets, Needs: adreward.Needs,
		When: When{"admob", (*config.Config).HasAdMob}, New: func(p Parts) http.Handler { return adreward.New(p.Service.Env, p.AdMobKeys) },
	},

	// For Firestore.
	{
		Name: "publishEvent", Trigger: publishevent.Trigger, Account: setup.Wallets, Needs: publishevent.Needs,
		When: When{"events", (*config.Config).HasEvents}, New: func(p Parts) http.Handler { return publishevent.New(p.Service.Env, p.Topic) },
	},

	// For Cloud Scheduler. Doctor runs them in this order, so the quick one comes first.
	{Name: "cleanupExpired", Trigger: schedule("10 4 * * *"), Account: setup.Wallets, Slow: true, New: withService(cleanupexpired.New)},
	{Name: "reconcileStores", Trigger: schedule("*/15 * * * *"), Account: setup.Stores, Slow: true, AllStores: true, Needs: publishevent.Needs, New: newReconciler},
}

// Function is a row of the table.
type Function struct {
	Name    string
	Trigger setup.Trigger
	Account setup.Account
	Slow    bool // it may run for nine minutes instead of one
	When    When // empty: always deployed
	// AllStores is set if it connects to stores.All, and so needs the drivers of those that are configured.
	AllStores bool
	setup.Needs

	// New returns the handler for the sandbox and the tests; a deployed function
	// gets it from its package's Entry. It is nil for a page, which the sandbox
	// sets up with a sign-in of its own.
	New func(Parts) http.Handler
}

// When ties a function to a setting, without which it isn't deployed.
type When struct {
	Setting string // the key in the configuration
	IsSet   func(*config.Config) bool
}

// Parts is what the handlers are made from when they share a process.
type Parts struct {
	Service   *service.Service
	Reconcile reconcile.Options
	Topic     outbox.Topic // where events go
	AdMobKeys adreward.KeySource
}

// For returns the functions that a configuration has.
func For(cfg *config.Config) []Function {
	return slices.DeleteFunc(slices.Clone(All), func(f Function) bool { return !f.In(cfg) })
}

// Named returns the function of that name. If there is none, the result is empty.
func Named(name string) Function {
	for _, f := range All {
		if f.Name == name {
			return f
		}
	}
	return Function{}
}

// In reports whether a configuration has the function.
func (f Function) In(cfg *config.Config) bool { return f.When.IsSet == nil || f.When.IsSet(cfg) }

// Lower is the name of the function's folder, and of its Cloud Run service.
func (f Function) Lower() string { return strings.ToLower(f.Name) }

// Timeout is how long one request may take.
func (f Function) Timeout() time.Duration {
	if f.Slow {
		return 9 * time.Minute
	}
	return time.Minute
}

var (
	callable = setup.Trigger{Kind: setup.Callable}
	page     = setup.Trigger{Kind: setup.Page}
	private  = setup.Trigger{Kind: setup.Private}
)

func schedule(cron string) setup.Trigger {
	return setup.Trigger{Kind: setup.OnSchedule, Schedule: cron}
}

func selling(s store.Store) When { return When{s.Setting, s.Sells} }

// notifications is the row of the function that a store notifies.
func notifications(s store.Store, handler func(*service.Service) http.Handler) Function {
	return Function{
		Name: s.Notifications.Function, Trigger: s.Notifications.Trigger, Account: setup.Stores,
		When: selling(s), New: withService(handler),
	}
}

func withService(handler func(*service.Service) http.Handler) func(Parts) http.Handler {
	return func(p Parts) http.Handler { return handler(p.Service) }
}

func withLedger(handler func(*boot.Env) http.Handler) func(Parts) http.Handler {
	return func(p Parts) http.Handler { return handler(p.Service.Env) }
}

func newReconciler(p Parts) http.Handler {
	p.Reconcile.Events = p.Topic
	return reconcilestores.New(p.Service, p.Reconcile)
}

func consoleSteps(cfg *config.Config) []string {
	return []string{
		"The support console is at " + setup.URL(cfg, "adminConsole") + "/",
		"At its run.app address, which the Cloud console shows, a new tab also stays signed in.",
		"For its sign-in with Google or a text message, authorize the domain that your staff use, such as " + setup.Host(cfg) + ", in the Firebase console, under Authentication.",
	}
}
