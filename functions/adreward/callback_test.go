package adreward

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
)

// The file has a header, and then a callback on each line: its name, query, key id and key, between tabs.
func TestCallbacksThatGoogleSigned(t *testing.T) {
	path := os.Getenv("COINLEDGER_ADMOB_VECTORS")
	if path == "" {
		t.Skip("COINLEDGER_ADMOB_VECTORS names no file")
	}
	text, err := os.ReadFile(path)
	rows := strings.Split(strings.TrimSpace(string(text)), "\n")[1:]
	if err != nil || len(rows) == 0 {
		t.Fatalf("no callbacks in %s: %v", path, err)
	}
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		t.Run(cells[0], func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, _ = fmt.Fprintf(w, `{"keys": [{"keyId": 1, "base64": "AAAA"}, {"keyId": %s, "base64": %q}]}`, cells[2], cells[3])
			}))
			defer server.Close()
			keys := newKeyring(KeySource{server.URL, server.Client()}, time.Now)
			if c, err := verify(t.Context(), keys, cells[1]); err != nil || c.adUnit != "1234567890" || c.transactionID != "123456789" {
				t.Errorf("got %+v, %v", c, err)
			}
			altered := strings.Replace(cells[1], "ad_unit=1", "ad_unit=2", 1)
			if _, err := verify(t.Context(), keys, altered); !fault.Is(err, fault.InvalidReceipt) {
				t.Errorf("with another ad unit: %v", err)
			}
		})
	}
}
