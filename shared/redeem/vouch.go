package redeem

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/fault"
	"github.com/coinledger/coinledger/shared/ledger"
	"github.com/coinledger/coinledger/shared/purchase"
)

// Subject is the purchase that an operator means: by its receipt, by the order
// number in the store's email, or by its record.
type Subject struct {
	Receipt
	OrderID   string `json:"orderId"`
	ReceiptID string `json:"receiptId"`
}

const maxOrderIDLength = 255

// Named reports whether the request names a purchase at all.
func (sub Subject) Named() bool {
	return sub.Receipt.Receipt != "" || sub.OrderID != "" || sub.ReceiptID != ""
}

// Check refuses a subject that is missing, given twice, or malformed.
func (sub Subject) Check() error {
	given := slices.DeleteFunc([]string{string(sub.Receipt.Receipt), sub.OrderID, sub.ReceiptID}, func(s string) bool { return s == "" })
	switch {
	case len(given) != 1:
		return fault.New(fault.InvalidRequest, "give exactly one of receipt, orderId and receiptId")
	case sub.ReceiptID != "" && !purchase.IsKey(sub.ReceiptID):
		return fault.New(fault.InvalidRequest, "receiptId must be 64 lower-case hexadecimal digits")
	case len(sub.OrderID) > maxOrderIDLength:
		return fault.New(fault.InvalidRequest, "orderId may have at most %d characters", maxOrderIDLength)
	}
	return nil
}

// Find resolves a subject that is a receipt or an order number.
func (s *Service) Find(ctx context.Context, sub Subject) ([]purchase.Ref, error) {
	if sub.OrderID == "" {
		ref, err := s.Identify(ctx, sub.Receipt)
		return []purchase.Ref{ref}, err
	}
	client, err := s.Store(sub.Store)
	if err != nil {
		return nil, err
	}
	return client.FindOrder(ctx, strings.TrimSpace(sub.OrderID))
}

// candidate is a purchase that a subject may mean, with the store's word on it.
type candidate struct {
	ref    purchase.Ref
	report purchase.Report
}

// Vouch credits a purchase to the uid that an operator vouches for. It skips
// the ownership check and remembered rejections, and nothing else.
func (s *Service) Vouch(ctx context.Context, a *ledger.Audit, sub Subject) (none ledger.Redeemed, err error) {
	candidates, err := s.candidates(ctx, sub)
	if err != nil {
		return none, err
	}
	// The account may have been deleted, and its wallet erased, during the lookups.
	if err := callable.CheckExists(ctx, s.Users, a.UID); err != nil {
		return none, err
	}
	row := *a // a decision can outlive a caller who hangs up
	claim := func(c candidate) ledger.Claim {
		return ledger.Claim{UID: a.UID, Ref: c.ref, ProductID: sub.ProductID, Attempt: a.ID, Vouched: &row}
	}
	preview := func(c candidate) (ledger.Outcome, error) {
		return boot.Preview(ctx, s.Env, func(b ledger.Books) (ledger.Outcome, error) { return b.Redeem(claim(c), c.report), nil })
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
	s.describe(ctx, chosen.ref)
	a.ReceiptID, a.LicenseID = chosen.ref.ID, chosen.ref.LicenseID

	if a.DryRun {
		out, err := preview(chosen)
		return out.Redeemed, cmp.Or(err, out.Err())
	}
	out, err := s.commit(ctx, claim(chosen), chosen.report)
	if err != nil {
		return none, err
	}
	return s.answer(ctx, a.UID, out)
}

// candidates asks the store about a subject. It returns at least one.
func (s *Service) candidates(ctx context.Context, sub Subject) ([]candidate, error) {
	var refs []purchase.Ref
	if sub.ReceiptID != "" {
		r, err := boot.Decide(ctx, s.Env, sub.ReceiptID, func(b ledger.Books) (ledger.Receipt, error) { return b.Record(sub.ReceiptID), nil })
		switch {
		case err != nil:
			return nil, err
		case r.ID == "":
			return nil, fault.New(fault.UnknownOrder, "no purchase has this receiptId")
		case r.Store == purchase.GooglePlay && r.Token == "" && r.Status != ledger.Held:
			// Settled, so its token is gone, and there is nothing left to credit.
			return []candidate{{r.Ref, purchase.Report{Purchases: []purchase.Purchase{r.Purchase}}}}, nil
		}
		refs = append(refs, r.Ref)
	} else {
		var err error
		if refs, err = s.Find(ctx, sub); err != nil {
			return nil, err
		}
	}

	var all, named []candidate
	var products []string
	for _, ref := range refs {
		report, err := s.lookup(ctx, ref, true)
		if err != nil {
			return nil, err
		}
		product := report.ProductOf(ref)
		all, products = append(all, candidate{ref, report}), append(products, product)
		if product == sub.ProductID {
			named = append(named, candidate{ref, report})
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
