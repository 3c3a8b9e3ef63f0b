package api

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// Amount is an object by currency, or a bare number, which means coins. It is
// nil if the request leaves it out, and has no zeros.
type Amount catalog.Amounts

// UnmarshalJSON takes each number as an Int.
func (a *Amount) UnmarshalJSON(data []byte) error {
	var coins Int
	var byCurrency map[string]Int
	switch {
	case string(data) == "null":
		return nil
	case coins.UnmarshalJSON(data) == nil:
		byCurrency = map[string]Int{catalog.Coins: coins}
	case json.Unmarshal(data, &byCurrency) != nil:
		return &json.UnmarshalTypeError{Value: "value", Type: reflect.TypeFor[Amount]()}
	}
	*a = Amount{}
	for currency, n := range byCurrency {
		if n != 0 {
			(*a)[currency] = int64(n)
		}
	}
	return nil
}

// Expected describes the type to a caller who sent something else.
func (Amount) Expected() string {
	return "a whole number within ±(2^53-1), or an object of those by currency"
}

// RefuseNegative names the field if any currency is below zero.
func (a Amount) RefuseNegative(field string) error {
	for _, n := range a {
		if n < 0 {
			return fault.New(fault.InvalidRequest, "%s can't be negative", field)
		}
	}
	return nil
}

// Time is an instant in RFC 3339, with its zone.
type Time struct{ time.Time }

// Expected describes the type to a caller who sent something else.
func (Time) Expected() string { return "a time with its zone, such as 2027-01-31T15:00:00Z" }

// UnmarshalJSON keeps milliseconds, as the database's clock does.
func (t *Time) UnmarshalJSON(data []byte) error {
	if t.Time.UnmarshalJSON(data) != nil || string(data) != "null" && (t.UTC().Year() < 1970 || t.UTC().Year() > 9999) {
		return &json.UnmarshalTypeError{Value: "value", Type: reflect.TypeFor[Time]()}
	}
	t.Time = t.UTC().Truncate(time.Millisecond)
	return nil
}
