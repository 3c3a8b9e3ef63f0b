package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/rules"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// Store returns the store that a request names, if it is configured.
func (s *Service) Store(name purchase.Store) (none store.Connected, _ error) {
	var names []purchase.Store
	for _, known := range s.Stores {
		switch {
		case known.Name != name:
			names = append(names, known.Name)
		case !known.Sells(s.Config):
			return none, fault.New(fault.AppNotAllowed, "no app is configured for %s", name)
		default:
			return known, nil
		}
	}
	return none, fault.New(fault.InvalidRequest, "store must be one of %v", names)
}

// Client returns a store's client as one of the optional interfaces. what names
// the thing that a store without it lacks.
func Client[T any](s *Service, name purchase.Store, what string) (T, error) {
	found, err := s.Store(name)
	client, ok := found.Client.(T)
	if err == nil && !ok {
		err = fault.New(fault.InvalidRequest, "%s has no %s", found.Label, what)
	}
	return client, err
}

// Call is a kind of call to one of a store's APIs. Each can fail while the others work.
type Call struct {
	API  string
	Kind CallKind
}

// CallKind says which of a client's methods is called.
type CallKind int

// The kinds of call.
const (
	LookupCall CallKind = iota + 1
	FinishCall
	FeedCall
	PriceCall
)

// CallAbout returns a kind of call to the API that knows a purchase.
func CallAbout(ref purchase.Ref, kind CallKind) Call {
	return Call{purchase.API(ref.Store, ref.Environment), kind}
}

// Call makes a call to a store, under the Guard.
func (s *Service) Call(ctx context.Context, c Call, call func() error) error {
	if s.Guard == nil {
		return call()
	}
	return s.Guard(ctx, c, call)
}

// lookUp asks the store about a purchase and the periods missed before it.
func (s *Service) lookUp(ctx context.Context, ref purchase.Ref, forOperator bool) (report purchase.Report, err error) {
	found, err := s.Store(ref.Store)
	call := CallAbout(ref, LookupCall)
	switch {
	case err != nil:
		return report, err
	case !slices.Contains(found.APIs(), call.API): // its claims would wait in a part of the inbox that nothing reads
		return report, fmt.Errorf("%s does not list the environment %q", found.Label, ref.Environment)
	case found.Client == nil:
		return s.recorded(ctx, ref)
	}
	var known purchase.Known
	if ref.Kind != purchase.OneTime {
		if known, err = Decide(ctx, s, ref.LicenseID, func(t credit.Tx) purchase.Known { return t.KnownPeriods(ref) }); err != nil {
			return report, err
		}
	}
	known.AllRefunds = forOperator
	skipped := false
	known.NeedsOrderTime = func(productID string, paidAt time.Time) bool {
		skipped = !needsOrderTime(s.Catalog(), productID, paidAt)
		return !skipped
	}
	err = s.Call(ctx, call, func() (err error) {
		if report, err = found.Client.Lookup(ctx, ref, known); err != nil {
			return err
		}
		return checkReport(ref.Store, report)
	})
	report.OrderTimeSkipped = skipped
	return report, err
}

// checkReport takes a faulty report for an outage, so that the purchase is tried again and an alert goes off.
func checkReport(from purchase.Store, report purchase.Report) error {
	if err := report.Check(from, rules.Of[from]); err != nil {
		return fault.New(fault.StoreUnavailable, "the store gave an answer that makes no sense").Because(err)
	}
	return nil
}

// recorded stands in for a lookup at a store that can't be asked.
func (s *Service) recorded(ctx context.Context, ref purchase.Ref) (purchase.Report, error) {
	p, err := Decide(ctx, s, ref.LicenseID, func(t credit.Tx) purchase.Purchase { return t.Record(ref.ID).Purchase })
	if err == nil && p.ID == "" {
		err = fault.New(fault.UnknownOrder, "no such order has been recorded")
	}
	return purchase.Report{Purchases: []purchase.Purchase{p}}, err
}
