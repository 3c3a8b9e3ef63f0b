package callable_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

func TestLimiterAllowsABurstAndNamesTheWait(t *testing.T) {
	for _, perMinute := range []int{1, 7, 300} {
		now := time.Unix(1e9, 0)
		limiter := callable.NewLimiter(perMinute, func() time.Time { return now })
		var allowed atomic.Int64
		var group sync.WaitGroup
		for range 2 * perMinute {
			group.Go(func() {
				if limiter.Take("a") == nil {
					allowed.Add(1)
				}
			})
		}
		group.Wait()
		if allowed.Load() != int64(perMinute) || limiter.Take("b") != nil {
			t.Fatalf("%d a minute: %d came at once, or another uid was refused", perMinute, allowed.Load())
		}
		for range 5 {
			refusal := fault.From(limiter.Take("a"))
			if refusal == nil || refusal.Reason != fault.RateLimited {
				t.Fatalf("%d a minute: got %v", perMinute, refusal)
			}
			now = now.Add(refusal.RetryAfter - 2*time.Millisecond)
			early := limiter.Take("a")
			now = now.Add(2 * time.Millisecond)
			if onTime := limiter.Take("a"); early == nil || onTime != nil {
				t.Errorf("%d a minute: %v before the wait ends, %v after", perMinute, early, onTime)
			}
		}
	}
}

func TestLimiterForgetsOnlyIdleUIDs(t *testing.T) {
	limiter := callable.NewLimiter(1, func() time.Time { return time.Unix(1e9, 0) })
	_, _ = limiter.Take("idle"), limiter.Take("busy")
	for i := range 10_000 {
		if limiter.Take(fmt.Sprint(i)) != nil || limiter.Take("busy") == nil {
			t.Fatalf("wrong verdict after %d other uids", i)
		}
	}
	if err := limiter.Take("idle"); err != nil {
		t.Errorf("still remembered: %v", err)
	}
}
