package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// Subject is the purchase that an operator means: by its receipt, by the order
// number in the store's email, or by its record.
type Subject struct {
	api.Receipt
	OrderID   string `json:"orderId"`
	ReceiptID string `json:"receiptId"`
}

// Named reports whether the request names a purchase at all.
func (sub Subject) Named() bool {
	return sub.Receipt.Receipt != "" || sub.OrderID != "" || sub.ReceiptID != ""
}

// Check refuses a subject that is missing, given twice, or malformed.
func (sub Subject) Check() error {
	const maxOrderIDLength = 255
	given := slices.DeleteFunc([]string{string(sub.Receipt.Receipt), sub.OrderID, sub.ReceiptID}, func(s string) bool { return s == "" })
	switch {
	case len(given) != 1:
		return fault.New(fault.InvalidRequest, "give exactly one of receipt, orderId and receiptId")
	case sub.ReceiptID != "" && !doc.IsKey(sub.ReceiptID):
		return fault.New(fault.InvalidRequest, "receiptId must be 64 lower-case hexadecimal digits")
	case len(sub.OrderID) > maxOrderIDLength:
		return fault.New(fault.InvalidRequest, "orderId may have at most %d characters", maxOrderIDLength)
	}
	return nil
}

// Find resolves a subject that is a receipt or an order number.
func (s *Service) Find(ctx context.Context, sub Subject) ([]purchase.Ref, error) {
	if sub.OrderID == "" {
		if _, err := s.LatestCatalog(ctx); err != nil { // for the product's kind
			return nil, err
		}
		ref, err := s.Identify(ctx, sub.Receipt)
		return []purchase.Ref{ref}, err
	}
	found, err := s.Store(purchase.Store(sub.Store))
	if err != nil {
		return nil, err
	}
	orderID := strings.TrimSpace(sub.OrderID)
	if client, ok := found.Client.(store.OrderFinder); ok {
		return client.FindOrder(ctx, orderID)
	}
	var refs []purchase.Ref
	err = db.Each(ctx, s.DB, credit.RecordsOfOrder(orderID), func(_ string, r credit.Record) {
		if r.Store == found.Name {
			refs = append(refs, r.Ref)
		}
	})
	if err == nil && refs == nil {
		err = fault.New(fault.UnknownOrder, "no order of %s has been recorded under this number", found.Label)
	}
	return refs, err
}

// Ask returns what the store says of a purchase or a subscription, and records nothing.
func (s *Service) Ask(ctx context.Context, ref purchase.Ref) ([]purchase.Purchase, error) {
	report, err := s.lookUp(ctx, ref, true)
	return report.Purchases, err
}

// Inspect is Ask for one payment.
func (s *Service) Inspect(ctx context.Context, ref purchase.Ref) (purchase.Purchase, error) {
	purchases, err := s.Ask(ctx, ref)
	if err != nil {
		return purchase.Purchase{}, err
	}
	for _, p := range purchases {
		if p.ID == ref.ID {
			return p, nil
		}
	}
	return purchase.Purchase{}, fault.New(fault.UnknownOrder, "the store no longer reports this period of the subscription")
}

// CreditByOperator credits a purchase to the player whose the operator says it
// is. It skips the ownership check and remembered rejections, and nothing else.
func (s *Service) CreditByOperator(ctx context.Context, a *Attempt, sub Subject) (none api.Credited, err error) {
	candidates, err := s.lookUpSubject(ctx, sub)
	if err != nil {
		return none, err
	}
	// The account may have been deleted, and its wallet erased, during the lookups.
	if err := auth.CheckExists(ctx, s.Users, a.UID); err != nil {
		return none, err
	}
	action := a.Action // a copy, since a decision can outlive a caller who hangs up
	decide := func(t credit.Tx, c storeReply) credit.Outcome {
		claim := credit.OperatorClaim{Claim: credit.Claim{Ref: c.ref, ProductID: sub.ProductID}, Action: action}
		return t.CreditByOperator(claim, c.report)
	}

	// An order can hold one product several times: take the one that was confirmed, or else the first still to credit.
	if i := slices.IndexFunc(candidates, func(c storeReply) bool { return strings.HasPrefix(a.expected, c.ref.ID) }); i >= 0 {
		candidates = candidates[i : i+1]
	}
	chosen := candidates[len(candidates)-1]
	for _, c := range candidates[:len(candidates)-1] {
		out, err := withHistories(ctx, s, func(open opener) (credit.Outcome, error) {
			return boot.Preview(ctx, s.Env, func(t wallet.Tx) (credit.Outcome, error) { return decide(open(t), c), nil })
		})
		if err != nil {
			return none, err
		}
		if out.Refusal == nil && !out.Replayed {
			chosen = c
			break
		}
	}
	s.logPurchase(ctx, chosen.ref)
	a.ReceiptID, a.LicenseID = chosen.ref.ID, chosen.ref.LicenseID

	out, err := withHistories(ctx, s, func(open opener) (credit.Outcome, error) {
		return Perform(ctx, s, a, a.UID, func(t wallet.Tx) (credit.Outcome, bool, error) {
			out := decide(open(t), chosen)
			return out, out.Replayed, nil
		})
	})
	if err != nil || a.DryRun {
		return api.NewCredited(out.ReceiptID, out.Credited, out.Balances, out.Replayed), cmp.Or(err, out.Err())
	}
	logHeld(ctx, out)
	return s.answer(ctx, a.UID, out)
}

// lookUpSubject asks the store about each purchase that a subject may mean. It returns at least one.
func (s *Service) lookUpSubject(ctx context.Context, sub Subject) ([]storeReply, error) {
	var refs []purchase.Ref
	if sub.ReceiptID != "" {
		r, err := Decide(ctx, s, sub.ReceiptID, func(t credit.Tx) credit.Record { return *t.Record(sub.ReceiptID) })
		switch {
		case err != nil:
			return nil, err
		case r.ID == "":
			return nil, fault.New(fault.UnknownOrder, "no purchase has this receiptId")
		case r.Token == "" && r.TransactionID == "" && r.Status != credit.Held && r.Status != credit.Pending:
			// It is settled, so its token is gone, and there is nothing left to credit.
			return []storeReply{{ref: r.Ref, report: purchase.Report{Purchases: []purchase.Purchase{r.Purchase}}}}, nil
		}
		refs = append(refs, r.Ref)
	} else {
		var err error
		if refs, err = s.Find(ctx, sub); err != nil {
			return nil, err
		}
	}

	var all, named []storeReply
	var products []string
	for _, ref := range refs {
		report, err := s.lookUp(ctx, ref, true)
		if err != nil {
			return nil, err
		}
		reply, product := storeReply{ref: ref, report: report}, report.ProductOf(ref)
		all, products = append(all, reply), append(products, product)
		if product == sub.ProductID {
			named = append(named, reply)
		}
	}
	slices.Sort(products)
	if products = slices.Compact(products); sub.ProductID == "" && len(products) > 1 {
		return nil, fault.New(fault.InvalidRequest, "the order holds %s; name one as productId", strings.Join(products, ", "))
	}
	if len(named) > 0 {
		return named, nil
	}
	return all, nil
}
