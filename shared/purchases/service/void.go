package service

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/rules"
)

// While the store is down a void waits, but not for good, since it holds back the feed's cursor.
const voidWaitsFor = 3 * 24 * time.Hour

// recordVoid records a refund. One of a subscription's order may be for one item
// or for the time that is left, which only the order shows, so that is read first.
// If it can't be read in time, everything is taken back, and corrected from the inbox.
func (s *Service) recordVoid(ctx context.Context, v purchase.Void) error {
	logs.Add(ctx, slog.String("licenseId", v.LicenseID))
	if !rules.Of[v.Store].RefundsByOrder { // no purchase would ever find the void
		return fmt.Errorf("%s has sent a void, but lacks the rule RefundsByOrder", v.Store)
	}
	ref := v.Ref
	ref.Kind = purchase.Subscription
	var asked, unread bool
	record := func(t credit.Tx) (found credit.Voided) {
		if known := t.KnownPeriods(ref); !asked && !known.Until.IsZero() && slices.Contains(known.OrderIDs, v.OrderID) {
			return credit.Voided{NeedsOrder: true}
		}
		if unread {
			t.KeepNotification(ref)
		}
		return t.RecordVoid(v)
	}
	found, err := Decide(ctx, s, v.LicenseID, record)
	if err == nil && found.NeedsOrder {
		_, err = s.refresh(ctx, ref)
		asked, unread = true, err != nil && !fault.From(err).Terminal()
		if unread && s.Now().Sub(v.At) < voidWaitsFor {
			return err
		}
		found, err = Decide(ctx, s, v.LicenseID, record)
	}
	if err != nil {
		return err
	}
	if found.Stale || !found.Recorded && credit.ConcernsUs(v.At, s.Config.CreditFrom) {
		return s.findPrevious(ctx, v, found.Recorded)
	}
	_ = s.followUp(ctx, credit.Outcome{ToMatch: found.ToMatch})
	return nil
}

// findPrevious asks the store about a voided order that has no record or a stale one,
// and records its purchase if that was the previous backend's.
func (s *Service) findPrevious(ctx context.Context, v purchase.Void, recorded bool) error {
	logs.Add(ctx, slog.String("orderId", v.OrderID))
	ref := v.Ref
	ref.Kind = purchase.Unknown
	reply := s.ask(ctx, ref)
	if reply.err != nil {
		// A purchase that is refunded at once may be too new for the store to know.
		if !fault.From(reply.err).Terminal() && !fault.Is(reply.err, fault.ReceiptNotFound) && s.Now().Sub(v.At) < voidWaitsFor {
			return reply.err
		}
		if recorded {
			return nil // support's list has it already
		}
		return Apply(ctx, s, v.LicenseID, func(t credit.Tx) { t.ListUnknownVoid(v) })
	}
	i := slices.IndexFunc(reply.report.Purchases, func(p purchase.Purchase) bool {
		return p.OrderID == v.OrderID && credit.MayBePrevious(p, s.Config.CreditFrom)
	})
	if i < 0 {
		return nil
	}
	reply.report.Purchases[i].State = purchase.Paid // a store may call a revoked purchase cancelled
	out, err := s.creditOwner(ctx, reply, credit.InboxTicket{})
	if err == nil {
		_ = s.followUp(ctx, out)
	}
	return err
}

// match takes a refund of imported coins from the holder of its account token,
// if there is one. Otherwise it waits until a holder calls.
func (s *Service) match(ctx context.Context, m credit.Match) error {
	holders := map[string]wallet.Buyer{}
	if err := db.Each(ctx, s.DB, wallet.TokenHolders(m.Token), func(uid string, b wallet.Buyer) { holders[uid] = b }); err != nil || len(holders) == 0 {
		return err
	}
	uid := slices.Min(slices.Collect(maps.Keys(holders))) // any will do, but always the same one
	_, err := decideOnLatest(ctx, s, uid, func(t credit.Tx) credit.Outcome { return t.Review(uid, m.ReceiptID, false) })
	return err
}
