package service

import (
	"context"
	"log/slog"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// Vouch credits a purchase on the word of the studio's own server.
func (s *Service) Vouch(ctx context.Context, v credit.Vouched) (api.Credited, error) {
	s.logPurchase(ctx, v.Ref)
	logs.Add(ctx, slog.String("uid", v.Buyer))
	out, err := s.commit(ctx, v.Buyer, func(t credit.Tx) credit.Outcome { return t.CreditVouched(v) })
	if err != nil {
		return api.Credited{}, err
	}
	logStranded(ctx, out)
	return s.answer(ctx, v.Buyer, out)
}

// logStranded is logHeld for a purchase whose buyer is known. No app will come to
// collect it, and its store won't refund it by itself, so every reason to hold it counts.
func logStranded(ctx context.Context, out credit.Outcome) {
	if fault.Is(out.Err(), fault.OwnershipMismatch, fault.TooOld, fault.AppNotAllowed) {
		logs.Add(ctx, slog.String("held", string(out.Refusal.Reason)))
	}
}
