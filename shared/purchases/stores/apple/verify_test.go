package apple

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

func TestIdentifyRefuses(t *testing.T) {
	c := serve(t, nil)
	good, other := strings.Split(sign(), "."), strings.Split(sign(`{"quantity":10}`), ".")
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))
	for receipt, words := range map[string]string{
		"":                                       "empty",
		"MIIT0wYJKoZIhvcNAQcCoIITxDCC":           "StoreKit 1",
		consumable:                               "unsigned JSON",
		"a.b.c":                                  "not a JWS",
		strings.Repeat("a", maxJWSLength+1):      "longer than",
		good[0] + "." + other[1] + "." + good[2]: "signature",
		unsigned + "." + good[1] + ".":           "signature",
		signBy(stranger, consumable):             "certificates",
		sign(`{"environment":"Xcode","signedDate":9000.5}`):     "Xcode",
		strings.Repeat(good[0], 10) + "." + good[1] + ".":       "header longer than",
		sign(`{"extra":[` + strings.Repeat("0,", 3000) + `0]}`): "more than 2048",
		sign(`{"environment":"LocalTesting"}`):                  "LocalTesting",
		sign(`{"environment":"Staging"}`):                       "environment",
		sign(`{"signedDate":1e300}`):                            "future",
		sign(`{"signedDate":null}`):                             "signedDate",
		sign(`{"transactionId":null}`):                          "lacks",
		sign(`{"type":"Rental"}`):                               "type of product",
		sign(`{"quantity":10001}`):                              "quantity",
		sign(period, `{"webOrderLineItemId":null}`):             "webOrderLineItemId",
	} {
		_, err := c.Identify(redact.Secret(receipt), "", purchase.Unknown)
		check(t, err, fault.InvalidReceipt)
		mentions(t, err, words)
	}
	_, err := c.Identify(redact.Secret(sign(`{"bundleId":"com.other"}`)), bundle, purchase.Unknown)
	check(t, err, fault.AppNotAllowed)
}

func TestARememberedChainStillExpires(t *testing.T) {
	v, expiry := serve(t, nil).verifier, now.AddDate(-1, 0, 0)
	signedAt := func(at time.Time) []string {
		return strings.Split(must(apple.SignWithLeafUntil(map[string]int64{"signedDate": at.UnixMilli()}, expiry)), ".")
	}
	before, after := signedAt(expiry.Add(-time.Hour)), signedAt(expiry.Add(time.Hour))
	same(t, after[0], before[0])
	check(t, v.read(redact.Secret(strings.Join(before, ".")), &struct{}{}), "")
	same(t, v.trusted.Len(), 1)
	if err := v.read(redact.Secret(strings.Join(after, ".")), &struct{}{}); !errors.Is(err, errChain) {
		t.Errorf("got %v", err)
	}
}

func TestNewRefusesABadKey(t *testing.T) {
	_, err := New(settings(bundle), Options{Key: p8[:100]})
	mentions(t, err, ".p8")
}

func vector(t *testing.T, name string) []byte {
	t.Helper()
	dir := os.Getenv("COINLEDGER_APPLE_VECTORS")
	if dir == "" {
		t.Skip("COINLEDGER_APPLE_VECTORS names no folder of Apple's test data")
	}
	return must(os.ReadFile(filepath.Join(dir, name)))
}

func TestReallySignedTransaction(t *testing.T) {
	jws := redact.Secret(vector(t, "real/sandbox-consumable.jws"))
	got, err := must(New(settings("com.goodheartapp"), Options{Key: p8})).Identify(jws, "", purchase.Unknown)
	check(t, err, "")
	same(t, got.ID, Key(Sandbox, "2000000847061981"))
	_, err = serve(t, nil).Identify(jws, "", purchase.Unknown)
	check(t, err, fault.InvalidReceipt)
}

func TestAppleVectors(t *testing.T) {
	for _, row := range strings.Split(strings.TrimSpace(string(vector(t, "expected.tsv"))), "\n")[1:] {
		f := strings.Split(row, "\t")
		id, kind, input, root, at, environment, bundleID, expected := f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[8]
		t.Run(id, func(t *testing.T) {
			o := Options{Key: p8, Now: func() time.Time { return now }}
			if root == "-" {
				root = "certs/testCA.der" // offered, but not trusted
			} else {
				o.Roots = []string{Pin(must(x509.ParseCertificate(vector(t, root))))}
			}
			c := must(New(settings(bundleID), o))
			var err error
			switch kind {
			case "chain":
				var x5c [3]string
				for i, name := range append(strings.Split(input, ","), root) {
					x5c[i] = base64.StdEncoding.EncodeToString(vector(t, name))
				}
				_, err = c.verifier.leafKey(x5c, time.UnixMilli(must(strconv.ParseInt(at, 10, 64))))
			case "appReceipt", "transactionReceipt":
				_, err = c.Identify(redact.Secret(vector(t, input)), "", purchase.Unknown)
				mentions(t, err, "StoreKit 1")
			default:
				// These hold no purchase, so their claims are compared here.
				var got struct {
					transaction
					Data transaction `json:"data"`
				}
				err = c.verifier.read(redact.Secret(strings.TrimSpace(string(vector(t, input)))), &got)
				if app := got.BundleID + got.Data.BundleID; err == nil && (got.Environment+got.Data.Environment != environment || app != bundleID && app != "") {
					err = errors.New("other claims")
				}
			}
			// Unlike Apple's Node library we have no Xcode mode and allow no skew.
			if want := expected == "OK" && environment != "Xcode" && id != "real-2025-30s-early"; want != (err == nil) {
				t.Errorf("got error %v, and Apple says %s", err, expected)
			}
		})
	}
}

// Only what the authority signed may ever pass, and no refusal quotes its input.
func FuzzRead(f *testing.F) {
	good := sign()
	for _, seed := range []string{good, signBy(stranger, consumable), "", "..", "eyJhbGciOiJFUzI1NiIsIng1YyI6WzEsMiwzXX0.bnVsbA.AA"} {
		f.Add(seed)
	}
	v := must(newVerifier([]string{Pin(apple.Root())}, func() time.Time { return now }))
	f.Fuzz(func(t *testing.T, jws string) {
		var payload json.RawMessage
		err := v.read(redact.Secret(jws), &payload)
		if err == nil && !strings.HasPrefix(jws, good[:strings.LastIndex(good, ".")+1]) {
			t.Fatalf("accepted %s", payload)
		}
		if strings.Contains(fmt.Sprint(err), "eyJ") {
			t.Fatal(err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	v, jws := serve(b, nil).verifier, redact.Secret(sign())
	for _, name := range []string{"new chain", "remembered chain"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "new chain" {
					v.trusted.Purge()
				}
				if err := v.read(jws, &transaction{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
