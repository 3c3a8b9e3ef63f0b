package reconcilestores

import (
	"context"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// newPacer spaces calls evenly at half of each quota, in the order that they
// arrive. The other half is left for live purchases.
func newPacer(now func() time.Time, sleep func(context.Context, time.Duration)) func(context.Context, purchase.Quota) {
	var mu sync.Mutex
	next := map[purchase.Quota]time.Time{}
	return func(ctx context.Context, q purchase.Quota) {
		mu.Lock()
		arrival := now()
		wait := max(next[q].Sub(arrival), 0)
		next[q] = arrival.Add(wait + 2*time.Minute/time.Duration(q.PerMinute))
		mu.Unlock()
		if wait > 0 && sleep != nil {
			sleep(ctx, wait)
		}
	}
}
