package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// fixture is a World that starts from a database in testdata. A test says what
// it expects to change, and verify holds everything else to what was loaded.
type fixture struct {
	*World
	format   int
	loaded   map[doc.Path]map[string]any
	stores   Fields
	expected map[string]holding // by uid

	answers  sync.Map // the stores' recorded answers, by path
	finished sync.Map // the paths of the consumes and acknowledgements that Play got
}

// holding is what a player has.
type holding struct {
	Coins  int64
	Others catalog.Amounts
	Access access
}

func withFormat1(t *testing.T, test func(t *testing.T, f *fixture)) { withFormat(t, 1, test) }

func withFormat2(t *testing.T, test func(t *testing.T, f *fixture)) { withFormat(t, 2, test) }

// eachFormat is for the part of the story that all formats share.
func eachFormat(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Parallel()
	t.Run("format1", func(t *testing.T) { withFormat1(t, test) })
	t.Run("format2", func(t *testing.T) { withFormat2(t, test) })
}

// withFormat runs test on both databases, and then verifies. Like every
// World, it audits the books at the end.
func withFormat(t *testing.T, format int, test func(t *testing.T, f *fixture)) {
	each(t, func(t *testing.T, w *World) {
		f := &fixture{World: w, format: format, loaded: map[doc.Path]map[string]any{}}
		for path, fields := range f.readJSON("documents.json") {
			f.loaded[doc.Path(path)] = asStored(fields).(map[string]any)
		}
		f.stores = f.readJSON("stores.json")
		f.expected = holdings(f.loaded, f.stores.Time("at"))
		dbtest.Put(t, w.Raw, f.loaded)
		w.Configure(f.stores.Text("config"))
		liftLimits(w)
		w.Intercept(f.answer)
		f.enter(f.stores)
		test(t, f)
		f.verify()
	})
}

func (f *fixture) read(file string) []byte {
	text, err := os.ReadFile(fmt.Sprintf("testdata/format%d/%s", f.format, file))
	f.Must(err)
	return text
}

func (f *fixture) readJSON(file string) (fields Fields) {
	f.Must(json.Unmarshal(f.read(file), &fields))
	return fields
}

// rebuilt returns a copy of a JSON value. convert may replace any part of it.
func rebuilt(value any, convert func(any) any) any {
	switch v := value.(type) {
	case map[string]any:
		members := map[string]any{}
		for name, member := range v {
			members[name] = rebuilt(member, convert)
		}
		value = members
	case []any:
		elements := make([]any, len(v))
		for i, element := range v {
			elements[i] = rebuilt(element, convert)
		}
		value = elements
	}
	return convert(value)
}

// asStored turns JSON's numbers, times and bytes into a database's.
func asStored(value any) any {
	return rebuilt(value, func(value any) any {
		switch v := value.(type) {
		case float64:
			return int64(v)
		case string:
			if t, err := time.Parse(time.RFC3339, v); err == nil {
				return t
			}
		case map[string]any:
			if bytes, err := base64.StdEncoding.DecodeString(Fields(v).Text("bytes")); err == nil && len(bytes) > 0 {
				return bytes
			}
		}
		return value
	})
}

// signed turns each {"signed": payload} into a JWS.
func (f *fixture) signed(value any) any {
	return rebuilt(value, func(value any) any {
		object, _ := value.(map[string]any)
		if object["signed"] == nil {
			return value
		}
		jws, err := f.Apple.Sign(object["signed"])
		if err != nil {
			f.T.Error(err)
		}
		return jws
	})
}

func (f *fixture) signedJSON(value any) []byte {
	text, err := json.Marshal(f.signed(value))
	if err != nil {
		f.T.Error(err)
	}
	return text
}

// answer speaks for the stores about the fixture's purchases, and leaves the rest to the simulators.
func (f *fixture) answer(r *http.Request, simulators http.RoundTripper) (*http.Response, error) {
	path := "/" + strings.SplitN(r.URL.Path, "/", 4)[3] // without /stores/NAME
	body := "{}"
	if recorded, ok := f.answers.Load(path); ok {
		body = string(f.signedJSON(recorded))
	} else if f.finishesRecorded(path) {
		f.finished.Store(path, true)
	} else {
		return simulators.RoundTrip(r)
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func (f *fixture) finishesRecorded(path string) bool {
	for name := range f.stores.Map("receipts") {
		if token := f.stores.Map("receipts").Map(name).Text("receipt"); token != "" && strings.Contains(path, token+":") {
			return true
		}
	}
	return false
}

// enter moves the clock and the stores on to a recorded moment.
func (f *fixture) enter(moment Fields) {
	f.Advance(max(moment.Time("at").Sub(f.Now()), 0))
	for path, answer := range moment.Map("answers") {
		f.answers.Store(path, answer)
	}
}

func (f *fixture) asReceipt(name string, r Fields) Receipt {
	f.T.Helper()
	if r == nil {
		f.T.Fatalf("the fixture has no %q", name)
	}
	return Receipt{Store: r.Text("store"), ProductID: r.Text("productId"), Receipt: f.signed(r["receipt"]).(string)}
}

func (f *fixture) receipt(name string) Receipt {
	f.T.Helper()
	return f.asReceipt(name, f.stores.Map("receipts").Map(name))
}

// happen lets a recorded event happen in the store. Nobody is told yet.
func (f *fixture) happen(name string) (r Receipt, notifications []Notification) {
	f.T.Helper()
	event := f.stores.Map("events").Map(name)
	f.enter(event)
	for _, n := range event.List("notifications") {
		notifications = append(notifications, Notification{Function: n.Text("function"), Body: f.signedJSON(n["body"])})
	}
	return f.asReceipt(name, event.Map("receipt")), notifications
}

// hear lets a recorded event happen, and delivers its notifications twice.
func (f *fixture) hear(name string) {
	f.T.Helper()
	_, notifications := f.happen(name)
	notifyAll(f.World, notifications, notifications)
}

// expect adds to a player's expected coins, and sets some of their entitlements.
func (f *fixture) expect(uid string, coins int64, changed access) {
	h := holding{f.expected[uid].Coins + coins, f.expected[uid].Others, access{}}
	maps.Copy(h.Access, f.expected[uid].Access)
	maps.Copy(h.Access, changed)
	f.expected[uid] = h
}

// expectOthers adds to a player's expected amounts of the other currencies.
func (f *fixture) expectOthers(uid string, amounts catalog.Amounts) {
	h := f.expected[uid]
	h.Others = h.Others.Plus(amounts, 1)
	f.expected[uid] = h
}

// expectMove expects all that one wallet has left to be in another.
func (f *fixture) expectMove(from, to string) {
	f.expect(to, f.expected[from].Coins, f.expected[from].Access)
	f.expectOthers(to, f.expected[from].Others)
	delete(f.expected, from)
}

// holdings leaves out the coins that have expired by now, even before they have an entry.
func holdings(documents map[doc.Path]map[string]any, now time.Time) map[string]holding {
	all := map[string]holding{}
	for path, fields := range documents {
		ids := strings.Split(string(path), "/")
		if ids[0] != "coinWallets" {
			continue
		}
		h := all[ids[1]]
		if h.Access == nil {
			h.Access = access{}
		}
		if d := Fields(fields); len(ids) == 2 {
			h.Others = catalog.Amounts{}
			for currency := range d.Map("balances") {
				h.Others[currency] = d.Int("balances."+currency+".paid") + d.Int("balances."+currency+".free")
			}
			for _, e := range d.List("expiring") {
				if !e.Time("expiresAt").After(now) {
					h.Others[e.Text("currency")] -= e.Int("amount")
				}
			}
			h.Coins = h.Others["coins"]
			delete(h.Others, "coins")
		} else if ids[2] == "entitlements" {
			h.Access[ids[3]] = d.Time("expiresAt")
		}
		all[ids[1]] = h
	}
	return all
}

// live leaves out expired entitlements, and players who have nothing.
func (f *fixture) live(all map[string]holding) map[string]holding {
	live := map[string]holding{}
	for uid, h := range all {
		h.Access = maps.Clone(h.Access)
		maps.DeleteFunc(h.Access, func(_ string, until time.Time) bool { return until != forGood && !until.After(f.Now()) })
		h.Others = maps.Collect(maps.All(h.Others))
		maps.DeleteFunc(h.Others, func(_ string, amount int64) bool { return amount == 0 })
		if h.Coins != 0 || len(h.Others) > 0 || len(h.Access) > 0 {
			live[uid] = h
		}
	}
	return live
}

// verify checks that every wallet has what is expected, and that nothing which
// is kept for good was lost or rewritten.
func (f *fixture) verify() {
	f.T.Helper()
	now := f.Dump()
	same(f.T, "the wallets", f.live(holdings(now, f.Now())), f.live(f.expected))
	for path, before := range f.loaded {
		switch ids := strings.Split(string(path), "/"); {
		case len(ids) == 4 && ids[2] == "ledger":
			after := now[path]
			if after == nil {
				after = now[doc.Path("coinWallets/"+f.destination(ids[1])+"/ledger/"+ids[3])]
			}
			same(f.T, string(path), after, before)
		case ids[0] == "coinReceipts" && before["credit"] != nil:
			same(f.T, string(path)+"'s worth", Fields(now[path]).Map("credit.worth"), Fields(before).Map("credit.worth"))
		case ids[0] == "coinReceipts" && before["status"] != "pending", ids[0] == "coinLicenses", ids[0] == "coinOrders", ids[0] == "coinAudit",
			ids[0] == "coinImports", strings.HasPrefix(ids[0], "coinCatalog"):
			if now[path] == nil {
				f.T.Errorf("%s is gone", path)
			}
		}
	}
}

// destination returns the wallet that uid's was moving to when it was saved.
func (f *fixture) destination(uid string) string {
	return Fields(f.loaded[doc.Path("coinWallets/"+uid)]).Text("movingTo")
}
