// Package service does the I/O around the decisions of packages credit and move:
// it asks the store, commits, and then tells the store of the delivery. The app,
// notifications, reconciliation and operators all come through here.
package service

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/ledger/walletview"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/rules"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

const (
	maxProductIDLength = 255
	// Whatever is left over is due, and reconciliation takes it.
	maxFollowUps   = 25
	slowestPayment = 30 * 24 * time.Hour
)

// Service is one instance's way to the stores and the database.
type Service struct {
	*boot.Env
	Stores []store.Connected
	// Guard, if it is set, makes each call to a store, or refuses to.
	Guard func(context.Context, Call, func() error) error

	junkByUID *budget           // failed lookups
	junkCalls *budget           // what they cost the instance
	repeats   *callable.Limiter // lookups of one known purchase

	claims  singleflight.Group // one player's simultaneous copies of a claim
	lookups singleflight.Group // several players' lookups of one receipt

	priceLists walletview.PriceLists
}

// New returns a Service. A function that calls no store passes none, and so links no client.
func New(env *boot.Env, stores []store.Connected) *Service {
	limit := env.Config.Limits.StoreLookupsPerMinute
	return &Service{
		Env: env, Stores: stores, repeats: callable.NewLimiter(limit, env.Now),
		junkByUID: newBudget(limit, env.Now), junkCalls: newBudget(max(limit, instanceJunkPerMinute), env.Now),
	}
}

// Must returns a deployed function's Service, or ends the process.
func Must(configJSON []byte, stores store.List) *Service {
	env := boot.Must(configJSON)
	fromEnvironment := func(s setup.Secret) redact.Secret { return redact.Secret(os.Getenv(s.Variable)) }
	connected, err := stores.Connect(store.Access{Config: env.Config, Now: env.Now, Secret: fromEnvironment})
	if err != nil {
		boot.Fatal(env.Log, err)
	}
	return New(env, connected)
}

// Decide runs a decision through the commit loop.
func Decide[T any](ctx context.Context, s *Service, lane string, decide func(credit.Tx) T) (T, error) {
	return boot.Decide(ctx, s.Env, lane, func(t wallet.Tx) (T, error) { return decide(s.open(t)), nil })
}

// Apply is Decide for a decision with no answer.
func Apply(ctx context.Context, s *Service, lane string, decide func(credit.Tx)) error {
	return boot.Apply(ctx, s.Env, lane, func(t wallet.Tx) { decide(s.open(t)) })
}

func (s *Service) open(t wallet.Tx) credit.Tx {
	return credit.Tx{Tx: t, Config: s.Config, Rules: rules.Of}
}

// Identify checks a receipt's shape and any signature, without the network.
func (s *Service) Identify(ctx context.Context, r api.Receipt) (purchase.Ref, error) {
	logs.Add(ctx, s.Redactor.Attr("receipt", r.Receipt))
	client, err := Client[store.ReceiptReader](s, purchase.Store(r.Store), "receipts")
	if err != nil {
		return purchase.Ref{}, err
	}
	if len(r.ProductID) > maxProductIDLength {
		return purchase.Ref{}, fault.New(fault.InvalidRequest, "productId may have at most %d characters", maxProductIDLength)
	}
	ref, err := client.Identify(r.Receipt, r.PackageName, s.kindOf(r.ProductID))
	if err == nil {
		s.logPurchase(ctx, ref)
	}
	return ref, err
}

func (s *Service) kindOf(productID string) purchase.Kind {
	if product, known := s.Catalog().Products[productID]; product.Kind == catalog.Subscription {
		return purchase.Subscription
	} else if known {
		return purchase.OneTime
	}
	return purchase.Unknown
}

// logPurchase lets one purchase be followed from log line to log line.
func (s *Service) logPurchase(ctx context.Context, ref purchase.Ref) {
	logs.Add(ctx, slog.String("store", string(ref.Store)), slog.String("receiptId", ref.ID), slog.String("licenseId", ref.LicenseID))
	if ref.Token != "" {
		logs.Add(ctx, s.Redactor.Attr("receipt", ref.Token))
	}
}

func needsOrderTime(c *catalog.Catalog, productID string, paidAt time.Time) bool {
	return catalog.ChangedBetween(c, productID, paidAt.Add(-slowestPayment), paidAt)
}

// commitReport is commit for a decision on a store's report. The lookup may have
// gone by an older catalog than the decision's. If it skipped an order's time
// that matters after all, or a refund may have overtaken it, the store is asked again.
func (s *Service) commitReport(ctx context.Context, lane string, ref purchase.Ref, report purchase.Report, decide func(credit.Tx, purchase.Report) credit.Outcome) (credit.Outcome, error) {
	incomplete := false
	var contradicted *purchase.Refund
	out, err := s.commit(ctx, lane, func(t credit.Tx) credit.Outcome {
		contradicted = t.Contradicted(report)
		incomplete = contradicted != nil || t.PredatesVoid(report) || report.OrderTimeSkipped && slices.ContainsFunc(report.Purchases, func(p purchase.Purchase) bool {
			return slices.ContainsFunc(p.Lines, func(line purchase.Line) bool { return needsOrderTime(t.Catalog, line.ProductID, p.PurchasedAt) })
		})
		if incomplete {
			return credit.Outcome{}
		}
		return decide(t, report)
	})
	if err != nil || !incomplete {
		return out, err
	}
	again, err := s.lookUp(ctx, ref, false)
	if err != nil {
		return out, err
	}
	if contradicted != nil {
		again = again.Overruling(*contradicted)
	}
	return s.commit(ctx, lane, func(t credit.Tx) credit.Outcome { return decide(t, again) })
}

// commit runs a decision about a purchase.
func (s *Service) commit(ctx context.Context, lane string, decide func(credit.Tx) credit.Outcome) (credit.Outcome, error) {
	out, err := decideOnLatest(ctx, s, lane, decide)
	logHeld(ctx, out)
	return out, err
}

// logHeld marks the log line if a purchase is held for something that only the studio can fix.
func logHeld(ctx context.Context, out credit.Outcome) {
	if fault.Is(out.Err(), fault.UnknownProduct, fault.OrderConflict) {
		logs.Add(ctx, slog.String("held", string(out.Refusal.Reason)))
	}
}

// creditOwner credits what a report shows, if its owner is known.
func (s *Service) creditOwner(ctx context.Context, reply storeReply, fromInbox credit.InboxTicket) (credit.Outcome, error) {
	if reply.err != nil {
		return credit.Outcome{}, reply.err
	}
	out, err := s.commitReport(ctx, reply.ref.LicenseID, reply.ref, reply.report, func(t credit.Tx, report purchase.Report) credit.Outcome {
		return t.CreditToOwner(reply.ref, fromInbox, report)
	})
	if reply.report.Purchases[0].Buyer != "" {
		logStranded(ctx, out)
	}
	return out, err
}

// refresh asks the store about a purchase, and credits it if its owner is known.
func (s *Service) refresh(ctx context.Context, ref purchase.Ref) (credit.Outcome, error) {
	return s.creditOwner(ctx, s.ask(ctx, ref), credit.InboxTicket{})
}

// followUp does the work that an outcome leaves. All of it is recorded as due,
// so a failure loses nothing, and never changes the answer.
func (s *Service) followUp(ctx context.Context, out credit.Outcome) error {
	var failures []error
	toConfirm, toFinish, toMatch := out.ToConfirm, out.ToFinish, out.ToMatch
	for i := 0; i < min(len(toConfirm), maxFollowUps); i++ {
		next, err := s.refresh(ctx, toConfirm[i])
		failures = append(failures, err)
		toConfirm, toFinish = append(toConfirm, next.ToConfirm...), append(toFinish, next.ToFinish...)
		toMatch = append(toMatch, next.ToMatch...)
	}
	for _, m := range toMatch {
		failures = append(failures, s.match(ctx, m))
	}
	for _, delivery := range toFinish {
		failures = append(failures, s.finish(ctx, delivery))
	}
	err := errors.Join(failures...)
	logPostponed(ctx, err)
	return err
}

func logPostponed(ctx context.Context, err error) {
	if err != nil {
		logs.Add(ctx, slog.String("postponed", err.Error()))
	}
}

func (s *Service) finish(ctx context.Context, d credit.Delivery) error {
	client, err := Client[store.Finisher](s, d.Purchase.Store, "purchases to finish")
	if err != nil {
		return err
	}
	if err := s.Call(ctx, CallAbout(d.Purchase.Ref, FinishCall), func() error { return client.Finish(ctx, d.Purchase, d.Consumables) }); err != nil {
		return err
	}
	return Apply(ctx, s, d.Purchase.LicenseID, func(t credit.Tx) { t.MarkFinished(d) })
}

// answer follows an outcome up, and gives the caller's view of it.
func (s *Service) answer(ctx context.Context, uid string, out credit.Outcome) (api.Credited, error) {
	_ = s.followUp(ctx, out)
	if out.Refusal != nil {
		return api.Credited{}, out.Refusal
	}
	if len(out.ToConfirm) > 0 { // more periods may have been credited since
		if now, err := Decide(ctx, s, uid, func(t credit.Tx) wallet.Balances { return t.Shown(uid) }); err == nil {
			out.Balances = now
		}
	}
	logs.Add(ctx, slog.String("receiptId", out.ReceiptID), slog.Int64("coins", out.Credited[catalog.Coins]), slog.Bool("replayed", out.Replayed))
	return api.NewCredited(out.ReceiptID, out.Credited, out.Balances, out.Replayed), nil
}
