package main

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestLookupCommandShowsWhatTimeHasDone(t *testing.T) {
	o := newOffice(t)
	url := o.startSandbox()
	post := func(path, body string) {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+path, strings.NewReader(body))
		o.must(err)
		r.Header.Set("Content-Type", "application/json")
		answer, err := o.transport.RoundTrip(r)
		o.must(err)
		if o.must(answer.Body.Close()); answer.StatusCode != http.StatusOK {
			t.Fatal(path, answer.Status)
		}
	}
	post("/publishCatalog", `{"data": {"catalog": "currencies: {lives: {refill: {amount: 1, every: 1h, upTo: 5}}}"}}`)
	end := time.Now().Add(48 * time.Hour).UTC().Format(time.RFC3339)
	o.run("", "grant --uid ann --amount 50 --unlock vip --reason trial --yes --unlock-until "+end+" --sandbox "+url).succeeds()
	post("/chargeCoins", `{"data": {"uid": "ann", "idempotencyKey": "1", "reason": "r", "amount": {"lives": 4}}}`)
	post("/chargeCoins", `{"data": {"uid": "ann", "idempotencyKey": "2", "reason": "r", "amount": 20, "reserveSeconds": 60}}`)
	post("/chargeCoins", `{"data": {"uid": "ann", "idempotencyKey": "3", "reason": "r", "amount": 7, "reserveSeconds": 86400}}`)
	post("/sandbox/clock", `{"advance": "150m"}`)
	o.run("", "lookup --uid ann --sandbox "+url).succeeds("coins 43 (0 paid, 43 free)", "lives 3 (0 paid, 3 free) refilling 1 lives at",
		"reserved 7 until", "not written yet reversal of +20 coins", "not written yet refill of +2 lives", "vip "+end)
}
