package callable

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/coinledger/coinledger/shared/platform/fault"
)

const maxLimitedUIDs = 10_000

// Limiter is a rate limit per uid or other key, in this instance's memory. It
// forgets the keys that it has gone longest without seeing.
type Limiter struct {
	perMinute int
	now       func() time.Time

	mu      sync.Mutex
	buckets *simplelru.LRU[string, *rate.Limiter]
}

// NewLimiter allows each uid perMinute calls a minute, which may all come at
// once. perMinute must be positive.
func NewLimiter(perMinute int, now func() time.Time) *Limiter {
	buckets, _ := simplelru.NewLRU[string, *rate.Limiter](maxLimitedUIDs, nil) // fails only for a size below 1
	return &Limiter{perMinute: perMinute, now: now, buckets: buckets}
}

// Take counts one call, or refuses it as rate_limited with the time to wait.
// A refused call isn't counted.
func (l *Limiter) Take(uid string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, ok := l.buckets.Get(uid)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
		l.buckets.Add(uid, bucket)
	}
	now := l.now()
	if bucket.AllowN(now, 1) {
		return nil
	}
	waitMs := math.Ceil((1 - bucket.TokensAt(now)) * 60_000 / float64(l.perMinute))
	return fault.New(fault.RateLimited, "more than %d calls a minute; wait and try again", l.perMinute).
		After(time.Duration(waitMs) * time.Millisecond)
}
