package callable_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

type Totalled struct {
	Total *api.Int `json:"total,omitempty"`
}

type order struct {
	Key string `json:"key,omitempty"`
	Totalled
	Items []struct {
		Quantity api.Int `json:"quantity"`
	} `json:"items,omitempty"`
	Extra any `json:"extra,omitempty"`
}

func echo() http.Handler {
	return callable.Handle(newGate(io.Discard), "echo", callable.Player,
		func(_ context.Context, _ auth.Caller, in order) (order, error) { return in, nil })
}

func wrapped(kind, value string) string {
	return fmt.Sprintf(`{"@type":"type.googleapis.com/google.protobuf.%sValue","value":%s}`, kind, value)
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestAcceptedData(t *testing.T) {
	largest := `{"key":"` + strings.Repeat("x", 256<<10-len(`{"data":{"key":""}}`)) + `"}`
	deepest := `{"extra":` + nested(30) + `}`
	brackets := `{"key":"\"` + nested(40) + `"}`
	accepted := map[string]string{
		`null`: `{}`, `{"total":null}`: `{}`, largest: largest, deepest: deepest, brackets: brackets,
		`{"key":"\ud83d\ude00\ufffd한"}`: "{\"key\":\"\U0001F600\uFFFD한\"}",
		`{"key":"\\ud800"}`:             `{"key":"\\ud800"}`,
	}
	lines := func(quantity string) string {
		return `{"items":[` + strings.Repeat(`{"quantity":`+quantity+`},`, 399) + `{"quantity":1}]}`
	}
	accepted[lines(wrapped("Int64", `"5"`))] = lines("5")
	for text, want := range map[string]string{
		"2": "2", "2.0": "2", "20e-1": "2", "1.0E7": "10000000", "-0.0": "0", "0e999999999": "0",
		"9007199254740991": "9007199254740991", "-9007199254740991.0": "-9007199254740991",
		wrapped("Int64", `"-5"`): "-5", wrapped("UInt64", `"5"`): "5", wrapped("Int64", `5`): "5",
	} {
		accepted[`{"total":`+text+`}`] = `{"total":` + want + `}`
	}
	for data, want := range accepted {
		if a := read(t, post(echo(), `{"data":`+data+`}`, "Content-Type", "Application/JSON; charset=x")); string(a.Result) != want {
			t.Errorf("%.80s: got %.80s %v", data, a.Result, a.Error)
		}
	}
}

func TestRefusedBodies(t *testing.T) {
	refused := map[string]string{
		`{"data":"hunter2"}`:                                         "data must be an object",
		`{"data":{"key":4242}}`:                                      "key must be a string",
		`{"data":{"total":4242.5}}`:                                  "total must be a whole number",
		`{"data":{"items":"hunter2"}}`:                               "items must be a list",
		`{"data":{"items":[{"price":4242}]}}`:                        `data has the unknown field "price"`,
		`{"data":{"` + strings.Repeat("hunter2", 9) + `":1}}`:        "data has an unknown",
		"{\"data\":{\"key\":\"\xff\"}}":                              "the body must be UTF-8",
		`{"data":{"extra":` + nested(31) + `}}`:                      "the body is nested more than 32",
		`{"data":{"items":[` + strings.Repeat("{},", 2046) + `{}]}}`: "the body has more than 2048 list elements and object keys",
		`{` + strings.Repeat(`"data":null,`, 2048) + `"data":null}`:  "the body has more than 2048",
		`{"data":null}` + strings.Repeat(" ", 256<<10-13+1):          "the body is larger than 256 KiB",
	}
	for _, body := range []string{``, `null`, `{}`, `[]`, `{"Data":{}}`, `{"data":{},"x":1}`, `{"data":{}}{}`, `{"data":hunter2}`, `"\`} {
		refused[body] = "the body must be a JSON object"
	}
	for _, key := range []string{`\ud800`, `\udc00`, `\ud800x`, `\uD800\u0041`, `\udc00\ud800`, `\\\ud800`, `\ud83d\ude00\ude00`} {
		refused[`{"data":{"key":"`+key+`"}}`] = "a string in the body has half"
	}
	for _, n := range []string{"4242.5", "2.00000000000000000001", "1e-999999999", "1e999999999", "9007199254740992", "-9007199254740992",
		"9007199254740992.0", `"4242"`, "true", "[1]", "{}", wrapped("Int64", `"1.5"`), wrapped("Int64", `"0x10"`), wrapped("Int64", `"NaN"`),
		wrapped("Int64", "null"), wrapped("UInt64", `"-1"`), wrapped("UInt64", `"18446744073709551615"`), wrapped("Double", `"1"`)} {
		refused[`{"data":{"items":[{"quantity":`+n+`}]}}`] = "items.quantity must be a whole number"
	}
	for body, want := range refused {
		e := read(t, post(echo(), body)).Error
		if e.Details.Reason != fault.InvalidRequest || !strings.HasPrefix(e.Message, want) ||
			strings.Contains(e.Message, "hunter2") || strings.Contains(e.Message, "4242") {
			t.Errorf("%.80s: got %v, want %s", body, e, want)
		}
	}
}

func TestRefusedRequests(t *testing.T) {
	const body = `{"data":null}`
	for name, row := range map[string]struct{ got, want int }{
		"GET":                 {send(echo(), http.MethodGet, strings.NewReader(body)).Code, 400},
		"text/plain":          {post(echo(), body, "Content-Type", "text/plain").Code, 400},
		"shape before token":  {post(echo(), `{}`, "Authorization", "").Code, 400},
		"token before fields": {post(echo(), `{"data":1}`, "Authorization", "").Code, 401},
		"a broken upload":     {send(echo(), http.MethodPost, iotest.ErrReader(io.ErrUnexpectedEOF)).Code, 503},
	} {
		if row.got != row.want {
			t.Errorf("%s: got %d, want %d", name, row.got, row.want)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	f.Add(`{"data":{"key":"\ud83d\ude00\\","total":2.0e1,"extra":[{}]}}`)
	f.Add(`{"data":{"items":[{"quantity":` + wrapped("Int64", `"5"`) + `}]}}`)
	h := echo()
	f.Fuzz(func(t *testing.T, body string) {
		a := read(t, post(h, body))
		if a.Result == nil {
			if a.Error.Details.Reason != fault.InvalidRequest {
				t.Fatalf("refused as %v", a.Error)
			}
			return
		}
		if !json.Valid([]byte(body)) {
			t.Fatal("accepted a body that isn't JSON")
		}
		const replacement = "\uFFFD"
		if strings.Contains(string(a.Result), replacement) && !strings.Contains(body, replacement) && !strings.Contains(strings.ToLower(body), `\ufffd`) {
			t.Fatalf("text was replaced: %s", a.Result)
		}
		if again := read(t, post(h, `{"data":`+string(a.Result)+`}`)); len(a.Result) < 200<<10 && string(again.Result) != string(a.Result) {
			t.Fatalf("%s came back as %s %v", a.Result, again.Result, again.Error)
		}
	})
}

func BenchmarkHandle(b *testing.B) {
	h := echo()
	for name, body := range map[string]string{
		"spend":   `{"data":{"key":"6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90","items":[{"quantity":2}]}}`,
		"receipt": `{"data":{"key":"` + strings.Repeat("x", 6000) + `"}}`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if w := post(h, body); w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
			}
		})
	}
}
