package adminlookup

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

func lookUpPurchase(p *pager, s *service.Service, sub service.Subject, out *Answer) error {
	refs, err := findRefs(p, s, sub)
	if err != nil {
		return err
	}
	var licenseIDs []string
	var licensePaths []doc.Path
	for _, ref := range refs {
		if !slices.Contains(licenseIDs, ref.LicenseID) {
			licenseIDs, licensePaths = append(licenseIDs, ref.LicenseID), append(licensePaths, credit.LicensePath(ref.LicenseID))
		}
	}
	slices.Sort(licensePaths)
	related := credit.OfLicenses(licenseIDs)
	out.Entries, out.Entitlements, out.Licenses = []api.Entry{}, []Entitlement{}, []License{}
	var receiptIDs, owners []string
	var named []Purchase
	p.together(func(p *pager) { listRelated(p, related, out) }, func(p *pager) {
		first := related.Purchases
		first.Limit = doc.MaxIn
		for _, r := range fetch[Purchase](p, first) {
			if receiptIDs = append(receiptIDs, r.ID); r.Owner != "" && !slices.Contains(owners, r.Owner) {
				owners = append(owners, r.Owner)
			}
		}
	}, func(p *pager) {
		if p.first() {
			out.Licenses = append(out.Licenses, getAll[License](p, licensePaths)...)
		}
	}, func(p *pager) {
		var paths []doc.Path
		for _, ref := range refs {
			if path := credit.RecordPath(ref.ID); p.first() && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
		named = getAll[Purchase](p, paths)
	})
	p.together(func(p *pager) { addUnused(p, out.Purchases) }, func(p *pager) {
		if len(owners) > 0 {
			out.UID, out.Wallet = owners[0], get[Wallet](p, wallet.Path(owners[0]))
		}
	}, func(p *pager) {
		out.Entries = append(out.Entries, listEntries(p, owners, receiptIDs)...)
	}, func(p *pager) {
		for _, ref := range refs {
			if p.first() {
				describeNamed(p, s, sub, ref, named, out)
			}
		}
	})
	for i, r := range out.Purchases {
		out.Purchases[i].Named = slices.ContainsFunc(refs, func(ref purchase.Ref) bool { return ref.ID == r.ID })
	}
	if sub.ReceiptID != "" && p.first() && len(out.Purchases)+len(out.Licenses)+len(out.Rejections)+len(out.Inbox) == 0 {
		return cmp.Or[error](p.err, fault.New(fault.UnknownOrder, "nothing is stored under this receiptId"))
	}
	return nil
}

// listEntries looks in the wallets, and in those that were transferred into them, directly
// or not. A transfer moves a purchase, but its entries stay where they were written.
func listEntries(p *pager, wallets, receiptIDs []string) (entries []api.Entry) {
	wallets = slices.Clone(wallets)
	for i := 0; i < len(wallets) && p.err == nil; i++ {
		var actions []operator.Action
		p.together(func(p *pager) {
			entries = append(entries, list[api.Entry](p, "entries"+strconv.Itoa(i), credit.EntriesFor(wallets[i], receiptIDs))...)
		}, func(p *pager) {
			actions, p.err = db.All[operator.Action](p.ctx, p.loop.DB, operator.Involving(wallets[i]))
		})
		for _, a := range actions {
			if a.UID == wallets[i] && a.From != "" && a.Outcome == "ok" && !slices.Contains(wallets, a.From) {
				wallets = append(wallets, a.From)
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b api.Entry) int { return a.At.Compare(b.At) })
	return entries
}

// findRefs resolves a subject from what is stored if it can, so that a lookup
// works while the store is down.
func findRefs(p *pager, s *service.Service, sub service.Subject) (refs []purchase.Ref, err error) {
	if err := sub.Check(); err != nil {
		return nil, err
	}
	if sub.ReceiptID != "" {
		ref := purchase.Ref{ID: sub.ReceiptID, LicenseID: sub.ReceiptID}
		if r := get[Purchase](p, credit.RecordPath(sub.ReceiptID)); r != nil {
			ref.LicenseID = r.LicenseID
		}
		return []purchase.Ref{ref}, nil
	}
	if sub.OrderID != "" {
		for _, r := range fetch[Purchase](p, credit.RecordsOfOrder(strings.TrimSpace(sub.OrderID))) {
			if r.Store == sub.Store {
				refs = append(refs, purchase.Ref{ID: r.ID, LicenseID: r.LicenseID})
			}
		}
	}
	if len(refs) == 0 && p.err == nil {
		refs, err = s.Find(p.ctx, sub)
	}
	return refs[:min(len(refs), doc.MaxIn)], cmp.Or(p.err, err)
}

// describeNamed adds what the lists can't say of a purchase that the request
// names: the store's account of an order without a record, and who bought one
// that has no owner.
func describeNamed(p *pager, s *service.Service, sub service.Subject, ref purchase.Ref, records []Purchase, out *Answer) {
	var r *Purchase
	switch i := slices.IndexFunc(records, func(r Purchase) bool { return r.ID == ref.ID }); {
	case i >= 0:
		r = &records[i]
	case sub.OrderID == "" || p.err != nil || out.StoreError != "":
		return
	default:
		found, err := s.Inspect(p.ctx, ref)
		if err != nil { // what is stored is still worth showing
			out.StoreError = fault.From(err).Message
			return
		}
		c, err := s.LatestCatalog(p.ctx)
		if p.err = err; err != nil {
			return
		}
		r = unrecorded(found, c)
		out.Unrecorded = append(out.Unrecorded, *r)
	}
	if r.Owner != "" || r.AccountToken == "" {
		return
	}
	if holders := fetch[WalletRow](p, wallet.TokenHolders(r.AccountToken)); len(holders) == 1 {
		if out.Buyers == nil {
			out.Buyers = map[string]string{}
		}
		out.Buyers[r.AccountToken] = holders[0].ID
	}
}

func unrecorded(p purchase.Purchase, c *catalog.Catalog) *Purchase {
	r := &Purchase{
		ID: p.ID,
		Ref: Ref{
			ReceiptID: p.ID, LicenseID: p.LicenseID, Store: string(p.Store), App: p.App, Kind: string(p.Kind),
			OrderID: p.OrderID, Environment: p.Environment, TransactionID: p.TransactionID, OriginalID: p.OriginalID,
		},
		State: string(p.State), Source: string(p.Source), Test: p.Test, Shared: p.Shared, AccountToken: p.AccountToken,
		PurchasedAt: p.PurchasedAt, ExpiresAt: p.ExpiresAt, Country: p.Country, Price: (*Price)(p.Price), AsOf: p.AsOf,
	}
	for _, line := range p.Lines {
		r.Lines = append(r.Lines, Line{ProductID: line.ProductID, Quantity: line.Quantity, Plan: line.Plan, Rental: line.Rental})
		if _, listed := c.Products[line.ProductID]; !listed && len(c.History[line.ProductID]) == 0 {
			r.HeldFor = string(fault.UnknownProduct) // as it will be, once its receipt arrives
		}
	}
	if p.Refund != nil {
		r.Refunded = Share{Parts: p.Refund.Parts, Of: p.Refund.Of}
	}
	return r
}
