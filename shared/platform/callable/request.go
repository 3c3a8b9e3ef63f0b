package callable

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/jsonlimit"
)

// The limits on a body, in bytes.
const (
	MaxBody   = 256 << 10
	maxUpload = 25 << 20 // escapes can make a text three times as long
)

// readEnvelope returns the value of the body's only key, data.
func readEnvelope(r *http.Request, limit int64) (json.RawMessage, error) {
	if r.Method != http.MethodPost {
		return nil, invalid("the method must be POST")
	}
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	if !strings.EqualFold(strings.TrimSpace(mediaType), "application/json") {
		return nil, invalid("Content-Type must be application/json")
	}
	body, err := ReadBody(r, limit)
	if err != nil {
		return nil, err
	}
	var envelope map[string]json.RawMessage
	if json.Unmarshal(body, &envelope) != nil || len(envelope) != 1 || envelope["data"] == nil {
		return nil, invalid(`the body must be a JSON object whose only key is "data"`)
	}
	return envelope["data"], nil
}

// ReadBody returns a body that is safe to decode.
func ReadBody(r *http.Request, limit int64) ([]byte, error) {
	// Sized in advance, the buffer needn't be copied as it grows.
	buffer := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, limit)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(r.Body, limit+1)); err != nil {
		// Not terminal: the same request may arrive whole next time.
		return nil, fault.New(fault.Busy, "the body did not arrive whole; send it again").Because(err)
	}
	body := buffer.Bytes()
	if int64(len(body)) > limit {
		return nil, invalid("the body is larger than %d KiB", limit>>10)
	}
	if err := jsonlimit.Check("the body", body); err != nil {
		return nil, invalid("%v", err)
	}
	return body, checkSurrogates(body)
}

// checkSurrogates refuses escapes that encoding/json would turn into U+FFFD:
// that would make two different idempotency keys equal.
func checkSurrogates(body []byte) error {
	for i := 0; i < len(body); i++ {
		if body[i] != '\\' {
			continue
		}
		if first := escapedRune(body[i:]); utf16.IsSurrogate(first) {
			i += len(`\ud800`)
			if utf16.DecodeRune(first, escapedRune(body[i:])) == unicode.ReplacementChar {
				return invalid("a string in the body has half of a surrogate pair")
			}
		}
		i++
	}
	return nil
}

// escapedRune returns the value of the \uXXXX that text starts with, or 0.
func escapedRune(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	value, _ := strconv.ParseUint(string(text[2:6]), 16, 16) // 0 if malformed
	return rune(uint16(value))
}

// A longer or stranger key may be a receipt in the wrong place, and isn't repeated.
var unknownField = regexp.MustCompile(`^json: unknown field ("[\w @.-]{1,32}")$`)

// decodeData words every error itself, because the decoder's repeat values.
func decodeData(data json.RawMessage, into any) error {
	defer jsonlimit.TakeTurn()()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("%s must be %s", fieldName(wrong.Field), typeName(wrong.Type))
	}
	if match := unknownField.FindStringSubmatch(err.Error()); match != nil {
		return invalid("data has the unknown field %s", match[1])
	}
	return invalid("data has an unknown or malformed field")
}

// fieldName drops the Go names of embedded structs from the decoder's path.
func fieldName(path string) string {
	names := slices.DeleteFunc(strings.Split(path, "."), func(name string) bool {
		return name == "" || unicode.IsUpper(rune(name[0]))
	})
	if len(names) == 0 {
		return "data"
	}
	return strings.Join(names, ".")
}

func typeName(t reflect.Type) string {
	// A type with a decoder of its own says what it takes.
	if described, ok := reflect.Zero(t).Interface().(interface{ Expected() string }); ok {
		return described.Expected()
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number within ±(2^53-1)"
	}
}
