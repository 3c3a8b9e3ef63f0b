// Package playnotification is the playNotification function: Google Play's
// real-time developer notifications, from Pub/Sub. They are unsigned, so the
// topic's IAM is their authentication.
package playnotification

import (
	"context"
	"errors"
	"net/http"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/coinledger/coinledger/shared/boot"
	"github.com/coinledger/coinledger/shared/boot/stores"
	"github.com/coinledger/coinledger/shared/callable"
	"github.com/coinledger/coinledger/shared/fault"
	"github.com/coinledger/coinledger/shared/purchase"
	"github.com/coinledger/coinledger/shared/redeem"
)

const name = "playNotification"

// push is Pub/Sub's envelope, in a CloudEvent and in a push request alike.
type push struct {
	Message struct {
		Data []byte `json:"data"`
	} `json:"message"`
}

// Entry returns the deployed function. An error has the message redelivered.
func Entry(configYAML []byte) func(context.Context, event.Event) error {
	env := boot.Must(configYAML)
	return OnEvent(redeem.New(env, stores.Must(env)))
}

// OnEvent returns the handler for a CloudEvent.
func OnEvent(s *redeem.Service) func(context.Context, event.Event) error {
	return func(ctx context.Context, e event.Event) error {
		err := boot.Logged(ctx, s.Env, name, nil, func(ctx context.Context) error {
			return handle(ctx, s, e.DataAs)
		})
		if err != nil {
			// The framework prints an error raw, and the log has the cause already.
			return errors.New(string(fault.From(err).Reason))
		}
		return nil
	}
}

// New returns the handler for a push request, as the sandbox takes it.
func New(s *redeem.Service) http.Handler {
	return boot.Post(s.Env, name, func(ctx context.Context, r *http.Request) (any, error) {
		return nil, handle(ctx, s, func(into any) error { return callable.ReadJSON(r, into) })
	})
}

func handle(ctx context.Context, s *redeem.Service, decode func(any) error) error {
	var p push
	if decode(&p) != nil { // its error can quote the message
		return redeem.Drop(ctx, fault.New(fault.InvalidRequest, "the event is not a Pub/Sub message"))
	}
	client, err := s.Store(purchase.GooglePlay)
	if err != nil {
		return redeem.Drop(ctx, err)
	}
	notice, err := client.ReadNotice(p.Message.Data)
	if err != nil {
		return redeem.Drop(ctx, err)
	}
	return s.Notify(ctx, notice)
}
