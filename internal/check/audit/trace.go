package audit

import "github.com/coinledger/coinledger/shared/platform/doc"

// standing adds up what has happened to one currency and has not been undone.
type standing struct {
	settled   coins // moved between the parts by settlements
	spent     coins
	takenBack coins            // by refunds, imports and the reversal of gifts
	refunded  map[string]coins // by purchase; one that was refunded before its credit gets back more than was taken
	expired   int64
	given     int64 // by items and charges; a reversal takes these back without saying so

	undoing     bool // the last operation undid another, or moved reservations
	transferred bool // coins have come or gone with a history that isn't here
	older       bool // earlier formats never undid a settlement
}

func (s standing) after(e entry) standing {
	s.older = s.older || e.Format < undoingFormat
	if e.Kind != "settlement" && e.Kind != "expiry" {
		s.undoing = e.Kind == "reversal" || e.Kind == "refund_reversal" || e.Kind == "transfer" || e.Kind == "charge" && s.undoing && s.transferred
	}
	lost := coins{max(-e.Paid, 0), max(-e.Free, 0)}
	switch e.Kind {
	case "expiry":
		s.expired -= e.Free
	case "settlement":
		s.settled = s.settled.plus(e.coins())
	case "spend", "charge":
		s.spent, s.given = s.spent.plus(e.taken()), s.given+e.Given
	case "adjustment":
		s.spent = s.spent.plus(lost)
	case "reversal":
		s.spent, s.takenBack = s.spent.plus(e.coins().plus(lost).negated()), s.takenBack.plus(lost)
	case "refund", "refund_reversal":
		if s.refunded == nil {
			s.refunded = map[string]coins{}
		}
		before := s.refunded[e.ReceiptID]
		s.refunded[e.ReceiptID] = coins{max(before.Paid-e.Paid, 0), max(before.Free-e.Free, 0)}
		s.takenBack = s.takenBack.plus(s.refunded[e.ReceiptID]).plus(before.negated())
	case "import":
		s.spent, s.takenBack = s.spent.plus(lost), s.takenBack.plus(lost) // it may bring a debt
	}
	return s
}

// checkNoTrace checks that undoing left no settlement behind. Coins of one part
// may only stand in for coins of the other that were both spent and taken back.
// Otherwise a free coin has become a paid one, or a bought coin can expire.
func checkNoTrace(v *view, path doc.Path, currency string, s standing) {
	switch {
	case s.older || s.transferred:
	case s.settled.Paid > min(s.spent.Paid, s.takenBack.Paid):
		v.report("settlement", path, "%d free coins of %q became paid ones, and no refund that still stands explains that", s.settled.Paid, currency)
	case s.settled.Free > min(s.spent.Free, s.takenBack.Free+s.given):
		v.report("settlement", path, "%d paid coins of %q became free ones, and no debt that still stands explains that", s.settled.Free, currency)
	}
}
