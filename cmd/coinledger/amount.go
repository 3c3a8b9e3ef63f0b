package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/internal/cli/desk"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

// amountFlag reads "100", which means coins, or "coins=100,gold=5", or the API's JSON object.
type amountFlag struct {
	amounts *catalog.Amounts // stays nil unless the flag is given, and has no zeros
	signed  bool
}

func (f amountFlag) Type() string { return "AMOUNT" }

func (f amountFlag) String() string {
	if *f.amounts == nil {
		return ""
	}
	return desk.Describe(*f.amounts)
}

func (f amountFlag) Set(text string) error {
	if *f.amounts != nil {
		return errors.New("give it once, with commas between currencies")
	}
	parsed, err := parseAmounts(text)
	if err != nil {
		return err
	}
	for currency, n := range parsed {
		if mistake := catalog.CheckID(currency); mistake != nil {
			return mistake.In("a currency")
		} else if n < 0 && !f.signed {
			return errors.New("it can't be negative")
		}
	}
	*f.amounts = parsed.NonZero()
	return nil
}

func parseAmounts(text string) (catalog.Amounts, error) {
	// A comma followed by digits alone is refused, so that "1,000" is never read as 1.
	malformed := errors.New("write a whole number of coins, such as 1000, or name each currency, as in coins=1000,gold=50")
	amounts := catalog.Amounts{}
	if strings.HasPrefix(text, "{") {
		if json.Unmarshal([]byte(text), &amounts) != nil {
			return nil, malformed
		}
		return amounts, nil
	}
	if !strings.Contains(text, "=") {
		text = catalog.Coins + "=" + text
	}
	for part := range strings.SplitSeq(text, ",") {
		currency, number, _ := strings.Cut(strings.TrimSpace(part), "=")
		n, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return nil, malformed
		} else if _, repeated := amounts[currency]; repeated {
			return nil, fmt.Errorf("%s is given twice", currency)
		}
		amounts[currency] = n
	}
	return amounts, nil
}
