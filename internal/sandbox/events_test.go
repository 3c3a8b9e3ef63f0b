package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/coinledger/coinledger/shared/ledger/config"
)

func (r rig) grant(uid string) {
	r.t.Helper()
	equal(r.t, "grantCoins", r.call("grantCoins", "", map[string]any{"uid": uid, "idempotencyKey": "gift", "amount": 5, "reason": "test"}), "ok")
}

// players lists the uid of each event that the sandbox shows.
func (r rig) players(query string) string {
	r.t.Helper()
	var result struct{ Events []struct{ UID string } }
	if err := json.Unmarshal([]byte(r.raw("GET /sandbox/events"+query, "").body), &result); err != nil {
		r.t.Fatal(err)
	}
	return fmt.Sprint(result.Events)
}

func TestEventsAreListedOldestFirst(t *testing.T) {
	off := start(t, example(t))
	off.grant("a")
	equal(t, "with events off", off.raw("GET /sandbox/events", "").body, `{"enabled":false,"events":[]}`+"\n")

	o := example(t)
	o.Config.Events = &config.Events{}
	r := start(t, o)
	r.grant("c")
	r.players("")
	equal(t, "RPCs", r.Stats().Database.RPCs, off.Stats().Database.RPCs)
	equal(t, "writes", r.Stats().Database.Writes, off.Stats().Database.Writes+1)
	for _, uid := range []string{"a", "c", "d", "b"} {
		r.grant(uid)
	}
	equal(t, "all", r.players(""), "[{c} {a} {d} {b}]")
	equal(t, "the last two", r.players("?last=2"), "[{d} {b}]")
	equal(t, "a bad count", r.raw("GET /sandbox/events?last=-1", "").status, http.StatusBadRequest)
}

func TestEventsGoToThePubSubEmulator(t *testing.T) {
	server := pstest.NewServerWithAddress("127.0.0.1:0")
	t.Cleanup(func() { _ = server.Close() })
	t.Setenv("PUBSUB_EMULATOR_HOST", server.Addr)
	t.Setenv("FIRESTORE_EMULATOR_HOST", "")
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", "")
	o := example(t)
	o.Config.Events = &config.Events{}
	for range 2 { // the second start finds the topic there
		release, err := o.UseEmulators(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = release() })
	}
	r := start(t, o)
	r.grant("a")
	equal(t, "shown", r.players(""), "[{a}]")
	equal(t, "published", len(server.Messages()), 1)
	equal(t, "topic", server.Messages()[0].Topic, "projects/"+o.Config.Project+"/topics/coinledger-events")

	// A failure fails no operation, and is tried again.
	server.SetAutoPublishResponse(false)
	server.AddPublishResponse(nil, status.Error(codes.NotFound, "no topic"))
	server.AddPublishResponse(&pubsubpb.PublishResponse{MessageIds: []string{"2"}}, nil)
	r.grant("b")
	for tries := 0; r.players("") != "[{a} {b}]"; tries++ {
		if tries == 10 {
			t.Fatal("the event was not published again")
		}
	}
}
