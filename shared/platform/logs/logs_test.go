package logs_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

// request returns the one line that work leaves.
func request(t *testing.T, header http.Header, work func(context.Context) error) (line map[string]any) {
	t.Helper()
	var out bytes.Buffer
	ctx, end := logs.Begin(t.Context(), logs.New(&out), "demo-x", "spendCoins", header)
	end(work(ctx))
	if err := json.Unmarshal(out.Bytes(), &line); err != nil || strings.Count(out.String(), "\n") != 1 {
		t.Fatalf("not one JSON line: %s", &out)
	}
	return line
}

func TestLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := request(t, nil, func(ctx context.Context) error {
			logs.Add(t.Context(), slog.Bool("withoutBegin", true))
			logs.Add(ctx, slog.String("uid", "first"), slog.String("outcome", "forged"))
			logs.Add(ctx, slog.String("uid", "a\nb"))
			time.Sleep(25 * time.Millisecond)
			return nil
		})
		want := map[string]any{"severity": "INFO", "message": "spendCoins: ok", "time": time.Now().Format(time.RFC3339Nano),
			"function": "spendCoins", "outcome": "ok", "latencyMs": 25.0, "uid": "a\nb"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestOutcomeSeverityAndCause(t *testing.T) {
	cause := errors.New("the cause")
	for want, err := range map[string]error{
		"internal ERROR":            cause,
		"busy WARNING":              fault.New(fault.Busy, "m").Because(cause),
		"store_unavailable WARNING": fault.New(fault.StoreUnavailable, "m").Because(cause),
		"refunded INFO":             fault.New(fault.Refunded, "m").Because(cause),
	} {
		line := request(t, nil, func(context.Context) error { return err })
		if fmt.Sprint(line["outcome"], " ", line["severity"]) != want || !strings.Contains(fmt.Sprint(line["error"]), "the cause") {
			t.Errorf("got %v, want %s", line, want)
		}
	}
}

func TestTrace(t *testing.T) {
	const id = "105445aa7843bc8bf206b12000100000"
	for _, row := range []struct {
		name, value string
		want        any
	}{
		{"Traceparent", "00-" + id + "-00f067aa0ba902b7-01", "projects/demo-x/traces/" + id},
		{"X-Cloud-Trace-Context", id + "/1;o=1", "projects/demo-x/traces/" + id},
		{"X-Cloud-Trace-Context", id[:9] + "z" + id[10:], nil},
		{"Traceparent", "junk", nil},
	} {
		line := request(t, http.Header{row.name: {row.value}}, func(context.Context) error { return nil })
		if got := line["logging.googleapis.com/trace"]; got != row.want {
			t.Errorf("%s: trace = %v", row.value, got)
		}
	}
}

func TestAddFromManyGoroutines(t *testing.T) {
	line := request(t, nil, func(ctx context.Context) error {
		var group sync.WaitGroup
		for i := range 20 {
			group.Go(func() { logs.Add(ctx, slog.Int(fmt.Sprint(i), i)) })
		}
		group.Wait()
		return nil
	})
	for i := range 20 {
		if line[fmt.Sprint(i)] != float64(i) {
			t.Errorf("field %d is lost", i)
		}
	}
}
