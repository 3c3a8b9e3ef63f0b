package api

import (
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
)

// maxInt is the largest integer that JavaScript holds exactly.
const maxInt = wallet.MaxAmount

// Int is a whole number in a request. The client SDKs send one as 2, as 2.0, or
// in an Int64Value or UInt64Value wrapper. It is answered as a plain number.
type Int int64

// UnmarshalJSON refuses fractions and anything beyond ±(2^53-1).
func (n *Int) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == "null" {
		return nil
	}
	if strings.HasPrefix(text, "{") {
		text = unwrap(data)
	}
	value, ok := wholeNumber(text)
	if !ok {
		// The decoder adds the field's name to this type of error alone.
		return &json.UnmarshalTypeError{Value: "value", Type: reflect.TypeFor[Int]()}
	}
	*n = Int(value)
	return nil
}

// unwrap returns the number in a wrapper, or "" if data is no wrapper.
func unwrap(data []byte) string {
	var fields map[string]json.RawMessage
	var kind string
	var value json.Number
	if json.Unmarshal(data, &fields) != nil || len(fields) != 2 ||
		json.Unmarshal(fields["@type"], &kind) != nil || json.Unmarshal(fields["value"], &value) != nil {
		return ""
	}
	const prefix = "type.googleapis.com/google.protobuf."
	if kind == prefix+"Int64Value" || kind == prefix+"UInt64Value" && !strings.HasPrefix(value.String(), "-") {
		return value.String()
	}
	return ""
}

func wholeNumber(text string) (int64, bool) {
	if value, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value, -maxInt <= value && value <= maxInt
	}
	// A float can round a fraction away, so it only bounds the exponent, which
	// keeps the exact check cheap.
	rough, err := strconv.ParseFloat(text, 64)
	if err != nil || len(text) > 64 || math.Abs(rough) > maxInt {
		return 0, false
	}
	if rough == 0 {
		digits, _, _ := strings.Cut(strings.ToLower(text), "e")
		return 0, strings.Trim(digits, "-0.") == ""
	}
	exact, ok := new(big.Rat).SetString(text)
	return int64(rough), ok && exact.IsInt()
}
