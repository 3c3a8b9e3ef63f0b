package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

type data = map[string]any

// local is an instance in this process, on the in-memory database. It keeps its first failure.
type local struct {
	*lab
	ctx      context.Context
	instance *backend.Instance
	err      error
}

func (l *lab) newLocal(ctx context.Context) (*local, error) {
	instance, err := backend.New(backend.Options{Config: l.cfg})
	return &local{lab: l, ctx: ctx, instance: instance}, err
}

// call returns the answer as it is sent. The caller is also an operator.
func (l *local) call(function, uid string, request data, acceptEncoding string) []byte {
	body, _ := json.Marshal(data{"data": request}) // can't fail for plain values
	r, answer := httptest.NewRequestWithContext(l.ctx, http.MethodPost, "/"+function, bytes.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept-Encoding", acceptEncoding)
	r.Header.Set("Authorization", "Bearer "+backend.IDToken(l.cfg.Project, auth.Caller{UID: uid, Operator: true}, time.Now()))
	if l.instance.ServeHTTP(answer, r); answer.Code != http.StatusOK && l.err == nil {
		l.err = fmt.Errorf("%s answered %d %s", function, answer.Code, answer.Body)
	}
	return answer.Body.Bytes()
}

// cpuOf returns this process's CPU time for one run of do. The system counts in hundredths of a second, so it takes many runs.
func (l *local) cpuOf(do func()) time.Duration {
	self := child{pid: os.Getpid()}
	start, _, err := self.usage()
	now, runs := start, 0
	for ; err == nil && l.err == nil && now-start < 200*time.Millisecond; now, _, err = self.usage() {
		for range 1 + runs/4 {
			do()
			runs++
		}
	}
	l.err = errors.Join(l.err, err)
	return (now - start) / time.Duration(max(runs, 1))
}

func (l *local) forServer(function, uid string, request data) (key string) {
	key = l.name()
	request["uid"], request["idempotencyKey"], request["reason"] = uid, key, "benchmark"
	l.call(function, uid, request, "")
	return key
}

func (l *local) purchase(uid string) (orderID string) {
	p, err := l.instance.Simulators.Play.Buy(playsim.BuyOptions{App: app, Product: "coins_100"})
	l.err = errors.Join(l.err, err)
	l.call("verifyReceipt", uid, data{"store": "google_play", "receipt": p.Receipt, "productId": "coins_100"}, "")
	return p.OrderID
}

// fill gives a wallet so many entries, a fifth as many entitlements, and one purchase and one date of expiry in 25.
func (l *local) fill(uid string, entries int) (orderID string) {
	l.call("getWallet", uid, nil, "")
	l.forServer("grantCoins", uid, data{"amount": 1_000_000_000})
	for range entries / 25 {
		orderID = l.purchase(uid)
		for range 23 {
			l.call("spendCoins", uid, order(l.name(), "hint"), "")
		}
	}
	for i := range entries / 25 {
		unlocks := []string{l.name(), l.name(), l.name(), l.name(), l.name()}
		l.forServer("grantCoins", uid, data{"amount": 1_000_000, "unlocks": unlocks, "expiresAt": time.Now().AddDate(0, 0, 1+i)})
	}
	return orderID
}

// calls compares each call's CPU on a large wallet and on a small one. The in-memory database's own time is included.
func calls(ctx context.Context, lab *lab) error {
	l, err := lab.newLocal(ctx)
	if err != nil {
		return err
	}
	const small = 50
	large := max(l.Entries/2, small)
	l.say("calls: filling a wallet with %d entries", large)
	orders := map[string]string{"small": l.fill("small", small), "large": l.fill("large", large)}
	for _, c := range []struct {
		name string
		do   func(uid string)
	}{
		{"getWallet", func(uid string) { l.call("getWallet", uid, nil, "gzip") }},
		{"getWallet with everything", func(uid string) {
			l.call("getWallet", uid, data{"include": []string{"entitlements", "history", "prices"}}, "gzip")
		}},
		{"the console's player", func(uid string) { l.call("adminLookup", uid, data{"view": "player", "uid": uid}, "gzip") }},
		{"the console's timeline", func(uid string) { l.call("adminLookup", uid, data{"view": "timeline", "uid": uid}, "gzip") }},
		{"the console's purchase", func(uid string) {
			l.call("adminLookup", uid, data{"store": "google_play", "orderId": orders[uid]}, "gzip")
		}},
		{"spendCoins", func(uid string) { l.call("spendCoins", uid, order(l.name(), "hint"), "") }},
		{"grantCoins", func(uid string) { l.forServer("grantCoins", uid, data{"amount": 1}) }},
		{"a reservation and its settlement", func(uid string) {
			key := l.forServer("chargeCoins", uid, data{"amount": 10, "reserveSeconds": 60})
			l.call("settleCharge", uid, data{"uid": uid, "idempotencyKey": key, "amount": 4}, "")
		}},
		{"verifyReceipt", func(uid string) { l.purchase(uid) }},
	} {
		few, many := l.cpuOf(func() { c.do("small") }), l.cpuOf(func() { c.do("large") })
		if l.err != nil {
			return l.err
		}
		growth := large / small
		l.timed(fmt.Sprintf("CPU of %s, on a wallet %d times as large", c.name, growth), ratio(many, few) <= float64(growth), "at most linear",
			"%.1fx (%d µs, %d µs)", ratio(many, few), many.Microseconds(), few.Microseconds())
	}
	return nil
}

// prices measures getWallet under a large catalog.
func prices(ctx context.Context, lab *lab) error {
	l, err := lab.newLocal(ctx)
	if err != nil {
		return err
	}
	items := min(l.Items, 20_000)
	l.call("publishCatalog", "operator", data{"catalog": largeCatalog(items, 1)}, "")
	l.forServer("grantCoins", "player", data{"amount": data{"c0": 1}}) // an unknown currency makes the instance load the catalog
	request := data{"include": []string{"prices"}}
	plain := l.call("getWallet", "player", request, "")
	var answer struct {
		Result struct {
			Prices        map[string]json.RawMessage
			PricesVersion string
		}
	}
	if err := errors.Join(l.err, json.Unmarshal(plain, &answer)); err != nil || len(answer.Result.Prices) != items {
		return errors.Join(err, fmt.Errorf("the answer has %d of %d prices", len(answer.Result.Prices), items))
	}
	var compressed []byte
	cpu := l.cpuOf(func() { compressed = l.call("getWallet", "player", request, "gzip") })
	without := l.cpuOf(func() { l.call("getWallet", "player", nil, "gzip") })
	request["pricesVersion"] = answer.Result.PricesVersion
	again := len(l.call("getWallet", "player", request, "gzip")) - len(l.call("getWallet", "player", nil, "gzip"))

	name := fmt.Sprintf("%d prices: ", items)
	l.timed(name+"CPU, and against getWallet without them", cpu <= 3*time.Millisecond, "at most 3 ms", "%d µs, %.1fx", cpu.Microseconds(), ratio(cpu, without))
	l.count(name+"bytes compressed, and plain", 3*len(compressed) < len(plain), "under a third", "%d, %d", len(compressed), len(plain))
	l.count(name+"bytes that they add for an app that has them", again < 100, "under 100", "%d", again)
	return l.err
}
