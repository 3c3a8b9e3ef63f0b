package catalog

import (
	"math"
	"math/big"
	"slices"
)

// Exactly one of two things is true of a set of exchanges (Farkas's lemma). Either some
// mix of them gains, or each currency can be given a positive value so that no
// exchange gives more value than it costs. This file finds the mix or the values.
//
// It runs the revised simplex method on this linear program, which has a row for each
// currency: buy any amount of each exchange, so that the balances stay at or above zero
// and are worth the most at some guessed values. The values that we want are its dual solution,
// and a mix that gains is a direction in which it is unbounded. Any positive guess gives
// the same answer, and all of the arithmetic that decides is in whole numbers.

// mix is how many times to buy each of some exchanges.
type mix []part

type part struct {
	*exchange
	count *big.Int
}

// valuation is a basis of the linear program. Its rows never change, so copies share them.
type valuation struct {
	inverse     []row       // of the basis
	bought      []*exchange // what each of those rows stands for; nil for a balance
	values      row         // of the currencies
	least       []big.Int   // the guess, below which no value may fall
	determinant *big.Int
}

// row is a fraction for each currency. The denominator is positive: it is the
// basis's determinant at the time when the row last changed.
type row struct {
	numerators  []big.Int
	denominator *big.Int
}

// newValuation buys nothing, and guesses values that suit the exchanges.
func newValuation(currencies int, exchanges []*exchange) valuation {
	one := big.NewInt(1)
	v := valuation{bought: make([]*exchange, currencies), least: make([]big.Int, currencies), determinant: one}
	guess := guessValues(currencies, exchanges)
	scale := (1 << 40) / slices.Min(guess)
	for i := range currencies {
		v.inverse = append(v.inverse, row{make([]big.Int, currencies), one})
		v.inverse[i].numerators[i].SetInt64(1)
		big.NewFloat(guess[i] * scale).Int(&v.least[i])
	}
	v.values = row{v.least, one}
	return v
}

// guessValues moves the values against each exchange that profits, in ever smaller
// steps. That is cheap, and saves most of the exact steps, which are slow with many currencies.
func guessValues(currencies int, exchanges []*exchange) []float64 {
	values := slices.Repeat([]float64{1}, currencies)
	for pass, moved := 0.0, true; moved && pass < 100; pass++ {
		moved = false
		overshoot := 1 + 0.1*math.Pow(0.9, pass)
		for _, e := range exchanges {
			var gives, costs float64
			for _, n := range e.net {
				worth := float64(n.amount) * values[n.currency]
				gives, costs = gives+max(worth, 0), costs-min(worth, 0)
			}
			if gives <= costs || costs == 0 {
				continue
			}
			step := math.Sqrt(gives/costs) * overshoot
			for _, n := range e.net {
				values[n.currency] = min(max(values[n.currency]*math.Pow(step, math.Copysign(1, float64(-n.amount))), 1e-100), 1e100)
			}
			moved = true
		}
	}
	return values
}

// fit returns a valuation under which none of the exchanges gives more than it
// costs, or else a mix of them that gains. v already fits the first so many.
func (v valuation) fit(exchanges []*exchange, fitted int) (valuation, mix) {
	// Searching a block takes about as long as a pivot, so neither dominates.
	block := 100 + 20*len(v.inverse)*len(v.inverse)
	for next, unchecked := fitted, len(exchanges)-fitted; unchecked > 0; {
		next %= len(exchanges)
		end := min(next+block, next+unchecked, len(exchanges))
		best := v.mostProfitable(exchanges[next:end])
		if best == nil {
			next, unchecked = end, unchecked-(end-next)
			continue
		}
		found := v.enter(best, best.net)
		for i := v.undervalued(); found == nil && i >= 0; i = v.undervalued() {
			found = v.enter(nil, []netAmount{{i, -1}})
		}
		if found != nil {
			return v, found
		}
		unchecked = len(exchanges)
	}
	return v, nil
}

// undervalued returns a currency whose value has fallen below the guess, or -1.
func (v valuation) undervalued() int {
	var least big.Int
	for i := range v.least {
		if v.values.numerators[i].Cmp(least.Mul(&v.least[i], v.values.denominator)) < 0 {
			return i
		}
	}
	return -1
}

// mostProfitable returns an exchange that gives more value than it costs, or nil if none does.
// Floating point only ranks them, and passes over those that lose far more than it can be wrong by.
func (v valuation) mostProfitable(exchanges []*exchange) (best *exchange) {
	const (
		clearLoss  = -1e-9  // rounding moves a margin by less than 1e-13
		leastExact = 1e-200 // below this, underflow could move it by more
	)
	bits := 0
	for i := range v.values.numerators {
		bits = max(bits, v.values.numerators[i].BitLen())
	}
	var rounded [MaxCurrencies + 1]float64
	var f big.Float
	for i := range v.values.numerators {
		rounded[i], _ = f.SetMantExp(f.SetPrec(53).SetInt(&v.values.numerators[i]), 900-bits).Float64()
	}
	bestMargin := clearLoss
	var exact, scratch big.Int
	for _, e := range exchanges {
		var profit, turnover, margin float64
		for _, n := range e.net {
			worth := float64(n.amount) * rounded[n.currency]
			profit, turnover = profit+worth, turnover+math.Abs(worth)
		}
		if turnover > leastExact {
			margin = profit / turnover
		}
		if margin > bestMargin && v.values.times(e.net, &exact, &scratch).Sign() > 0 {
			best, bestMargin = e, margin
		}
	}
	return best
}

// enter brings an exchange into the basis, or with nil a balance. If nothing limits
// how much of it can be bought, it returns the mix that gains.
func (v *valuation) enter(e *exchange, net []netAmount) mix {
	var scratch big.Int
	effects, leaving := make([]big.Int, len(v.inverse)), -1 // of one purchase, on what each row stands for
	for i, r := range v.inverse {
		if r.times(net, &effects[i], &scratch).Sign() < 0 && (leaving < 0 || runsOutFirst(r, &effects[i], v.inverse[leaving], &effects[leaving])) {
			leaving = i
		}
	}
	if leaving < 0 {
		return v.unbounded(e, effects)
	}
	profit := v.values.times(net, new(big.Int), &scratch)
	if e == nil { // a balance counts at its guessed value
		profit.Add(profit, scratch.Mul(&v.least[net[0].currency], v.values.denominator))
	}

	// Scaled to the present determinant, the pivot is the next one, and each division is exact (Bareiss).
	old := v.inverse[leaving]
	pivot := row{make([]big.Int, len(effects)), new(big.Int)}
	for j := range old.numerators {
		pivot.numerators[j].Quo(scratch.Mul(&old.numerators[j], v.determinant), old.denominator)
	}
	pivot.denominator.Neg(pivot.times(net, pivot.denominator, &scratch))

	v.inverse, v.bought = slices.Clone(v.inverse), slices.Clone(v.bought)
	for i, r := range v.inverse {
		if i != leaving && effects[i].Sign() != 0 {
			v.inverse[i] = r.plus(pivot, &effects[i])
		}
	}
	v.inverse[leaving], v.bought[leaving], v.values, v.determinant = pivot, e, v.values.plus(pivot, profit), pivot.denominator
	return nil
}

// runsOutFirst is the ratio test between two rows whose effects are negative. The player
// starts with one of each currency, so a row's sum is what is left of it. Comparing the
// whole rows after that leaves no ties, so the method can't go round in circles.
func runsOutFirst(a row, effectOnA *big.Int, b row, effectOnB *big.Int) bool {
	var left, right big.Int
	for j := range a.numerators {
		left.Add(&left, &a.numerators[j])
		right.Add(&right, &b.numerators[j])
	}
	if order := left.Mul(&left, effectOnB).Cmp(right.Mul(&right, effectOnA)); order != 0 {
		return order > 0
	}
	for j := range a.numerators {
		if order := left.Mul(&a.numerators[j], effectOnB).Cmp(right.Mul(&b.numerators[j], effectOnA)); order != 0 {
			return order > 0
		}
	}
	return false
}

// unbounded returns the mix that goes with buying e, in the smallest whole numbers.
func (v valuation) unbounded(e *exchange, effects []big.Int) (m mix) {
	if e != nil {
		m = mix{{e, new(big.Int).Set(v.determinant)}}
	}
	for i, bought := range v.bought {
		if bought != nil && effects[i].Sign() > 0 {
			count := new(big.Int).Mul(&effects[i], v.determinant)
			m = append(m, part{bought, count.Quo(count, v.inverse[i].denominator)})
		}
	}
	var divisor big.Int
	for _, p := range m {
		divisor.GCD(nil, nil, &divisor, p.count)
	}
	for _, p := range m {
		p.count.Quo(p.count, &divisor)
	}
	return m
}

// times sets sum to the numerator of the row's product with some amounts, and returns it.
func (r row) times(net []netAmount, sum, scratch *big.Int) *big.Int {
	sum.SetInt64(0)
	for _, n := range net {
		sum.Add(sum, scratch.Mul(scratch.SetInt64(n.amount), &r.numerators[n.currency]))
	}
	return sum
}

// plus returns r + pivot * factor / r.denominator, over the pivot's denominator.
func (r row) plus(pivot row, factor *big.Int) row {
	sum := row{make([]big.Int, len(r.numerators)), pivot.denominator}
	var own, added big.Int
	for j := range r.numerators {
		own.Mul(&r.numerators[j], pivot.denominator)
		sum.numerators[j].Quo(own.Add(&own, added.Mul(&pivot.numerators[j], factor)), r.denominator)
	}
	return sum
}
