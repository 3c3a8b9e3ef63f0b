package configfile_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
)

// A deployed function gets its configuration as JSON. A price of 0 in a sale must not turn into no change.
func TestAConfigurationSurvivesEmbedding(t *testing.T) {
	const everything = minimal + apple + `ABCDEFGHIJ}
googlePlay: {packageNames: [a.b]}
creditFrom: 2026-01-01T09:00:00+09:00
unbound: codes-only
appCheck: enforce
testPurchases: {perProduct: 0, unlimited: [ann], only: true}
timeZone: Asia/Seoul
currencies: {gold: {}, candy: {endsAt: 2027-01-15T09:00:00+09:00}}
products: {pass: {kind: subscription, paid: 300, bonus: 5, trial: 1, plans: {yearly: {bonus: 0}}}}
items:
  pack: {price: 50, gives: {gold: 9}, repeatable: true, paidOnly: true, serverOnly: true, limit: {count: 3, per: day}}
  gift: {price: 0}
sales: [{from: 2027-01-09T00:00:00Z, until: 2027-01-11T00:00:00Z, items: {pack: {price: 0}}}]
`
	for _, text := range []string{minimal, string(coinledger.ExampleConfig), everything} {
		want, got := parse(t, text), new(config.Config)
		embedded, err := json.Marshal(want)
		if err == nil {
			err = json.Unmarshal(embedded, got)
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(catalog.Catalog{})); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}
