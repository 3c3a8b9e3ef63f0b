package service

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Notify acts on a store's notification. Nil means that it is durably dealt
// with; after an error it should be delivered again.
func (s *Service) Notify(ctx context.Context, n purchase.Notice) error {
	ctx = db.RememberCommits(ctx)
	logs.Add(ctx, slog.String("type", n.Type))
	if n.Void != nil {
		if err := s.recordVoid(ctx, *n.Void); err != nil {
			return err
		}
	}

	var out credit.Outcome
	var err error
	switch {
	case n.Signed != nil:
		s.logPurchase(ctx, n.Signed.Ref)
		if err := checkReport(n.Signed.Store, purchase.Report{Purchases: []purchase.Purchase{*n.Signed}}); err != nil {
			return err
		}
		out, err = s.commit(ctx, n.Signed.LicenseID, func(t credit.Tx) credit.Outcome { return t.RecordSigned(*n.Signed) })
	case n.Refresh != nil:
		s.logPurchase(ctx, *n.Refresh)
		reply := s.ask(ctx, *n.Refresh)
		out, err = s.creditOwner(ctx, reply, credit.InboxTicket{})
		if fault.Is(out.Err(), fault.OwnershipMismatch) { // its buyer's claim may be in the inbox
			s.shareReply(ctx, reply, "")
		}
		// The store itself named the receipt, so even a refusal gets a second try.
		if fault.Is(err, fault.StoreUnavailable, fault.ReceiptNotFound, fault.InvalidReceipt) {
			logs.Add(ctx, slog.Bool("inbox", true))
			logPostponed(ctx, err)
			return Apply(ctx, s, reply.ref.LicenseID, func(t credit.Tx) { t.KeepNotification(reply.ref) })
		}
	}
	if err != nil {
		return DropIfTerminal(ctx, err)
	}
	_ = s.followUp(ctx, out)
	return nil
}

// DropIfTerminal returns err if another delivery may help. A notification that
// can never be processed is logged and acknowledged instead.
func DropIfTerminal(ctx context.Context, err error) error {
	if !fault.From(err).Terminal() {
		return err
	}
	logs.Add(ctx, slog.Bool("dropped", true), slog.String("error", err.Error()))
	return nil
}

// Review decides on a stored purchase. It asks the store only if that would
// credit it, or if it is pending and due; with early it needn't be due. uid is
// the player who is collecting, if any.
func (s *Service) Review(ctx context.Context, uid, receiptID string, early bool) error {
	ctx = db.RememberCommits(ctx)
	out, err := decideOnLatest(ctx, s, cmp.Or(uid, receiptID), func(t credit.Tx) credit.Outcome { return t.Review(uid, receiptID, early) })
	if err == nil && uid != "" && len(out.ToConfirm) > 0 {
		err = s.repeats.Take(receiptID)
	}
	if err != nil {
		return err
	}
	return s.followUp(ctx, out)
}

// CheckSubscription asks the store what became of a subscription. With early, it needn't be due.
func (s *Service) CheckSubscription(ctx context.Context, licenseID string, early bool) error {
	ref, err := Decide(ctx, s, licenseID, func(t credit.Tx) purchase.Ref { return t.StartCheck(licenseID, early) })
	if err != nil || ref.ID == "" {
		return err
	}
	reply := s.ask(ctx, ref)
	out, err := s.creditOwner(ctx, reply, credit.InboxTicket{})
	if err != nil {
		return err
	}
	defer s.shareReply(ctx, reply, "")
	return s.followUp(ctx, out)
}
