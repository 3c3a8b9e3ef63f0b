package jsonlimit_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/shared/platform/jsonlimit"
)

func zeros(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]" }

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func want(t *testing.T, input string, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("%.60s: got %v, want %q", input, err, words)
	}
}

func TestCheck(t *testing.T) {
	for text, words := range map[string]string{
		"":          "",
		zeros(2048): "",
		zeros(2049): "it has more than 2048 list elements and object keys",
		`{"` + strings.Repeat("k", 1024) + `":"` + strings.Repeat("v", 2000) + `"}`: "",
		`{"` + strings.Repeat("k", 1025) + `" :0}`:                                  "it has a key longer than 1 KiB",
		"[\"\xff\"]":                    "it must be UTF-8",
		`["한\`:                          "",
		nested(32):                      "",
		nested(33):                      "it is nested more than 32 deep",
		`"\"` + zeros(3000) + `"`:       "",
		`["\\",` + zeros(3000) + `,""]`: "more than 2048",
	} {
		want(t, text, jsonlimit.Check("it", []byte(text)), words)
	}
}

// randomValue returns a value, and the number of elements and keys in it.
func randomValue(random *rand.Rand, depth int) (value any, count int) {
	const tricky = `\"[{,:}] \`
	if depth == 0 || random.IntN(4) == 0 {
		return []any{nil, 1.5, tricky[random.IntN(len(tricky)):]}[random.IntN(3)], 0
	}
	list, object := []any{}, map[string]any{}
	for i := range random.IntN(5) {
		inner, n := randomValue(random, depth-1)
		list, object[fmt.Sprint(i, tricky)], count = append(list, inner), inner, count+n+1
	}
	return []any{list, object}[random.IntN(2)], count
}

func TestTheCountIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		value, count := randomValue(random, 4)
		text, err := json.MarshalIndent(value, "\r", "\t")
		if err != nil {
			t.Fatal(err)
		}
		for over, words := range []string{"", "more than 2048"} {
			padded := "[ " + string(text) + ",[ ]," + zeros(2048-3-count+over) + "]"
			want(t, padded, jsonlimit.Check("it", []byte(padded)), words)
		}
	}
}

func TestCheckJWT(t *testing.T) {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	for token, words := range map[string]string{
		encode(zeros(2048)) + "." + encode(zeros(2048)) + ".c2ln": "",
		encode(zeros(2049)) + ".e30.":                             "more than 2048",
		"e30." + encode(zeros(2049)) + "=.":                       "more than 2048",
		"e30.\n" + encode(nested(33)) + ".":                       "nested",
		strings.Repeat("A", 16<<10) + "..":                        "",
		strings.Repeat("A", 16<<10+1) + "..":                      "header longer than 16 KiB",
		".." + strings.Repeat("A", 32<<10-2):                      "",
		".." + strings.Repeat("A", 32<<10-1):                      "it is longer than 32 KiB",
		"e30.e30..":                                               "more than three parts",
	} {
		want(t, token, jsonlimit.CheckJWT("it", token, 32<<10), words)
	}
}
