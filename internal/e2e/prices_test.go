package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
)

func TestAnAppIsNotSentThePricesThatItHas(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		w.Configure(`
items:
  hint: {name: Hint}
  daily: {price: 0, gives: 1, repeatable: true, limit: {count: 1, per: day}}
  finale: {price: 5, from: 2026-06-03T00:00:00Z}
sales: [{from: 2026-06-04T00:00:00Z, until: 2026-06-05T00:00:00Z, items: {hint: {price: 7}}}]`)
		a, version := w.Player("a"), ""
		again := func() Fields {
			result := a.Call("getWallet", Fields{"include": []string{"prices"}, "pricesVersion": version}).OK().Result
			version = result.Text("pricesVersion")
			return result
		}
		sent := func(what string, prices, offers Fields) {
			t.Helper()
			result := again()
			same(t, what, []Fields{result.Map("prices"), result.Map("offers")}, []Fields{prices, offers})
		}
		daily := func(remaining float64, day int) object {
			return object{"remaining": remaining, "resetsAt": fmt.Sprintf("2026-06-%02dT00:00:00Z", day)}
		}
		prices := Fields{"theme_noir": 100.0, "story_manor": 280.0, "hint": 10.0, "daily": 0.0}
		sent("at first", prices, Fields{"hint": object{"name": "Hint"}, "daily": daily(1, 2)})
		w.Restart()
		sent("by another instance", nil, nil)
		a.Spend("k", "daily").OK()
		sent("after a purchase", nil, Fields{"daily": daily(0, 2)})
		w.Advance(12 * time.Hour)
		sent("at midnight", nil, Fields{"daily": daily(1, 3)})
		for _, want := range [][2]int64{{5, 10}, {5, 7}, {5, 10}} { // a release, a sale, and its end
			w.Advance(Day)
			result := again()
			same(t, "prices", [2]int64{result.Int("prices.finale"), result.Int("prices.hint")}, want)
		}
		publishElsewhere(w, shopWith(100, 12)).OK()
		w.Advance(time.Minute)
		sent("after a publication", Fields{"hint": 12.0}, nil)

		some := a.Call("getWallet", Fields{"ids": []string{"hint"}, "pricesVersion": version}).OK().Result
		same(t, "with ids", []any{some.Int("prices.hint"), some.Get("pricesVersion")}, []any{int64(12), nil})
	})
}

func TestALongAnswerIsCompressedForThoseWhoAsk(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		var items []string
		for i := range 1000 {
			items = append(items, fmt.Sprintf(`e%d: {price: %d, name: "<Episode> \"%d\""}`, i, i, i))
		}
		w.Configure("items: {daily: {price: 1, repeatable: true, limit: {count: 1, per: day}}, " + strings.Join(items, ", ") + "}")
		instance, err := backend.New(backend.Options{Config: w.Config, DB: w.Raw, Now: w.Now})
		w.Must(err)
		get := func(accepted string) *httptest.ResponseRecorder {
			r, answer := w.Player("a").Request("getWallet", Fields{"include": []string{"prices"}}), httptest.NewRecorder()
			r.Header.Set("Accept-Encoding", accepted)
			instance.ServeHTTP(answer, r)
			return answer
		}
		plain := get("").Body.String()
		var body Fields
		w.Must(json.Unmarshal([]byte(plain), &body))
		same(t, "a name", body.Text("result.offers.e7.name"), `<Episode> "7"`)
		for _, refused := range []string{"identity", "br", "gzip;q=0", "br, gzip; q=0.0"} {
			same(t, "the answer under "+refused, get(refused).Body.String(), plain)
		}
		for _, accepted := range []string{"gzip", "br, GZIP, deflate", "br;q=1.0, gzip;q=0.9"} {
			answer := get(accepted)
			same(t, "the encoding under "+accepted, answer.Header().Get("Content-Encoding"), "gzip")
			atMost(t, "its bytes", answer.Body.Len(), len(plain)/4)
			r, err := gzip.NewReader(answer.Body)
			w.Must(err)
			r.Multistream(false) // as in browsers
			text, err := io.ReadAll(r)
			w.Must(err)
			same(t, "its text", string(text), plain)
		}
	})
}
