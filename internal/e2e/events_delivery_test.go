package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc/codes"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/event"
	"github.com/coinledger/coinledger/shared/ledger/outbox"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// withPubSub switches events on, and sends them to Google's test server.
func withPubSub(t *testing.T, w *World, setting string, options ...pstest.ServerReactorOption) *pstest.Server {
	server := pstest.NewServerWithAddress("127.0.0.1:0", options...)
	topic, err := outbox.Open(t.Context(), server.Addr, w.Config.Project)
	w.Must(err)
	t.Cleanup(func() { w.Must(errors.Join(topic.Close(), server.Close())) })
	w.Change(func(o *backend.Options) { o.Topic = topic })
	w.Configure("events: " + setting)
	return server
}

// publishedEvents returns the distinct events in order of version. A repeat must be an exact one.
func publishedEvents(t *testing.T, server *pstest.Server) (events []Fields) {
	t.Helper()
	first := map[string]string{}
	for _, m := range server.Messages() {
		var e Fields
		if err := json.Unmarshal(m.Data, &e); err != nil {
			t.Fatal(err)
		}
		a := m.Attributes
		if a["ce-specversion"] != "1.0" || a["ce-id"] != e["id"] || a["ce-type"] != "coinledger."+e.Text("type") || a["ce-time"] != e["time"] || a["ce-source"] == "" {
			t.Errorf("%v are not the CloudEvent attributes of %s", a, m.Data)
		}
		if text, repeated := first[a["ce-id"]]; !repeated {
			first[a["ce-id"]], events = string(m.Data), append(events, e)
		} else if text != string(m.Data) {
			t.Errorf("one id was published as %s and as %s", text, m.Data)
		}
	}
	slices.SortFunc(events, func(a, b Fields) int { return cmp.Compare(a.Int("version"), b.Int("version")) })
	return events
}

// wantEveryEntryPublished checks that a player's entries and the published events match one to one.
func wantEveryEntryPublished(t *testing.T, w *World, server *pstest.Server, uid string) {
	t.Helper()
	var got []string
	for _, e := range publishedEvents(t, server) {
		got = append(got, e.Text("entryId"))
	}
	slices.Sort(got)
	if want := slices.Sorted(maps.Keys(w.Collection(w.Player(uid).Path("ledger")))); !slices.Equal(got, want) || len(want) == 0 {
		t.Fatalf("events were published for the entries %q, and the ledger has %q", got, want)
	}
	w.WantCount("coinEvents", 0)
}

// fireTrigger calls publishEvent as Eventarc does.
func fireTrigger(w *World, subject string) Answer {
	r := httptest.NewRequest(http.MethodPost, "/publishEvent", nil)
	r.Header.Set("Ce-Type", "google.cloud.firestore.document.v1.created")
	r.Header.Set("Ce-Subject", subject)
	return w.Send(r)
}

func waitingSubjects(w *World) (subjects []string) {
	for id := range w.Collection("coinEvents") {
		subjects = append(subjects, "documents/coinEvents/"+id)
	}
	return subjects
}

// mortal counts a publisher's calls to the database and to Pub/Sub. At one
// step it dies: before a call, or after it and before the answer.
type mortal struct {
	outbox.Topic
	stepsLeft int
}

var errKilled = errors.New("the instance was killed")

func (m *mortal) do(call func() error) error {
	if m.stepsLeft--; m.stepsLeft < 0 {
		return errKilled
	}
	err := call()
	if m.stepsLeft--; m.stepsLeft < 0 {
		return errKilled
	}
	return err
}

func (m *mortal) Publish(ctx context.Context, messages []outbox.Message) error {
	return m.do(func() error { return m.Topic.Publish(ctx, messages) })
}

func TestEventsSurviveAPublisherThatDiesAtAnyStep(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		server := withPubSub(t, w, "{}")
		m := &mortal{}
		w.Change(func(o *backend.Options) { m.Topic, o.Topic, o.Serial = o.Topic, m, true })
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d,
				OnGet: func(ctx context.Context, paths []doc.Path) (found []doc.Snapshot, err error) {
					if paths[0].Collection() != event.Collection {
						return d.Get(ctx, paths)
					}
					err = m.do(func() (err error) { found, err = d.Get(ctx, paths); return err })
					return found, err
				},
				OnQuery: func(ctx context.Context, q doc.Query) (found []doc.Snapshot, err error) {
					if q.Collection != event.Collection {
						return d.Query(ctx, q)
					}
					err = m.do(func() (err error) { found, err = d.Query(ctx, q); return err })
					return found, err
				},
				OnCommit: func(ctx context.Context, writes []doc.Write) error {
					if writes[0].Path.Collection() != event.Collection {
						return d.Commit(ctx, writes)
					}
					return m.do(func() error { return d.Commit(ctx, writes) })
				},
			}
		})
		const steps = 6 // before and after each of: read, publish, remove
		for _, dying := range []string{"trigger", "reconciliation"} {
			for _, recovering := range []string{"trigger", "reconciliation"} {
				for step := range steps + 1 {
					w.Grant("alice", fmt.Sprint(dying, recovering, step), 1)
					subject := waitingSubjects(w)[0]
					publish := map[string]func() Answer{"trigger": func() Answer { return fireTrigger(w, subject) }, "reconciliation": w.Reconcile}
					m.stepsLeft = step
					if a := publish[dying](); (a.HTTP == http.StatusOK) != (step == steps) {
						t.Fatalf("the %s had %d steps to live, and answered HTTP %d", dying, step, a.HTTP)
					}
					m.stepsLeft = steps
					publish[recovering]().OK()
					wantEveryEntryPublished(t, w, server, "alice")
				}
			}
		}
	})
}

func TestOnlyCommittedOperationsArePublished(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		server := withPubSub(t, w, "{}")
		w.Grant("alice", "start", 1000)
		var attempted []string
		commits := 0
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d, OnCommit: func(ctx context.Context, writes []doc.Write) error {
				for _, write := range writes {
					if write.Path.Collection() == event.Collection {
						attempted = append(attempted, "documents/"+string(write.Path))
					}
				}
				switch commits++; commits % 4 {
				case 0:
					return errKilled
				case 1:
					return db.ErrConflict
				case 2: // it lands, but reports failure
					return cmp.Or(d.Commit(ctx, writes), error(fault.New(fault.Busy, "the answer was lost")))
				}
				return d.Commit(ctx, writes)
			}}
		})
		var answers []Answer
		for i := range 9 {
			answers = append(answers, w.Player("alice").Spend(fmt.Sprint(i), "hint"))
		}
		if tally := Tally(answers); tally["ok"] != 6 || tally["internal"] != 3 {
			t.Fatalf("the spends were answered %v", tally)
		}
		w.WrapDB(func(d db.DB) db.DB { return d })
		for _, subject := range attempted {
			fireTrigger(w, subject).OK()
		}
		for _, subject := range []string{"", "documents/coinWallets/alice", "documents/coinEvents/../coinWallets/alice"} {
			fireTrigger(w, subject).Want("invalid_request")
		}
		w.Reconcile().OK()
		wantEveryEntryPublished(t, w, server, "alice")
	})
}

func TestPublishersMayRace(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		server := withPubSub(t, w, "{}")
		w.Grant("alice", "start", 10_000)
		w.Scale(4)
		// Requests that share a commit, and more events than one page holds.
		Together(2*(outbox.PageSize+20), func(i int) Answer { return w.Player("alice").Spend(fmt.Sprint(i/2), "hint") })
		subjects := waitingSubjects(w)
		for _, a := range Together(24, func(i int) Answer {
			if i%8 == 0 {
				return w.Reconcile()
			}
			return fireTrigger(w, subjects[i/2])
		}) {
			a.OK()
		}
		wantEveryEntryPublished(t, w, server, "alice")
	})
}

func TestEventsWaitWhilePubSubRefuses(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		withPubSub(t, w, "{}", pstest.WithErrorInjection("Publish", codes.PermissionDenied, "not a publisher"))
		w.Grant("alice", "gift", 5)
		w.Advance(20 * time.Minute)
		for _, publish := range []func() Answer{w.Reconcile, func() Answer { return fireTrigger(w, waitingSubjects(w)[0]) }} {
			publish().Want("internal")
			if line := w.LastLog(); line.Int("oldestEventSeconds") != 1200 {
				t.Errorf("the alert would not see how long the event has waited: %v", line)
			}
		}

		// A document that was made by hand holds no event up.
		server := withPubSub(t, w, "{}")
		stray := []doc.Write{{Path: "coinEvents/0", Value: &event.Waiting{Type: "by hand"}}}
		w.Must(w.Raw.Commit(t.Context(), stray))
		subscription := &pubsubpb.Subscription{
			Name: "projects/" + w.Config.Project + "/subscriptions/game", Topic: "projects/" + w.Config.Project + "/topics/coinledger-events", AckDeadlineSeconds: 10,
		}
		_, err := server.GServer.CreateSubscription(t.Context(), subscription)
		w.Must(err)
		w.Reconcile().Want("internal")
		w.Must(w.Raw.Commit(t.Context(), []doc.Write{{Path: stray[0].Path, UpdateTime: stray[0].Committed}}))
		wantEveryEntryPublished(t, w, server, "alice")
		pulled, err := server.GServer.Pull(t.Context(), &pubsubpb.PullRequest{Subscription: subscription.Name, MaxMessages: 10})
		if w.Must(err); len(pulled.ReceivedMessages) != 1 {
			t.Errorf("a subscriber got %v", pulled)
		}
	})
}

func TestAnEventCostsOneWriteAndNothingWhenOff(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		type cost struct{ Calls, Reads, Writes int }
		var total cost
		w.WrapDB(func(d db.DB) db.DB {
			return Hooks{DB: d,
				OnGet: func(ctx context.Context, paths []doc.Path) ([]doc.Snapshot, error) {
					total.Calls, total.Reads = total.Calls+1, total.Reads+len(paths)
					return d.Get(ctx, paths)
				},
				OnQuery: func(ctx context.Context, q doc.Query) ([]doc.Snapshot, error) {
					if total.Calls++; q.Collection == event.Collection && !w.Config.HasEvents() {
						t.Error("events are off, and were looked for")
					}
					return d.Query(ctx, q)
				},
				OnCommit: func(ctx context.Context, writes []doc.Write) error {
					total.Calls, total.Writes = total.Calls+1, total.Writes+len(writes)
					return d.Commit(ctx, writes)
				},
			}
		})
		measure := func(uid string) (costs []cost) {
			player := w.Player(uid)
			player.Wallet().OK()
			coins, permanent := player.Buy(Play, "coins_500"), player.Buy(Apple, "remove_ads")
			charge := Fields{"uid": uid, "idempotencyKey": "chat", "amount": 30, "reason": "chat", "reserveSeconds": 60}
			for _, operation := range []func() Answer{
				func() Answer { return player.Verify(coins) },
				func() Answer { return player.Verify(permanent) },
				func() Answer { return w.Grant(uid, "gift", 5) },
				func() Answer { return player.Spend("theme", "theme_noir") },
				func() Answer { return w.Nobody().Call("chargeCoins", charge) },
				func() Answer {
					return w.Nobody().Call("settleCharge", Fields{"uid": uid, "idempotencyKey": "chat", "amount": 3})
				},
				func() Answer {
					w.TakeNotifications()
					refund(w, permanent, 0)
					return w.Notify(w.TakeNotifications()[0])
				},
			} {
				total = cost{}
				operation().OK()
				costs = append(costs, total)
			}
			return costs
		}
		w.Change(func(o *backend.Options) { o.Serial = true })
		off := measure("alice")
		w.Reconcile().OK()
		w.WantCount("coinEvents", 0)
		w.Configure("events: {}")
		for i, on := range measure("bob") {
			if want := (cost{off[i].Calls, off[i].Reads, off[i].Writes + 1}); on != want {
				t.Errorf("operation %d costs %+v with events, and %+v without", i, on, off[i])
			}
		}
	})
}
