// Package playnotification is the playNotification function: Google Play's
// real-time developer notifications, from Pub/Sub. They are unsigned, so the
// topic's IAM is their authentication.
package playnotification

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/jsonlimit"
	"github.com/coinledger/coinledger/shared/purchases/service"
	"github.com/coinledger/coinledger/shared/purchases/stores"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// New returns the handler. A 2xx acknowledges the message, and any other
// status has Pub/Sub deliver it again.
func New(s *service.Service) http.Handler {
	return endpoint.Post(s.Env, "playNotification", func(ctx context.Context, r *http.Request) (any, error) {
		message, err := readMessage(r)
		if err != nil {
			return nil, service.DropIfTerminal(ctx, err)
		}
		client, err := service.Client[store.NoticeReader](s, play.Name, "notifications")
		if err != nil {
			return nil, service.DropIfTerminal(ctx, err)
		}
		notice, err := client.ReadNotice(message)
		if err != nil {
			return nil, service.DropIfTerminal(ctx, err)
		}
		return nil, s.Notify(ctx, notice)
	})
}

// push is Pub/Sub's envelope.
type push struct {
	Message struct {
		Data []byte `json:"data"`
	} `json:"message"`
}

// readMessage returns the data of a Pub/Sub message. In a push request, and in
// Eventarc's binary-mode CloudEvent, the envelope is the whole body. A
// structured CloudEvent holds it in data or in data_base64.
func readMessage(r *http.Request) ([]byte, error) {
	var body struct {
		push
		Data    *push  `json:"data"`
		Encoded []byte `json:"data_base64"`
	}
	switch err := endpoint.ReadJSON(r, &body); {
	case err != nil:
		return nil, err
	case body.Data != nil:
		return body.Data.Message.Data, nil
	case body.Encoded != nil:
		if err := jsonlimit.Check("data_base64", body.Encoded); err != nil {
			return nil, fault.New(fault.InvalidRequest, "%v", err)
		}
		if json.Unmarshal(body.Encoded, &body.push) != nil { // its error can quote the message
			return nil, fault.New(fault.InvalidRequest, "data_base64 is not a Pub/Sub message")
		}
	}
	return body.Message.Data, nil
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(service.Must(configJSON, stores.WithReceipts)).ServeHTTP
}
