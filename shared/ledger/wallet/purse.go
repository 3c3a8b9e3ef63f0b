package wallet

import (
	"maps"
	"slices"
	"time"
)

// A part names coins that are alike: "paid", "free" for the free coins that
// last, or the time at which free coins expire. Sorted as text, the parts are in
// the order in which a spend takes them.
const (
	paidPart   = "paid"
	freePart   = "free"
	partLayout = "2006-01-02T15:04:05.000Z"
)

func expiringPart(at time.Time) string { return at.UTC().Format(partLayout) }

// purse is coins of one currency, by part. It has no zeros, and a negative amount is a debt.
type purse map[string]int64

// purseOf splits a balance, or a change to one, given those of its free coins that expire.
func purseOf(currency string, b Balance, expiring []Expiring) purse {
	p := purse{}
	p.add(paidPart, b.Paid)
	p.add(freePart, b.Free)
	for _, e := range expiring {
		if e.Currency == currency {
			p.move(freePart, expiringPart(e.ExpiresAt), e.Amount)
		}
	}
	return p
}

// balance adds the parts up, and is the inverse of purseOf.
func (p purse) balance(currency string) (b Balance, expiring []Expiring) {
	for _, part := range p.parts() {
		if part == paidPart {
			b.Paid = p[part]
			continue
		}
		b.Free += p[part]
		if at, err := time.Parse(partLayout, part); err == nil {
			expiring = append(expiring, Expiring{currency, p[part], at})
		}
	}
	return b, expiring
}

func (p purse) parts() []string { return slices.Sorted(maps.Keys(p)) }

func (p purse) total() (total int64) {
	for _, amount := range p {
		total += amount
	}
	return total
}

func (p purse) add(part string, amount int64) {
	if p[part] += amount; p[part] == 0 {
		delete(p, part)
	}
}

func (p purse) move(from, to string, amount int64) {
	p.add(from, -amount)
	p.add(to, amount)
}

// plus returns a new sum of p and so many times q.
func (p purse) plus(q purse, times int64) purse {
	sum := purse{}
	maps.Copy(sum, p)
	for part, amount := range q {
		sum.add(part, amount*times)
	}
	return sum
}

// coins returns p without its debts.
func (p purse) coins() purse {
	coins := maps.Clone(p)
	maps.DeleteFunc(coins, func(_ string, amount int64) bool { return amount < 0 })
	return coins
}

// debts returns p without its coins.
func (p purse) debts() purse { return p.plus(p.coins(), -1) }

// first returns as many coins as an amount, those that a spend would take.
func (p purse) first(amount int64) purse {
	first := purse{}
	for _, part := range p.parts() {
		taken := min(p[part], amount)
		first.add(part, taken)
		amount -= taken
	}
	return first
}

// settled pays p's debts out of those of its coins that haven't expired at a
// time. A debt in free coins is paid as a spend would be. A debt in paid coins
// takes the free coins that last first, so a refund isn't paid with coins that
// were about to expire anyway.
func (p purse) settled(at time.Time) purse {
	p, now, debtors := p.plus(nil, 1), expiringPart(at), p.debts().parts()
	payers := slices.DeleteFunc(p.coins().parts(), func(part string) bool { return part <= now })
	for _, debtor := range debtors {
		if debtor == paidPart {
			payers = slices.Insert(payers, 0, freePart)
		}
		for _, payer := range payers {
			p.move(payer, debtor, max(min(p[payer], -p[debtor]), 0))
		}
		if debtor != paidPart {
			p.move(freePart, debtor, -p[debtor]) // a debt doesn't expire
		}
	}
	return p
}
