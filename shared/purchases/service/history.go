package service

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/purchases/credit"
)

// decideOnLatest runs a decision that may value a purchase.
func decideOnLatest[T any](ctx context.Context, s *Service, lane string, decide func(credit.Tx) T) (T, error) {
	return withHistories(ctx, s, func(open opener) (T, error) {
		return boot.DecideOnLatest(ctx, s.Env, lane, func(t wallet.Tx) (T, error) { return decide(open(t)), nil })
	})
}

// opener gives a decision what package credit needs besides the wallets.
type opener func(wallet.Tx) credit.Tx

// withHistories runs a decision, and runs it again with each wallet's history, and each buyer's account, that it asks for.
func withHistories[T any](ctx context.Context, s *Service, run func(opener) (T, error)) (T, error) {
	var histories []credit.History
	accounts := map[string]bool{}
	for {
		known, buyers := histories, maps.Clone(accounts) // copies, since a decision can outlive a caller who hangs up
		answer, err := run(func(t wallet.Tx) credit.Tx {
			tx := s.open(t)
			tx.Histories, tx.Accounts = known, buyers
			return tx
		})
		if buyer, ok := errors.AsType[*credit.AccountNeededError](err); ok {
			account, err := s.Users.Find(ctx, buyer.UID)
			if err != nil {
				return answer, err
			}
			accounts[buyer.UID] = account.Exists
			continue
		}
		needed, ok := errors.AsType[*credit.HistoryNeededError](err)
		if !ok {
			return answer, err
		}
		// Records that are still moving in can't be missed if they are read in the order in which they move.
		h := credit.History{UID: needed.UID, Transfers: needed.Wallet.Transfers}
		for _, uid := range append(slices.Clone(needed.Wallet.Incoming), needed.UID) {
			if err := db.Each(ctx, s.DB, credit.OfPlayer(uid).Purchases, func(_ string, r credit.Record) { h.Add(&r) }); err != nil {
				return answer, err
			}
		}
		if h.Settlements, err = db.All[wallet.Entry](ctx, s.DB, wallet.Settlements(needed.UID)); err != nil {
			return answer, err
		}
		histories = append(slices.Clip(histories), h)
	}
}

// Bought returns the products that have no first bonus left for a wallet.
func (s *Service) Bought(ctx context.Context, uid string, w wallet.Wallet) ([]string, error) {
	if w.KnowsBought() || !s.Catalog().HasFirstBonus() {
		return w.Bought, nil
	}
	return decideOnLatest(ctx, s, uid, func(t credit.Tx) []string {
		if t.Wallet(uid).Exists() { // it may have been erased since
			t.CompleteBought(uid)
		}
		return t.Wallet(uid).Bought
	})
}
