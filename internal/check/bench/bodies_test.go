package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

// allocated returns the least that do allocates in a few runs, which leaves out one-time work.
func allocated(do func()) (count, size uint64) {
	count, size = 1<<63, 1<<63
	for range 2 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		do()
		runtime.ReadMemStats(&after)
		count, size = min(count, after.Mallocs-before.Mallocs), min(size, after.TotalAlloc-before.TotalAlloc)
	}
	return count, size
}

func TestHeavyRequestsAreCheap(t *testing.T) {
	cfg, err := configfile.Parse(withEveryFunction(fmt.Appendf(nil, configFormat, "demo-bodies", app, hintPrice)), time.Time{})
	must(t, err)
	var log bytes.Buffer
	instance, err := backend.New(backend.Options{Config: cfg, Log: &log})
	must(t, err)
	operator := backend.IDToken(cfg.Project, auth.Caller{UID: "operator", Operator: true}, time.Now())

	pastALimit := regexp.MustCompile(tooManyValues + "|" + badText + "|longer than|larger than")
	all := heavyRequests()
	if len(all) != len(functions.All) {
		t.Errorf("there are heavy requests for %d of the %d functions", len(all), len(functions.All))
	}
	for function, requests := range all {
		for _, r := range requests {
			var answer *httptest.ResponseRecorder
			count, size := allocated(func() {
				log.Reset()
				answer = httptest.NewRecorder()
				request := httptest.NewRequest(http.MethodPost, "/"+function, strings.NewReader(r.body))
				request.Header.Set("Content-Type", "application/json")
				request.Header.Set("Authorization", "Bearer "+cmp.Or(r.idToken, operator))
				instance.ServeHTTP(answer, request)
			})
			maxCount, maxSize := uint64(6000), uint64(6*mebibyte)
			if r.refusal != "" {
				maxCount, maxSize = 600, 2*mebibyte
			}
			if count > maxCount || size > maxSize {
				t.Errorf("%s, %s: %d allocations of %d KiB in all", function, r.name, count, size>>10)
			}
			// A dropped notification gets 200, so the log tells why.
			said := log.String()
			if !strings.Contains(said, r.refusal) || pastALimit.MatchString(said) != (r.refusal != "") || answer.Code >= http.StatusInternalServerError {
				t.Errorf("%s, %s: want the refusal %q, got %d and the log %.400s", function, r.name, r.refusal, answer.Code, said)
			}
			if n := len(said) + answer.Body.Len(); n > 8<<10 {
				t.Errorf("%s, %s: the answer and the log take %d bytes", function, r.name, n)
			}
		}
	}
}
