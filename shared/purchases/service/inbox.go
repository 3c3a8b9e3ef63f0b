package service

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// storeReply is the result of one lookup, which can serve several inbox rows.
type storeReply struct {
	ref     purchase.Ref
	askedAt time.Time
	report  purchase.Report
	err     error
}

func (s *Service) ask(ctx context.Context, ref purchase.Ref) storeReply {
	r := storeReply{ref: ref, askedAt: s.Now()}
	r.report, r.err = s.lookUp(ctx, ref, false)
	return r
}

// serves reports whether a lookup for the row would only repeat r's. A row that
// came later may be about a change that r doesn't show.
func (r storeReply) serves(row credit.InboxRow) bool {
	if r.err == nil && (row.Kind == purchase.Unknown || row.Kind == r.report.Purchases[0].Kind) {
		row.Kind = r.ref.Kind
	}
	return row.Ref == r.ref && !row.At.After(r.askedAt)
}

// RetryInboxRow tries the claim in an inbox row again, and with the same lookup
// the other rows that name its purchase. A row stays until the purchase is
// recorded or refused for good. With early, the row needn't be due.
func (s *Service) RetryInboxRow(ctx context.Context, id string, early bool) error {
	ctx = db.RememberCommits(ctx)
	ticket, err := s.takeRow(ctx, id, early)
	if err != nil || ticket.ID == "" {
		return err
	}
	s.logPurchase(ctx, ticket.Ref)
	reply := s.ask(ctx, ticket.Ref)
	if fault.Is(reply.err, fault.StoreUnavailable, fault.Busy, fault.Internal) {
		return reply.err
	}
	defer s.shareReply(ctx, reply, id)
	return s.decideRow(ctx, ticket, reply)
}

func (s *Service) takeRow(ctx context.Context, id string, early bool) (credit.InboxTicket, error) {
	return Decide(ctx, s, id, func(t credit.Tx) credit.InboxTicket { return t.TakeFromInbox(id, early) })
}

// shareReply decides the rows that a reply serves, oldest first, except one.
// A row that fails stays in the inbox.
func (s *Service) shareReply(ctx context.Context, reply storeReply, except string) {
	rows := map[string]credit.InboxRow{}
	logPostponed(ctx, db.Each(ctx, s.DB, credit.OfLicenses([]string{reply.ref.LicenseID}).Inbox, func(id string, row credit.InboxRow) {
		if id != except && reply.serves(row) {
			rows[id] = row
		}
	}))
	ids := slices.Sorted(maps.Keys(rows))
	slices.SortStableFunc(ids, func(a, b string) int { return rows[a].At.Compare(rows[b].At) })
	for _, id := range ids {
		ticket, err := s.takeRow(ctx, id, true)
		if err == nil && ticket.Ref == rows[id].Ref && ticket.At.Equal(rows[id].At) {
			err = s.decideRow(ctx, ticket, reply)
		}
		logPostponed(ctx, err)
	}
}

func (s *Service) decideRow(ctx context.Context, ticket credit.InboxTicket, reply storeReply) error {
	err := reply.err
	if ticket.UID != "" {
		c := credit.PlayerClaim{Claim: ticket.Claim, UID: ticket.UID, FromInbox: ticket}
		_, err = s.creditPlayer(ctx, c, func(*credit.PlayerClaim, credit.Cached) (purchase.Report, error) { return reply.report, reply.err })
	} else if err == nil {
		out, err := s.creditOwner(ctx, reply, ticket)
		if err == nil {
			_ = s.followUp(ctx, out)
		}
		return err
	}
	if fault.Is(err, fault.ReceiptNotFound) {
		givenUp, failure := Decide(ctx, s, ticket.ID, func(t credit.Tx) bool { return t.NoteUnknown(ticket) })
		if givenUp || failure != nil {
			return failure
		}
	}
	if err != nil && !fault.From(err).Terminal() && !fault.Is(err, fault.Pending) {
		return err
	}
	return Apply(ctx, s, ticket.ID, func(t credit.Tx) { t.RemoveFromInbox(ticket) })
}
