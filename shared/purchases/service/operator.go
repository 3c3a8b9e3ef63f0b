package service

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Act runs an operator's action in favour of a.UID, who must exist. An operator
// is never a party to their own action. The action writes its audit row in its
// own commit; a failure is audited here, with whatever act added to the row.
func Act[T any](ctx context.Context, s *Service, a operator.Action, why api.Justification, act func(*operator.Action) (T, error)) (result T, err error) {
	a.ID, a.Reason, a.Ticket, a.DryRun = s.NewID(), why.Reason, why.Ticket, why.DryRun
	if err := a.Check(); err != nil {
		return result, err
	}
	logs.Add(ctx, slog.String("target", a.UID), slog.Bool("dryRun", a.DryRun))

	if a.UID == a.Operator || a.From == a.Operator {
		err = fault.New(fault.NotOperator, "an operator can't act on their own account")
	} else if err = auth.CheckExists(ctx, s.Users, a.UID); err == nil {
		result, err = act(&a)
	}
	if err != nil {
		// An operator who hangs up is audited all the same.
		if failure := Apply(context.WithoutCancel(ctx), s, a.ID, func(t credit.Tx) { operator.Record(t.Tx.Tx, a, err) }); failure != nil {
			return result, failure
		}
	}
	return result, err
}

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
	client, err := s.Store(purchase.Store(sub.Store))
	if err != nil {
		return nil, err
	}
	return client.FindOrder(ctx, strings.TrimSpace(sub.OrderID))
}

// Inspect asks the store about a purchase, and records nothing.
func (s *Service) Inspect(ctx context.Context, ref purchase.Ref) (purchase.Purchase, error) {
	report, err := s.lookUp(ctx, ref, true)
	if err != nil {
		return purchase.Purchase{}, err
	}
	for _, p := range report.Purchases {
		if p.ID == ref.ID {
			return p, nil
		}
	}
	return purchase.Purchase{}, fault.New(fault.UnknownOrder, "the store no longer reports this period of the subscription")
}

// CreditByOperator credits a purchase to the player whose the operator says it
// is. It skips the ownership check and remembered rejections, and nothing else.
func (s *Service) CreditByOperator(ctx context.Context, a *operator.Action, sub Subject) (none api.Credited, err error) {
	candidates, err := s.lookUpSubject(ctx, sub)
	if err != nil {
		return none, err
	}
	// The account may have been deleted, and its wallet erased, during the lookups.
	if err := auth.CheckExists(ctx, s.Users, a.UID); err != nil {
		return none, err
	}
	action := *a // a copy, since a decision can outlive a caller who hangs up
	decision := func(c storeReply) func(credit.Tx) credit.Outcome {
		claim := credit.OperatorClaim{Claim: credit.Claim{Ref: c.ref, ProductID: sub.ProductID}, Action: action}
		return func(t credit.Tx) credit.Outcome { return t.CreditByOperator(claim, c.report) }
	}
	preview := func(c storeReply) (credit.Outcome, error) {
		return boot.Preview(ctx, s.Env, func(t wallet.Tx) (credit.Outcome, error) { return decision(c)(s.open(t)), nil })
	}

	// An order can hold one product several times: take the first still to credit.
	chosen := candidates[len(candidates)-1]
	for _, c := range candidates[:len(candidates)-1] {
		out, err := preview(c)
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

	if a.DryRun {
		out, err := preview(chosen)
		return api.NewCredited(out.ReceiptID, out.Credited, out.Balances, out.Replayed), cmp.Or(err, out.Err())
	}
	out, err := s.commit(ctx, a.UID, decision(chosen))
	if err != nil {
		return none, err
	}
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
		case r.Token == "" && r.TransactionID == "" && r.Status != credit.Held:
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
