package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/coinledger/coinledger/shared/doc"
)

// Scalars are read from their text as written. YAML's own guess at a type would
// turn 010 into 8, and the key id 12345E6789 into infinity.

const maxIDLength = 128

var flagWords = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (v value) text(f format, fallback string) string {
	if !v.is(yaml.ScalarNode, f.mend) {
		return fallback
	}
	if !f.pattern.MatchString(v.node.Value) {
		v.refuse(f.mend)
	}
	return v.node.Value
}

// id reads a name that may become a document's id.
func (v value) id() string {
	const mend = `one id of at most 128 characters, without spaces, commas or "/", and not ".", ".." or "__*__"`
	if !v.is(yaml.ScalarNode, "an id") {
		return ""
	}
	id := v.node.Value
	stray := func(r rune) bool { return r == ' ' || r == ',' || !unicode.IsPrint(r) }
	if !doc.ValidID(id) || utf8.RuneCountInString(id) > maxIDLength || strings.ContainsFunc(id, stray) {
		v.refuse(mend)
	}
	// "entitlement: no" would otherwise grant an entitlement called "no".
	if _, isFlag := flagWords[strings.ToLower(id)]; isFlag && v.node.Style == 0 {
		v.refuse("an id, in quotes if it really is this word")
	}
	return id
}

// choice reads one of the options, of which the first is the default.
func (v value) choice(options ...string) string {
	mend := strings.Join(options, " or ")
	if !v.is(yaml.ScalarNode, mend) {
		return options[0]
	}
	word := strings.ToLower(v.node.Value)
	if word == "false" { // what YAML 1.1 tools make of off
		word = "off"
	}
	if !slices.Contains(options, word) {
		v.refuse(mend)
	}
	return word
}

func (v value) flag() bool {
	const mend = "true or false"
	if !v.is(yaml.ScalarNode, mend) {
		return false
	}
	flag, ok := flagWords[strings.ToLower(v.node.Value)]
	if !ok {
		v.refuse(mend)
	}
	return flag
}

func (v value) number(least, most, fallback int64) int64 {
	if v.absent() {
		return fallback
	}
	mend := fmt.Sprintf("a whole number from %d to %d in plain digits, without separators or leading zeros", least, most)
	if !v.is(yaml.ScalarNode, mend) {
		return fallback
	}
	n, err := strconv.ParseInt(v.node.Value, 10, 64)
	if err != nil || strconv.FormatInt(n, 10) != v.node.Value || n < least || n > most {
		v.refuse(mend)
	}
	return n
}

func (v value) instant() time.Time {
	const mend = "a date and time with its zone, such as 2026-01-01T00:00:00Z or 2026-01-01T00:00:00+09:00"
	if !v.is(yaml.ScalarNode, mend) {
		return time.Time{}
	}
	text := strings.Replace(strings.ToUpper(v.node.Value), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	v.refuse(mend)
	return time.Time{}
}
