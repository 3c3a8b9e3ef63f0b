package callable

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/platform/fault"
)

var httpCodes = map[fault.Status]int{
	"INVALID_ARGUMENT":    http.StatusBadRequest,
	"FAILED_PRECONDITION": http.StatusBadRequest,
	"UNAUTHENTICATED":     http.StatusUnauthorized,
	"PERMISSION_DENIED":   http.StatusForbidden,
	"NOT_FOUND":           http.StatusNotFound,
	"ALREADY_EXISTS":      http.StatusConflict,
	"RESOURCE_EXHAUSTED":  http.StatusTooManyRequests,
	"UNAVAILABLE":         http.StatusServiceUnavailable,
	"DEADLINE_EXCEEDED":   http.StatusGatewayTimeout,
}

// WriteResult answers 200 with {"result": v}.
func WriteResult(w http.ResponseWriter, v any) {
	body, err := encodeResult(v)
	if err != nil {
		WriteError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, "", body)
}

// WriteError answers with the fault in err, which must not be nil. The flags
// are in details, because that is all that the client SDKs show an app.
func WriteError(w http.ResponseWriter, err error) {
	failure := fault.From(err)
	details := make(map[string]any, len(failure.Details)+4)
	maps.Copy(details, failure.Details)
	details["reason"], details["terminal"], details["finish"] = failure.Reason, failure.Terminal(), failure.Finish
	if failure.RetryAfter > 0 {
		details["retryAfterMs"] = (failure.RetryAfter + time.Millisecond - 1).Milliseconds()
	}
	status := failure.Reason.Status()
	body, err := json.Marshal(map[string]any{"error": map[string]any{
		"status": status, "message": failure.Message, "terminal": failure.Terminal(), "details": details,
	}})
	if err != nil {
		WriteError(w, err) // ends here: an internal fault has no Details
		return
	}
	code, ok := httpCodes[status]
	if !ok {
		code = http.StatusInternalServerError
	}
	writeJSON(w, code, "", []Text{NewText(append(body, '\n'))})
}

func encodeResult(v any) ([]Text, error) {
	body, err := json.Marshal(struct {
		Result any `json:"result"`
	}{v})
	if err != nil {
		return nil, fmt.Errorf("encoding the result: %w", err)
	}
	body = append(body, '\n')
	if p, ok := v.(Prefixed); ok && len(p.Prefix()) > 0 {
		const start = len(`{"result":{`)
		return slices.Concat([]Text{NewText(body[:start])}, p.Prefix(), []Text{NewText(body[start:])}), nil
	}
	return []Text{NewText(body)}, nil
}

func writeJSON(w http.ResponseWriter, code int, acceptedEncodings string, body []Text) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	pieces := encodeBody(w.Header(), acceptedEncodings, body)
	w.WriteHeader(code)
	for _, piece := range pieces {
		_, _ = w.Write(piece) // a caller that has gone will ask again
	}
}
