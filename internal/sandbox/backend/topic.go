package backend

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/coinledger/coinledger/shared/ledger/outbox"
)

// Topic is a topic that remembers its events. The zero value is ready for use.
type Topic struct {
	Next outbox.Topic // if set, it gets each message first

	mu     sync.Mutex
	events []json.RawMessage
	seen   map[string]bool
}

// Publish implements outbox.Topic.
func (t *Topic) Publish(ctx context.Context, messages []outbox.Message) error {
	if t.Next != nil {
		if err := t.Next.Publish(ctx, messages); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.seen == nil {
		t.seen = map[string]bool{}
	}
	for _, m := range messages {
		if id := m.Attributes["ce-id"]; !t.seen[id] {
			t.seen[id], t.events = true, append(t.events, m.Data)
		}
	}
	return nil
}

// Events returns what has been published, in that order and without repeats.
func (t *Topic) Events() []json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.events)
}
