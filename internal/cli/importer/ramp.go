package importer

import (
	"context"

	"golang.org/x/time/rate"
)

// FirstWritesPerSecond is the rate at which Google says to start writing to a new collection.
const FirstWritesPerSecond = 500

// ramp follows Google's advice to raise the rate by half every five minutes,
// which gives Firestore time to split its data. Only time spent writing counts.
type ramp struct {
	limiter *rate.Limiter
	written float64 // at the present rate
}

func newRamp(writesPerSecond int) *ramp {
	return &ramp{limiter: rate.NewLimiter(rate.Limit(writesPerSecond), documentsEach)}
}

// wait takes as long as so many writes may take.
func (r *ramp) wait(ctx context.Context, writes int) error {
	const stepSeconds = 5 * 60
	for ; writes > 0; writes -= documentsEach {
		n := min(writes, documentsEach)
		if err := r.limiter.WaitN(ctx, n); err != nil {
			return err
		}
		if r.written += float64(n); r.written >= stepSeconds*float64(r.limiter.Limit()) {
			r.limiter.SetLimit(1.5 * r.limiter.Limit())
			r.written = 0
		}
	}
	return ctx.Err()
}
