package service

import (
	"context"
	"maps"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// restorePlan is how a player may get a subscription or a permanent product that
// isn't marked as theirs.
type restorePlan struct {
	credit.Restore
	buyer string // the holder of the token on a purchase that was never collected
}

func (p restorePlan) possible() bool { return p != restorePlan{} }

// planRestore finds out whether those who stand between uid and a purchase are gone.
func (s *Service) planRestore(ctx context.Context, uid string, out credit.Outcome) (plan restorePlan, err error) {
	if out.LicenseOwner != "" {
		if gone, err := s.isGone(ctx, out.LicenseOwner); err != nil {
			return restorePlan{}, err
		} else if gone {
			plan.From = out.LicenseOwner
		}
	}
	waiting := out.Uncollected
	if waiting.Token == "" {
		return plan, nil
	}
	holders := map[string]wallet.Wallet{}
	if err := db.Each(ctx, s.DB, wallet.TokenHolders(waiting.Token), func(id string, w wallet.Wallet) { holders[id] = w }); err != nil {
		return restorePlan{}, err
	}
	if len(holders) == 0 && waiting.BeganEarlier {
		plan.UnheldToken = waiting.Token
	}
	for _, holder := range slices.Sorted(maps.Keys(holders)) {
		if !credit.Collects(holders[holder].Buyer, waiting.Token, waiting.BoughtAt) {
			continue
		}
		if gone, err := s.isGone(ctx, holder); err != nil || !gone || holder == uid {
			return restorePlan{Restore: plan.Restore}, err
		}
		if plan.buyer == "" || !wallet.IsErased(holders[holder].MovingTo) {
			plan.buyer = holder // any will do that can still be credited, but always the same one
		}
	}
	if waiting.OwnerErased && plan.buyer == "" {
		plan.UnheldToken = waiting.Token
	}
	return plan, nil
}

// isGone reports whether an owner is a guest, or was deleted or erased. A guest
// may have signed up since the purchase, so Auth is asked now.
func (s *Service) isGone(ctx context.Context, owner string) (bool, error) {
	if wallet.IsErased(owner) {
		return true, nil
	}
	account, err := s.Users.Find(ctx, owner)
	return err == nil && (!account.Exists || account.Guest), err
}

// restoreAndCredit first delivers an uncollected purchase to its buyer, so that
// the restore ends as it would have if the buyer's app had got through.
func (s *Service) restoreAndCredit(ctx context.Context, c credit.PlayerClaim, report purchase.Report, plan restorePlan) (credit.Outcome, error) {
	c.Restore = plan.Restore
	if plan.buyer != "" {
		out, err := s.commitReport(ctx, plan.buyer, c.Ref, report, func(t credit.Tx, report purchase.Report) credit.Outcome {
			return t.CreditToTokenHolder(plan.buyer, c.Ref, report)
		})
		if err != nil {
			return out, err
		}
		c.Restore.From = plan.buyer
	}
	return s.commitReport(ctx, c.UID, c.Ref, report, func(t credit.Tx, report purchase.Report) credit.Outcome { return t.CreditToPlayer(c, report) })
}
