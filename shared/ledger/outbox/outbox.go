// Package outbox publishes the events that wait in the database.
//
// An event is removed only after Pub/Sub has accepted it. Whoever dies between
// the two steps leaves it to be published again, with the same id.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// PageSize is how many events go in one request. Pub/Sub takes 1,000 and 10 MB.
const PageSize = 100

// Message is a CloudEvent in Pub/Sub's binary mode: the data is the event alone.
type Message struct {
	Data       []byte
	Attributes map[string]string
}

// Topic is where events go.
type Topic interface {
	// Publish returns nil only if every message was accepted.
	Publish(context.Context, []Message) error
}

// Outbox joins a database's events to a topic.
type Outbox struct {
	Env   *boot.Env
	Topic Topic
}

// Report says what was done.
type Report struct {
	Published int
	Waited    time.Duration // the longest, among the events that were seen
}

// Publish publishes those of some events that still wait. It reads them itself,
// so no caller can have it publish what was never committed.
func (o Outbox) Publish(ctx context.Context, paths ...doc.Path) (r Report, err error) {
	found, err := o.Env.DB.Get(ctx, paths)
	if err != nil {
		return r, err
	}
	damage, err := o.publish(ctx, slices.DeleteFunc(found, func(s doc.Snapshot) bool { return !s.Exists() }), &r)
	return r, cmp.Or(err, damage)
}

// Sweep publishes every event that waits. It stops at Pub/Sub's first failure,
// but a damaged document holds no other up.
func (o Outbox) Sweep(ctx context.Context) (r Report, damage error) {
	all := doc.All(event.Collection)
	all.Limit = PageSize
	for page, err := range db.Pages(ctx, o.Env.DB, all) {
		if err != nil {
			return r, err
		}
		oldestFirst := slices.SortedFunc(slices.Values(page), func(a, b doc.Snapshot) int { return a.UpdateTime.Compare(b.UpdateTime) })
		damaged, err := o.publish(ctx, oldestFirst, &r)
		if err != nil {
			return r, err
		}
		damage = cmp.Or(damage, damaged)
	}
	return r, damage
}

func (o Outbox) publish(ctx context.Context, found []doc.Snapshot, r *Report) (damage, err error) {
	var messages []Message
	var removals []doc.Write
	for _, s := range found {
		var e event.Waiting
		if err := s.Decode(&e); err != nil || e.JSON == "" {
			damage = fmt.Errorf("%s is not an event as coinledger writes them; delete it", s.Path)
			continue
		}
		r.Waited = max(r.Waited, o.Env.Now().Sub(e.At))
		messages, removals = append(messages, o.message(s.Path.ID(), e)), append(removals, doc.Write{Path: s.Path, UpdateTime: s.UpdateTime})
	}
	if len(messages) == 0 {
		return damage, nil
	}
	if err := o.Topic.Publish(ctx, messages); err != nil {
		return damage, err
	}
	r.Published += len(messages)
	return damage, o.remove(ctx, removals)
}

func (o Outbox) message(id string, e event.Waiting) Message {
	return Message{[]byte(e.JSON), map[string]string{
		"ce-specversion": "1.0",
		"ce-id":          id,
		"ce-type":        "coinledger." + e.Type,
		"ce-source":      "//firestore.googleapis.com/projects/" + o.Env.Config.Project + "/databases/" + o.Env.Config.Database,
		"ce-time":        e.At.Format(time.RFC3339Nano),
		"content-type":   "application/json",
	}}
}

// remove reads the events again only if another publisher has removed one of them first.
func (o Outbox) remove(ctx context.Context, removals []doc.Write) error {
	if err := o.Env.DB.Commit(ctx, removals); !errors.Is(err, db.ErrConflict) {
		return err
	}
	_, err := db.Run(ctx, o.Env.Loop, string(removals[0].Path), func(tx *doc.Tx) (any, error) {
		for _, removal := range removals {
			*doc.Open[event.Waiting](tx, removal.Path) = event.Waiting{}
		}
		return nil, nil
	})
	return err
}
