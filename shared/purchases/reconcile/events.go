package reconcile

import (
	"context"

	"github.com/coinledger/coinledger/shared/ledger/outbox"
)

// publishEvents publishes the events that their trigger missed. A few may be on
// their way through publishEvent, and are then delivered twice.
func (p *pass) publishEvents(ctx context.Context) {
	if !p.env.Config.HasEvents() {
		return
	}
	p.step(ctx, "events", func(s *step) error {
		swept, err := outbox.Outbox{Env: p.env, Topic: p.Events}.Sweep(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.Done[s.name], p.OldestEventSeconds = swept.Published, int64(swept.Waited.Seconds())
		return err
	})
}
