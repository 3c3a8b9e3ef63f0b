package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Mistake is a wrong value and the way to fix it. Checks return nil when all
// is well, so cmp.Or picks the first mistake among several.
type Mistake struct {
	Path []string // the keys that lead to the value
	Text string   // the rest of a sentence whose subject is the value
}

func (m *Mistake) Error() string {
	if len(m.Path) == 0 {
		return "the file " + m.Text
	}
	return strings.Trim(fmt.Sprintf("%.300q", strings.Join(m.Path, ".")), `"`) + " " + m.Text
}

// MistakeIf returns a Mistake if wrong is true.
func MistakeIf(wrong bool, format string, args ...any) *Mistake {
	if !wrong {
		return nil
	}
	return &Mistake{Text: fmt.Sprintf(format, args...)}
}

// In puts keys at the start of the path.
func (m *Mistake) In(keys ...string) *Mistake {
	if m != nil {
		m.Path = slices.Concat(keys, m.Path)
	}
	return m
}

// CheckID refuses a name that can't be a document's id, or is probably mistyped.
func CheckID(id string) *Mistake {
	stray := func(r rune) bool { return r == ' ' || r == ',' || !unicode.IsPrint(r) }
	return MistakeIf(!doc.ValidID(id) || utf8.RuneCountInString(id) > 128 || strings.ContainsFunc(id, stray),
		`can't be %.48q; write one id of at most 128 characters, without spaces, commas or "/", and not ".", ".." or "__*__"`, id)
}

// CheckRange refuses a number outside the range.
func CheckRange(n, least, most int64) *Mistake {
	return MistakeIf(n < least || n > most, "can't be %d; write a whole number from %d to %d in plain digits", n, least, most)
}

// each checks a map's size and then its values in order of key, and returns the first mistake.
func each[V any](values map[string]V, most int, check func(key string, value V) *Mistake) *Mistake {
	if len(values) > most {
		return MistakeIf(true, "has %d entries; keep it to %d", len(values), most)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if m := check(key, values[key]); m != nil {
			return m.In(key)
		}
	}
	return nil
}

// CheckPattern checks that all of a text matches a pattern. expected says what to write instead.
func CheckPattern(text, pattern, expected string) *Mistake {
	return MistakeIf(!regexp.MustCompile(`^(`+pattern+`)$`).MatchString(text), "can't be %.48q; write %s", text, expected)
}

// CheckList checks each element, and that no two have the same name.
func CheckList[T any](list []T, check func(T) (name string, _ *Mistake)) *Mistake {
	seen := map[string]bool{}
	for i, element := range list {
		name, mistake := check(element)
		if m := cmp.Or(mistake, MistakeIf(seen[name], "repeats %.48q; remove one", name)); m != nil {
			return m.In(strconv.Itoa(i))
		}
		seen[name] = true
	}
	return nil
}
