package books

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/text/currency"
)

// Sums adds up integers by name. The coins of all players can pass 64 bits.
type Sums map[string]*big.Int

func (s Sums) add(name string, n *big.Int) {
	if s[name] == nil {
		s[name] = new(big.Int)
	}
	s[name].Add(s[name], n)
}

func (s Sums) addInt(name string, n int64) { s.add(name, big.NewInt(n)) }

func (s Sums) addAll(other Sums) {
	for name, n := range other {
		s.add(name, n)
	}
}

// Get returns a sum, which is zero if nothing was added.
func (s Sums) Get(name string) *big.Int {
	if s[name] == nil {
		return new(big.Int)
	}
	return s[name]
}

// Value is real money: millionths of a unit, by ISO 4217 currency.
type Value map[string]*big.Int

func newValues(names []string) map[string]Value {
	values := map[string]Value{}
	for _, name := range names {
		values[name] = Value{}
	}
	return values
}

func (v Value) add(other Value) { Sums(v).addAll(Sums(other)) }

func (v Value) minus(other Value) Value {
	difference := Value{}
	difference.add(v)
	for code, micros := range other {
		Sums(difference).add(code, new(big.Int).Neg(micros))
	}
	maps.DeleteFunc(difference, func(_ string, micros *big.Int) bool { return micros.Sign() == 0 })
	return difference
}

// MarshalJSON writes each amount as an exact decimal string.
func (v Value) MarshalJSON() ([]byte, error) {
	amounts := map[string]string{}
	for code, micros := range v {
		amounts[code] = Decimal(micros, code)
	}
	return json.Marshal(amounts)
}

// String rounds for a reader.
func (v Value) String() string {
	var amounts []string
	for _, code := range keys(v) {
		amounts = append(amounts, rounded(v[code], code)+" "+code)
	}
	return strings.Join(amounts, ", ")
}

// Decimal writes an amount exactly, with at least its currency's usual places.
func Decimal(micros *big.Int, code string) string {
	exact := units(micros)
	needed, _ := exact.FloatPrec()
	return exact.FloatString(max(needed, places(code)))
}

func rounded(micros *big.Int, code string) string { return units(micros).FloatString(places(code)) }

func units(micros *big.Int) *big.Rat { return new(big.Rat).SetFrac(micros, big.NewInt(1_000_000)) }

func places(code string) int {
	unit, _ := currency.ParseISO(code) // an unknown code gets two places
	scale, _ := currency.Standard.Rounding(unit)
	return scale
}

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
