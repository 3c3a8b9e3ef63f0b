package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

func structured(field string, value any) (http.Header, []byte) {
	return http.Header{"Content-Type": {"application/cloudevents+json; charset=utf-8"}}, encode(Fields{
		"specversion": "1.0", "type": "google.cloud.pubsub.topic.v1.messagePublished", "id": "1",
		"source": "//pubsub.googleapis.com/projects/p/topics/t", "datacontenttype": "application/json", field: value,
	})
}

// Each way to deliver Pub/Sub's envelope.
var deliveries = map[string]func(envelope []byte) (http.Header, []byte){
	"push":               func(e []byte) (http.Header, []byte) { return http.Header{"Content-Type": {"application/json"}}, e },
	"binary":             func(e []byte) (http.Header, []byte) { return playsim.Notification{ID: "1"}.EventarcHeader(), e },
	"structured":         func(e []byte) (http.Header, []byte) { return structured("data", json.RawMessage(e)) },
	"structured, base64": func(e []byte) (http.Header, []byte) { return structured("data_base64", e) },
}

func sendToPlayNotification(w *World, header http.Header, body io.Reader) Answer {
	r := httptest.NewRequest(http.MethodPost, "/playNotification", body)
	r.Header = header
	return w.Send(r)
}

func wantOutcome(w *World, what string, a Answer, status int, dropped bool) {
	w.T.Helper()
	if a.HTTP != status || w.LastLog().Bool("dropped") != dropped {
		w.T.Errorf("%s: got HTTP %d and the log line %v; want %d, and dropped %t", what, a.HTTP, w.LastLog(), status, dropped)
	}
}

func TestARefundIsRedeliveredUntilItIsStored(t *testing.T) {
	for name, deliver := range deliveries {
		t.Run(name, func(t *testing.T) {
			w := New(t, memdb.New())
			player := w.Player("a")
			receipt := player.Buy(Play, "coins_100")
			player.Verify(receipt).OK()
			w.Deliver()
			w.Must(w.Play.Refund(receipt.ID, playsim.RefundOptions{Revoke: true}))
			header, body := deliver(w.TakeNotifications()[0].Body)

			cut := io.MultiReader(bytes.NewReader(body[:len(body)/2]), iotest.ErrReader(io.ErrUnexpectedEOF))
			wantOutcome(w, "half of the body", sendToPlayNotification(w, header, cut), http.StatusServiceUnavailable, false)
			failReads(w, fault.New(fault.Busy, "the database is down"))
			wantOutcome(w, "no database", sendToPlayNotification(w, header, bytes.NewReader(body)), http.StatusServiceUnavailable, false)
			player.WantBalance(100, 0)

			mend(w)
			wantOutcome(w, "the refund", sendToPlayNotification(w, header, bytes.NewReader(body)), http.StatusOK, false)
			player.WantBalance(0, 0)
		})
	}
}

func TestAnUnusableMessageIsAcknowledged(t *testing.T) {
	w := New(t, memdb.New())
	test := func(extra any) Fields {
		return Fields{"data": encode(Fields{"packageName": App, "testNotification": Fields{}, "extra": extra})}
	}
	for what, c := range map[string]struct {
		envelope any
		dropped  bool
	}{
		"a test":                   {Fields{"message": test(nil)}, false},
		"no message":               {Fields{}, true},
		"a list":                   {[]int{1}, true},
		"data that is not base64":  {Fields{"message": Fields{"data": "?"}}, true},
		"too many bytes":           {Fields{"message": test(strings.Repeat("a", 256<<10))}, true},
		"too many elements inside": {Fields{"message": test(make([]int, 3000))}, true},
		"too many elements beside": {Fields{"message": test(nil), "extra": make([]int, 3000)}, true},
	} {
		for name, deliver := range deliveries {
			header, body := deliver(encode(c.envelope))
			wantOutcome(w, name+": "+what, sendToPlayNotification(w, header, bytes.NewReader(body)), http.StatusOK, c.dropped)
		}
	}
}

func encode(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}
