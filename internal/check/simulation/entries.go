package simulation

import (
	"cmp"
	"slices"
	"time"
)

// posting is one operation on a wallet: an entry for each currency that it changes.
type posting struct {
	entry      // the first
	wallet, id string
	entries    []entry
	change     balances
	drawn      []lot
	settles    balances // what a settlement should give back by it
}

// effective is when an entry took effect, which for time's own work is before it was written.
func (e entry) effective() time.Time { return cmp.Or(e.Due, e.At) }

func (w *world) changeOf(e entry) (change balances) {
	change[w.currency(e.Currency)] = coins{e.Paid, e.Free}
	return change
}

// postings returns a commit's new entries, by wallet and in order.
func (w *world) postings(r *request, c commit) (postings []posting) {
	var singles []posting
	for _, d := range c["ledger"] {
		e, books := decode[entry](w, d.Snapshot), w.wallet(d.wallet)
		switch {
		case !d.Exists() && nameless(books.movingTo), d.created && nameless(d.wallet) && slices.Contains(books.entries, e):
			// An erasure carries it across. The verdict sees that each arrived.
		case !d.created:
			w.fail("promise 5: %s was changed", d.Path)
		case e.At.Before(r.began) || e.At.After(w.now()):
			w.fail("%s is dated %v, outside its request", d.Path, e.At)
		default:
			drawn := w.holdingsOf(walletDoc{Expiring: decode[struct {
				Drawn []lotDoc `firestore:"drawn"`
			}](w, d.Snapshot).Drawn}).lots
			singles = append(singles, posting{entry: e, wallet: d.wallet, id: d.Path.ID(), entries: []entry{e}, change: w.changeOf(e), drawn: drawn})
		}
	}
	slices.SortFunc(singles, func(a, b posting) int { return cmp.Or(cmp.Compare(a.wallet, b.wallet), cmp.Compare(a.Seq, b.Seq)) })
	for _, p := range singles {
		if i := len(postings) - 1; i >= 0 && p.wallet == postings[i].wallet && p.Operation == postings[i].id && p.Kind == postings[i].Kind {
			postings[i].entries, postings[i].change = append(postings[i].entries, p.entry), postings[i].change.plus(p.change)
			postings[i].drawn = append(postings[i].drawn, p.drawn...)
		} else {
			postings = append(postings, p)
		}
	}
	return postings
}

// overdue parts the entries that bring their wallets up to the present from the rest.
func (w *world) overdue(r *request, postings []posting) (overdue, others []posting) {
	for _, p := range postings {
		byItself := p.Kind == "expiry" || p.Kind == "refill" || p.Kind == "settlement" || w.released(r, p) != nil
		if byItself && (len(others) == 0 || others[len(others)-1].wallet != p.wallet) {
			overdue = append(overdue, p)
		} else {
			others = append(others, p)
		}
	}
	return overdue, others
}

func (w *world) judgeEntries(r *request, c commit, postings []posting, transferred map[string]balances) {
	for _, p := range postings {
		books := w.wallet(p.wallet)
		w.trace("> %s entry %d: %s %v", p.wallet, p.Seq, p.Kind, p.change)
		for _, e := range p.entries {
			if books.entries = append(books.entries, e); e.Seq != int64(len(books.entries)) {
				w.fail("promise 5: entry %d of %s has the number %d", len(books.entries), p.wallet, e.Seq)
			}
		}
		changesLives := p.change[life].total() != 0 && p.Kind != "refill"
		if changesLives {
			w.judgeRefills(p.wallet, p.effective())
		}
		want := p.change // the journal judges what no request asked for
		switch p.Kind {
		case "transfer":
			want = transferred[p.wallet]
		case "settlement":
			w.count("books: settlement")
			books.hasOwed = true
			if len(p.entries) > 1 || p.change.totals() != (amount{}) {
				w.fail("a settlement changes the total of %s by %v", p.wallet, p.change)
			}
		case "expiry":
			w.expire(books, p)
		case "refill":
			w.takeRefill(books, p)
		case "spend", "charge", "grant", "adjustment", "reversal":
			if o := w.released(r, p); o != nil {
				want = w.release(o, p)
			} else if len(transferred) > 0 {
				want = w.crossing(p)
			} else if r.settlement != nil {
				want = p.settles
				w.giveBack(r.settlement, p)
			} else {
				want = w.land(r, c, p)
			}
		default:
			want = w.follow(p)
		}
		if p.change != want {
			w.fail("promise 5: a %s entry of %s is for %v, and should be for %v", p.Kind, p.wallet, p.change, want)
		}
		books.balance = books.balance.plus(want)
		books.hasOwed = books.hasOwed || amount{}.exceeds(books.balance.totals())
		if (p.Kind == "refund" || p.Kind == "reversal") && len(books.lots) > 0 { // expiring coins pay for lasting ones without a settlement
			books.hasOwed = books.hasOwed || slices.ContainsFunc(want[:], func(c coins) bool { return c.Free < 0 })
		}
		if changesLives && !books.timer.at.IsZero() {
			w.wind(&books.timer, books.balance[life].total())
		}
	}
}

// notePayment puts a payment's entries in the journal. A refund's reversal strikes the refund out.
func (w *wallet) notePayment(p posting) {
	refunds := w.refunds[p.ReceiptID]
	switch {
	case p.Kind == "purchase":
		w.note(p.At, p.change)
	case p.Kind == "refund":
		w.refunds[p.ReceiptID] = append(refunds, w.note(p.At, p.change))
	case len(refunds) == 1 && refunds[0].change == p.change.negated():
		w.strikeOut(refunds[0], p.At, p.change, nil)
		delete(w.refunds, p.ReceiptID)
	default:
		w.unsure, w.refunds[p.ReceiptID] = true, append(refunds, nil, nil)
	}
}

// follow takes in the entries for a payment. Their amounts are judged with the record.
func (w *world) follow(p posting) balances {
	pay := w.payments[p.ReceiptID]
	w.wallet(p.wallet).notePayment(p)
	if pay != nil && pay.formerOwner == p.wallet && p.change == pay.formerNet.negated() {
		pay.formerNet = balances{}
		return p.change
	}
	if pay == nil || !pay.credited || pay.owner != p.wallet || p.Kind == "purchase" && pay.first != (amount{}) {
		w.fail("promise 1: no payment accounts for entry %d of %s", p.Seq, p.wallet)
		return balances{}
	}
	if pay.net = pay.net.plus(p.change); p.Kind == "purchase" {
		if pay.first = p.change.totals(); !p.At.Before(w.calendar.candyEnds) {
			pay.first[candy] = 0 // it expires in the same commit, so no answer shows it
		}
		w.countIf(len(p.entries) > 1, "books: credit in several currencies")
	} else {
		w.count("books: " + p.Kind)
	}
	return p.change
}
