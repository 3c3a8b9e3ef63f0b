// Package logs writes one JSON line per request, in Cloud Logging's format.
//
// Code that learns something worth logging calls Add; the line is written once,
// when the outcome is known.
package logs

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
)

// New returns a logger whose lines have severity, message and time.
func New(w io.Writer) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: forCloudLogging}))
}

func forCloudLogging(groups []string, attr slog.Attr) slog.Attr {
	if len(groups) > 0 {
		return attr
	}
	switch attr.Key {
	case slog.MessageKey:
		attr.Key = "message"
	case slog.LevelKey:
		if level, ok := attr.Value.Any().(slog.Level); ok {
			if level == slog.LevelWarn {
				return slog.String("severity", "WARNING")
			}
			return slog.String("severity", level.String())
		}
	}
	return attr
}

type lineKey struct{}

// line collects a request's fields.
type line struct {
	mu    sync.Mutex
	attrs []slog.Attr
}

// Begin starts a request's line. The returned function writes it, with the
// request's error or nil. The header may be nil.
func Begin(ctx context.Context, log *slog.Logger, project, function string, header http.Header) (context.Context, func(err error)) {
	start := time.Now()
	fields := &line{attrs: make([]slog.Attr, 0, 8)}
	ctx = context.WithValue(ctx, lineKey{}, fields)
	if trace := traceID(header); trace != "" {
		Add(ctx, slog.String("logging.googleapis.com/trace", "projects/"+project+"/traces/"+trace))
	}
	return ctx, func(err error) {
		outcome, level := "ok", slog.LevelInfo
		if err != nil {
			reason := fault.From(err).Reason
			outcome, level = string(reason), severity(reason)
			Add(ctx, slog.String("error", err.Error()))
		}
		Add(ctx, slog.String("function", function), slog.String("outcome", outcome),
			slog.Int64("latencyMs", time.Since(start).Milliseconds()))

		fields.mu.Lock()
		attrs := slices.Clone(fields.attrs)
		fields.mu.Unlock()
		log.LogAttrs(ctx, level, function+": "+outcome, attrs...)
	}
}

// Add puts fields on the request's line; the last value of a key wins. It may
// be called from any goroutine, and does nothing without Begin.
func Add(ctx context.Context, attrs ...slog.Attr) {
	fields, ok := ctx.Value(lineKey{}).(*line)
	if !ok {
		return
	}
	fields.mu.Lock()
	defer fields.mu.Unlock()
	for _, attr := range attrs {
		if i := slices.IndexFunc(fields.attrs, func(old slog.Attr) bool { return old.Key == attr.Key }); i >= 0 {
			fields.attrs[i] = attr
		} else {
			fields.attrs = append(fields.attrs, attr)
		}
	}
}

// severity keeps refusals at INFO: they are the service working as it should.
func severity(reason fault.Reason) slog.Level {
	switch reason {
	case fault.Internal:
		return slog.LevelError
	case fault.StoreUnavailable, fault.Busy:
		return slog.LevelWarn
	default:
		return slog.LevelInfo
	}
}

// traceID reads W3C's header, or else Google's. Callers can send either, so
// only a well-formed id is taken.
func traceID(header http.Header) string {
	_, w3c, _ := strings.Cut(header.Get("Traceparent"), "-")
	for _, id := range []string{w3c, header.Get("X-Cloud-Trace-Context")} {
		if end := strings.IndexAny(id, "-/;"); end >= 0 {
			id = id[:end]
		}
		if len(id) == 32 && strings.Trim(id, "0123456789abcdefABCDEF") == "" {
			return id
		}
	}
	return ""
}
