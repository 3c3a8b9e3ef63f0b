package books

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/lots"
)

// dated yields a wallet's entries with the times at which they count. Coins are
// written off some time after they expire, and count when they expired. So it also
// yields the expiries that have no entry yet.
//
// No entry counts before the operation that precedes it. Otherwise expired coins
// that a reversal gives back would change a period that is closed.
func (s Source) dated(l *lots.Ledger, entries []lots.Entry, p Period) iter.Seq2[lots.Entry, time.Time] {
	return func(yield func(lots.Entry, time.Time) bool) {
		var floor, written time.Time
		all := slices.Concat(entries, s.unwritten(l.Wallet))
		for i, e := range all {
			if i > 0 && !writtenOffTogether(all[i-1], e) {
				floor = written
			}
			parts := []lots.Entry{e}
			crosses := func(cut time.Time) bool { return floor.Before(cut) && !e.At.Before(cut) }
			if e.Kind == wallet.Expiry && e.Due.IsZero() && (crosses(p.From) || crosses(p.Until)) {
				parts = s.splitUndated(l, e, p)
			}
			for _, part := range parts {
				if !yield(part, later(floor, cmp.Or(part.Due, part.At))) {
					return
				}
			}
			written = later(written, e.At)
		}
	}
}

// writtenOffTogether reports whether two entries are expiries of one commit.
func writtenOffTogether(a, b lots.Entry) bool {
	return a.Kind == wallet.Expiry && b.Kind == wallet.Expiry && a.At.Equal(b.At)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// unwritten returns the expiry entries that the wallet's next write will bring.
func (s Source) unwritten(w wallet.Wallet) (entries []lots.Entry) {
	for _, currency := range keys(w.Balances) {
		left := w.Balances[currency].Free
		add := func(amount int64, due time.Time) {
			if left -= amount; amount != 0 {
				entries = append(entries, lots.Entry{Entry: wallet.Entry{Kind: wallet.Expiry, Currency: currency, Balance: wallet.Balance{Free: -amount}, Due: due}})
			}
		}
		end, ended := s.endBy(currency, s.Now)
		for _, coins := range w.Expiring {
			if coins.Currency == currency && !coins.ExpiresAt.After(end) {
				add(coins.Amount, coins.ExpiresAt)
			}
		}
		if ended {
			add(left, end)
		}
	}
	return entries
}

// endBy returns the currency's end if it has ended by a time, and otherwise that time.
func (s Source) endBy(currency string, at time.Time) (end time.Time, ended bool) {
	if s.Catalog.HasEnded(currency, at) {
		return s.Catalog.EndOf(currency), true
	}
	return at, false
}

// splitUndated divides an expiry entry that doesn't say when its coins expired, as those of format 2 don't.
// The parts expired after the period, in it, and before it. The dates come from the grants.
func (s Source) splitUndated(l *lots.Ledger, e lots.Entry, p Period) (parts []lots.Entry) {
	// Each write takes off all that is due, so these coins expired after the write before.
	var previous time.Time
	for older := range l.Back(e.Seq - 1) {
		if previous = older.At; !writtenOffTogether(older, e) {
			break
		}
	}
	end, _ := s.endBy(e.Currency, e.At)
	var found []wallet.Expiring
	missing := -e.Free
	if end.After(previous) {
		expiringChanges(l, e.Currency, e.Seq-1, func(change wallet.Expiring) bool {
			if change.ExpiresAt.After(previous) && !change.ExpiresAt.After(e.At) {
				found, missing = append(found, change), missing-change.Amount
			}
			return missing != 0
		})
	}
	// The rest went when its currency ended.
	found = append(found, wallet.Expiring{Amount: max(missing, 0), ExpiresAt: end})

	// A refund or a debt takes the coins that expire soonest, and doesn't record that. So the later dates are the sure ones.
	left, until := -e.Free, e.At.Add(time.Nanosecond)
	for _, from := range []time.Time{p.Until, p.From, {}} {
		part, amount := e, int64(0)
		for _, coins := range found {
			if due := earlier(coins.ExpiresAt, end); !due.Before(from) && due.Before(until) && coins.Amount != 0 {
				amount, part.Due = amount+coins.Amount, later(part.Due, due)
			}
		}
		if amount = min(amount, left); amount > 0 {
			part.Free, left = -amount, left-amount
			parts = append(parts, part)
		}
		until = earlier(until, from)
	}
	if left != 0 { // a debt in a currency that ended
		e.Free, e.Due = -left, later(end, previous)
		parts = append(parts, e)
	}
	return parts
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// expiringChanges visits what each entry did to a currency's expiring coins, from a number
// back to when there were no free coins. It stops and returns false once visit does.
func expiringChanges(l *lots.Ledger, currency string, seq int64, visit func(wallet.Expiring) bool) bool {
	reversed := map[string]bool{}
	for e, after := range l.Back(seq) {
		switch {
		case e.Currency != currency:
		case reversed[cmp.Or(e.Operation, e.ID)]:
			delete(reversed, cmp.Or(e.Operation, e.ID))
		case after.Free <= 0 && len(reversed) == 0:
			return true
		case e.Kind == wallet.Reversal:
			reversed[e.Reverses] = true
		case e.Kind == wallet.Transfer && e.Free > 0:
			if from, out := l.Sender(e); from != nil && !expiringChanges(from, currency, out.Seq-1, visit) {
				return false
			}
		default:
			for _, drawn := range e.Drawn {
				visit(wallet.Expiring{Amount: -drawn.Amount, ExpiresAt: drawn.ExpiresAt})
			}
			if !e.ExpiresAt.IsZero() && !visit(wallet.Expiring{Amount: e.Free, ExpiresAt: e.ExpiresAt}) {
				return false
			}
		}
	}
	return true
}
