package demo

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestRunsAnywhere(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"FIRESTORE_EMULATOR_HOST", "FIREBASE_AUTH_EMULATOR_HOST", "HTTP_PROXY"} {
		t.Setenv(name, "not an address")
	}
	var out strings.Builder
	if err := Run(t.Context(), &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{"1 x charged 10; 19 x a replay", "refunded: terminal, finish", "was checked"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
	for line := range strings.Lines(out.String()) {
		if len(line) > 81 {
			t.Errorf("wider than a terminal: %q", line)
		}
	}
}

// forgetful says yes to every commit, and loses the writes whose path has a word.
type forgetful struct {
	db.DB
	word string
}

func (f forgetful) Commit(ctx context.Context, writes []doc.Write) error {
	return f.DB.Commit(ctx, slices.DeleteFunc(slices.Clone(writes), func(w doc.Write) bool {
		return strings.Contains(string(w.Path), f.word)
	}))
}

// stutter makes each store lookup twice, which no answer shows.
type stutter struct{ http.RoundTripper }

func (s stutter) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		if first, err := s.RoundTripper.RoundTrip(r); err == nil {
			_ = first.Body.Close()
		}
	}
	return s.RoundTripper.RoundTrip(r)
}

func TestNoticesABrokenBackend(t *testing.T) {
	twice := func(next http.RoundTripper) http.RoundTripper { return stutter{next} }
	for name, tt := range map[string]struct {
		options backend.Options
		want    string
	}{
		"entries are lost":  {backend.Options{DB: forgetful{memdb.New(), "/ledger/"}}, "add up to"},
		"wallets are lost":  {backend.Options{DB: forgetful{memdb.New(), "coinWallets"}}, "paid:0 free:0"},
		"extra store calls": {backend.Options{Outside: backend.Outside{Transport: twice}}, "storeCalls:3}, want"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			err := run(t.Context(), &out, tt.options)
			if err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got the error %v, want one with %q", err, tt.want)
			}
			if strings.Contains(out.String(), "was checked") {
				t.Errorf("it claims success:\n%s", &out)
			}
		})
	}
}
