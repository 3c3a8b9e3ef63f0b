// Package adminlookup is the adminLookup function: everything that support staff
// read. Without a view it answers with what is stored about one player or one
// purchase. The views are the console's search, pages and work lists. It changes
// nothing, and shows no Play token.
package adminlookup

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strconv"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

const (
	defaultPageSize = 50
	maxPageSize     = 200
)

type request struct {
	View  string `json:"view"`
	Query string `json:"query"`
	UID   string `json:"uid"`
	service.Subject
	filter
	LicenseID string  `json:"licenseId"`
	PageSize  api.Int `json:"pageSize"`
	PageToken string  `json:"pageToken"`
}

// check refuses a field that the view needs and lacks, or would ignore.
func (r request) check() error {
	aboutPlayer := r.View == "player" || r.View == "timeline"
	switch {
	case r.Query != "" && r.View != "search":
		return fault.New(fault.InvalidRequest, "query goes with the view search")
	case r.isSet() && r.View != "timeline":
		return fault.New(fault.InvalidRequest, "kinds, currency, from and until go with the view timeline")
	case r.LicenseID != "" && r.View != "subscription":
		return fault.New(fault.InvalidRequest, "licenseId goes with the view subscription")
	case r.View == "" && (r.UID != "") == r.Named():
		return fault.New(fault.InvalidRequest, "give exactly one of uid, receipt, orderId and receiptId")
	case r.View != "" && (r.Named() || r.UID != "" && !aboutPlayer):
		return fault.New(fault.InvalidRequest, "a view takes no purchase, and only player and timeline take a uid")
	case aboutPlayer || r.UID != "":
		return callable.CheckUID("uid", r.UID)
	}
	return nil
}

// New returns the handler.
func New(s *service.Service) http.Handler {
	return callable.Handle(s.Gate, "adminLookup", callable.Operator, func(ctx context.Context, caller auth.Caller, r request) (any, error) {
		p, err := newPager(ctx, s.Loop, cmp.Or(int(r.PageSize), defaultPageSize), r.PageToken)
		if err := cmp.Or(err, r.check()); err != nil {
			return nil, err
		}
		logs.Add(ctx, slog.String("target", r.UID))
		out, err := answer(p, s, caller, r)
		if err == nil && r.View != "" {
			logs.Add(ctx, slog.String("view", r.View))
		}
		return out, cmp.Or(p.err, err)
	})
}

func answer(p *pager, s *service.Service, caller auth.Caller, r request) (any, error) {
	switch r.View {
	case "":
		return lookUpStored(p, s, r)
	case "search":
		return search(p, s, r.Query)
	case "player":
		return describePlayer(p, s, r.UID)
	case "timeline":
		return timeline(p, s, r.UID, r.filter), nil
	case "subscription":
		return describeSubscription(p, s, r.LicenseID)
	case "operator":
		return describeOperator(p, s, caller)
	case "held":
		return heldPurchases(p), nil
	case "debts":
		return walletsInDebt(p), nil
	case "refunders":
		return repeatRefunders(p), nil
	case "unmatchedRefunds":
		return unmatchedRefunds(p), nil
	case "actions":
		return recentActions(p), nil
	}
	return nil, fault.New(fault.InvalidRequest, "view must be search, player, timeline, subscription, operator, held, debts, refunders, unmatchedRefunds or actions")
}

func lookUpStored(p *pager, s *service.Service, r request) (out Answer, err error) {
	if r.UID != "" {
		lookUpPlayer(p, s, r.UID, &out)
	} else {
		err = lookUpPurchase(p, s, r.Subject, &out)
	}
	for i, r := range out.Purchases {
		out.Purchases[i].Country = purchase.CountryCode(r.Country)
	}
	logs.Add(p.ctx, slog.String("target", out.UID))
	out.NextPageToken = p.nextToken()
	return out, err
}

func lookUpPlayer(p *pager, s *service.Service, uid string, out *Answer) {
	related := credit.OfPlayer(uid)
	var waiting []Purchase
	out.UID = uid
	p.together(
		func(p *pager) { listRelated(p, related, out) },
		func(p *pager) { out.Entries = list[api.Entry](p, "entries", wallet.History(uid)) },
		func(p *pager) { out.Entitlements = list[Entitlement](p, "entitlements", wallet.AllEntitlements(uid)) },
		func(p *pager) { out.Licenses = list[License](p, "licenses", related.Licenses) },
		func(p *pager) { out.Wallet = get[Wallet](p, wallet.Path(uid)) },
	)
	stored := cmp.Or(out.Wallet, &Wallet{})
	p.together(func(p *pager) { addUnused(p, out.Purchases) }, func(p *pager) {
		for i, query := range uncollected(s.Config, uid, stored.Tokens) {
			waiting = append(waiting, list[Purchase](p, "waiting"+strconv.Itoa(i), query)...)
		}
	}, func(p *pager) {
		if out.Wallet != nil && p.first() {
			out.Current = readPresent(p, s, uid).current()
		}
	})
	out.Purchases = append(out.Purchases, waiting...)
}

// uncollected finds the purchases that carry one of a player's tokens, and have no owner yet.
func uncollected(cfg *config.Config, uid string, stored []string) []doc.Query {
	tokens := append([]string{purchase.AccountToken(cfg.AccountNamespace, uid)}, stored...)
	slices.Sort(tokens)
	return credit.Waiting(slices.Compact(tokens)...)
}

// listRelated fills in the lists that players and purchases share.
func listRelated(p *pager, related credit.Related, out *Answer) {
	p.together(
		func(p *pager) { out.Purchases = list[Purchase](p, "purchases", related.Purchases) },
		func(p *pager) { out.Rejections = list[Rejection](p, "rejections", related.Rejections) },
		func(p *pager) { out.Inbox = list[InboxRow](p, "inbox", related.Inbox) },
		func(p *pager) { out.Audit = list[Action](p, "audit", related.Actions) },
	)
	for i, row := range out.Inbox {
		out.Inbox[i].DueAt = cmp.Or(row.RetryAt, row.DueAt)
	}
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, stores.All)).ServeHTTP
}
