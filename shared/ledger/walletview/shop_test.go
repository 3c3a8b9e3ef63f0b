package walletview

import (
	"fmt"
	"runtime/metrics"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

func TestManyRequestsForALargeShopTakeTheMemoryOfFew(t *testing.T) {
	c := &catalog.Catalog{EncodedItems: map[string]string{}}
	for i := range 20_000 {
		c.EncodedItems[fmt.Sprint("episode_", i)] = `{"price":{"gold":5}}`
	}
	live := make([]uint64, 16)
	var requests sync.WaitGroup
	for i := range live {
		requests.Go(func() {
			Account{catalog: c}.shop(nil, nil, time.Now())
			sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
			metrics.Read(sample)
			live[i] = sample[0].Value.Uint64() >> 20
		})
	}
	requests.Wait()
	t.Log("MiB in use:", live)
	if peak := slices.Max(live); peak > 40 {
		t.Errorf("%d MiB were in use", peak)
	}
}
