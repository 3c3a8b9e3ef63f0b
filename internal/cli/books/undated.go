package books

import (
	"cmp"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/purchases/lots"
)

// splitUndated divides an expiry entry that doesn't say when its coins expired, as those of format 2 don't.
// The parts expired after the period, in it, and before it. The dates come from the grants.
func (s Source) splitUndated(l *lots.Ledger, e lots.Entry, p Period) (parts []lots.Entry) {
	// Each write takes off all that is due, so these coins expired after the write before.
	var previous time.Time
	for older := range l.Back(e.Seq - 1) {
		if previous = older.At; older.Kind != wallet.Expiry || !older.At.Equal(e.At) {
			break
		}
	}
	end := e.At
	if s.Catalog.HasEnded(e.Currency, e.At) {
		end = s.Catalog.EndOf(e.Currency)
	}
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
