package play_test

import (
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// A span would hold the URL, and so the token.
func TestNoSpanIsRecorded(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	provider := trace.NewTracerProvider(trace.WithSpanProcessor(spans))
	otel.SetTracerProvider(provider)
	defer func() { check(t, provider.Shutdown(t.Context()), "") }()

	c, _ := serve(t, routes{v2Path: product("PURCHASED", "", marked)})
	_, err := c.Lookup(t.Context(), ref(purchase.OneTime), purchase.Known{})
	check(t, err, "")
	same(t, len(spans.Started()), 0)
}
