// Package publishevent is the publishEvent function. Eventarc calls it for each
// new event in Firestore, until it succeeds, and it publishes that event to
// Pub/Sub. IAM alone guards it.
package publishevent

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

type result struct {
	Published bool `json:"published"` // false if it had been already
}

// New returns the handler.
func New(env *boot.Env, topic outbox.Topic) http.Handler {
	return endpoint.Post(env, "publishEvent", func(ctx context.Context, r *http.Request) (any, error) {
		id, named := strings.CutPrefix(r.Header.Get("Ce-Subject"), "documents/"+event.Collection+"/")
		if !named || !doc.ValidID(id) {
			return nil, fault.New(fault.InvalidRequest, "the header Ce-Subject must name a document in %s", event.Collection)
		}
		report, err := outbox.Outbox{Env: env, Topic: topic}.Publish(ctx, doc.PathOf(event.Collection, id))
		logs.Add(ctx, slog.String("eventId", id), slog.Int64("oldestEventSeconds", int64(report.Waited.Seconds())))
		return result{report.Published > 0}, err
	})
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	env := boot.Must(configJSON)
	return New(env, outbox.MustOpen(env)).ServeHTTP
}
