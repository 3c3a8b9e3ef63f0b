package service

import (
	"context"
	"log/slog"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// Together these are under a function's 60 seconds.
const (
	verifyTimeout = 50 * time.Second
	keepTimeout   = 5 * time.Second
)

// Verify answers a player who presents a receipt. Of simultaneous copies one
// gets the first answer, and the rest get replays.
func (s *Service) Verify(ctx context.Context, uid string, r api.Receipt) (api.Credited, error) {
	if r.ProductID == "" {
		return api.Credited{}, fault.New(fault.InvalidRequest, "productId is required")
	}
	kind := s.kindOf(r.ProductID)
	ref, err := s.Identify(ctx, r)
	if err != nil {
		return api.Credited{}, err
	}
	c := credit.PlayerClaim{Claim: credit.Claim{Ref: ref, ProductID: r.ProductID}, UID: uid, Attempt: s.NewID()}
	first := false
	shared, err, _ := s.claims.Do(c.Key()+uid, func() (any, error) {
		first = true
		// A payment is seen through even if the app hangs up.
		ctx, cancel := context.WithTimeout(db.RememberCommits(context.WithoutCancel(ctx)), verifyTimeout)
		defer cancel()
		return s.creditPlayer(ctx, c, func(c *credit.PlayerClaim, cached credit.Cached) (purchase.Report, error) {
			// The first read may have brought a newer catalog, in which the product is of another kind.
			if kind != purchase.Unknown && kind != s.kindOf(r.ProductID) {
				if ref, err := s.Identify(ctx, r); err == nil {
					c.Ref = ref
				}
			}
			return s.lookUpWithinBudget(ctx, *c, cached)
		})
	})
	answer := shared.(api.Credited)
	answer.Replayed = answer.Replayed || !first
	return answer, err
}

// creditPlayer decides a player's claim, and calls lookUp unless the answer is cached.
func (s *Service) creditPlayer(ctx context.Context, c credit.PlayerClaim, lookUp func(*credit.PlayerClaim, credit.Cached) (purchase.Report, error)) (none api.Credited, err error) {
	cached, err := Decide(ctx, s, c.UID, func(t credit.Tx) credit.Cached { return t.CachedAnswer(c) })
	var plan restorePlan
	if err == nil {
		if plan, err = s.planRestore(ctx, c.UID, cached.Outcome); err != nil {
			return none, err // it is recorded already, and the device keeps offering it
		}
	}
	// For a claim from the inbox, the store has just been asked again.
	outdated := c.FromInbox.ID != "" && fault.Is(cached.Err(), fault.ReceiptNotFound)
	if err == nil && cached.Answered && !plan.possible() && !outdated {
		logs.Add(ctx, slog.Bool("remembered", true))
		return s.answer(ctx, c.UID, cached.Outcome)
	}

	var report purchase.Report
	if err == nil {
		report, err = lookUp(&c, cached)
	}
	if c.HadWallet = cached.HasWallet; !c.HadWallet { // checked only now, since the account may go during the lookup
		deleted := auth.RefuseDeleted(ctx, s.Users, c.UID)
		if deleted != nil && c.FromInbox.ID == "" {
			return none, deleted
		}
		c.HadWallet = deleted != nil // a kept claim is still recorded, for nobody
	}
	if err != nil {
		return none, s.rememberFailure(ctx, c, fault.From(err))
	}
	out, err := s.restoreAndCredit(ctx, c, report, plan)

	// Whose a new receipt is shows only once the store has answered.
	newOwner := out.LicenseOwner != cached.LicenseOwner || out.Uncollected != cached.Uncollected
	if err == nil && newOwner && fault.Is(out.Err(), fault.OwnershipMismatch, fault.AlreadyClaimed, fault.Refunded) {
		if plan, err = s.planRestore(ctx, c.UID, out); err == nil && plan.possible() {
			c.FromInbox = credit.InboxTicket{}
			out, err = s.restoreAndCredit(ctx, c, report, plan)
		}
	}
	if err != nil {
		return none, s.rememberFailure(ctx, c, fault.From(err))
	}
	return s.answer(ctx, c.UID, out)
}

// rememberFailure stores what a failure proves, and returns the player's answer.
// A claim that couldn't be decided for now goes to the inbox.
func (s *Service) rememberFailure(ctx context.Context, c credit.PlayerClaim, refusal *fault.Error) error {
	if refusal.Terminal() || refusal.Reason == fault.ReceiptNotFound {
		answer, err := Decide(ctx, s, c.UID, func(t credit.Tx) *fault.Error { return t.Reject(c, refusal) })
		if err != nil {
			return err
		}
		return answer
	}
	if c.FromInbox.ID == "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keepTimeout) // the request's time may have run out
		defer cancel()
		kept, err := Decide(ctx, s, c.UID, func(t credit.Tx) bool { return t.KeepPlayerClaim(c) })
		logs.Add(ctx, slog.Bool("inbox", kept && err == nil))
	}
	return refusal
}
