package redact_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/shared/platform/redact"
)

const secret redact.Secret = "head-hunter2-0123456789-0123456789-0123456789"

func newRedactor(t *testing.T, key redact.Secret) *redact.Redactor {
	t.Helper()
	r, err := redact.New(key)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSecretsDoNotPrint(t *testing.T) {
	r, s := newRedactor(t, secret), secret
	for _, value := range []any{s, &s, []redact.Secret{s}, map[string]any{"k": s}, struct{ Token redact.Secret }{s}, r, *r} {
		var out bytes.Buffer
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
			fmt.Fprintf(&out, verb, value)
		}
		if err := json.NewEncoder(&out).Encode(value); err != nil {
			t.Fatal(err)
		}
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		if text := out.String(); strings.Contains(text, "hunter2") || strings.Contains(text, hex.EncodeToString([]byte("hunter2"))) {
			t.Errorf("%T leaks: %s", value, text)
		}
	}
}

func TestFingerprintIsHMACSHA256(t *testing.T) {
	r := newRedactor(t, redact.Secret(strings.Repeat("\xaa", 131))) // RFC 4231, case 6
	if got := r.Fingerprint("Test Using Larger Than Block-Size Key - Hash Key First"); got != "60e431591ee0b67f0d8a26aa" {
		t.Errorf("fingerprint = %s", got)
	}
}

func TestAttrMasksAndHidesShortValuesWhole(t *testing.T) {
	r := newRedactor(t, secret)
	for s, mask := range map[redact.Secret]string{secret[:40]: "head***", secret[:39]: "***", "": "***"} {
		want := fmt.Sprintf("receipt=[fingerprint=%s mask=%s length=%d]", r.Fingerprint(s), mask, len(s))
		if got := r.Attr("receipt", s).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestShortKeyIsRefused(t *testing.T) {
	newRedactor(t, secret[:32])
	if _, err := redact.New(secret[:31]); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("error = %v", err)
	}
}
