package walletview

import (
	"fmt"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

func TestALargeShopIsListedOnce(t *testing.T) {
	c := &catalog.Catalog{EncodedItems: map[string]string{}}
	for i := range 20_000 {
		c.EncodedItems[fmt.Sprint("episode_", i)] = `{"price":{"gold":5}}`
	}
	var lists PriceLists
	allocations := testing.AllocsPerRun(5, func() {
		if _, err := (Account{catalog: c, now: time.Now()}).readShop(t.Context(), nil, &lists, Request{}); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 50 {
		t.Errorf("a later request made %v allocations", allocations)
	}
}
