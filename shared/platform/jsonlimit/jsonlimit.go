// Package jsonlimit refuses JSON that would be costly to decode. A limit on
// bytes is not enough: three bytes of text, such as "{},", can become hundreds
// in memory. All JSON that a caller controls is checked here before it is decoded.
//
// The checks don't validate syntax, and their errors never quote the input.
package jsonlimit

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	maxDepth = 32
	// An order's line takes five: itself, two keys, and two more for a wrapped integer.
	maxValues = 2048
	// The decoder quotes an unknown key in its error, at several times the length.
	maxKey = 1 << 10
	// This bounds certificates too. Apple's header, with its three, has about 4 KiB.
	maxJWTHeader = 16 << 10
)

// Check refuses text that is nested too deeply, has too many list elements and
// object keys in all, or has a long key. It also refuses invalid UTF-8, which
// triples in size when it is decoded. The error calls the text by the given name.
func Check(name string, text []byte) error {
	var depth, values int
	var valueIsNext bool
	var lastString []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '"':
			lastString = untilQuote(text[i+1:])
			i += len(lastString) + 1
		case '{', '[':
			depth++
		case '}', ']':
			depth, valueIsNext = depth-1, false
		}
		if valueIsNext {
			values++
		}
		valueIsNext = c == '{' || c == '[' || c == ','
		switch {
		case depth > maxDepth:
			return fmt.Errorf("%s is nested more than %d deep", name, maxDepth)
		case values > maxValues:
			return fmt.Errorf("%s has more than %d list elements and object keys", name, maxValues)
		case c == ':' && len(lastString) > maxKey:
			return fmt.Errorf("%s has a key longer than %d KiB", name, maxKey>>10)
		case c == '"' && !utf8.Valid(lastString):
			return fmt.Errorf("%s must be UTF-8", name)
		}
	}
	return nil
}

// untilQuote returns the text before the first quote that is not escaped.
func untilQuote(text []byte) []byte {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			return text[:i]
		case '\\':
			i++
		}
	}
	return text
}

// CheckJWT limits a token's length, and applies Check to its header and
// payload, which libraries decode before they verify the signature.
func CheckJWT(name, token string, maxLength int) error {
	header, rest, _ := strings.Cut(token, ".")
	payload, signature, _ := strings.Cut(rest, ".")
	switch {
	case len(token) > maxLength:
		return fmt.Errorf("%s is longer than %d KiB", name, maxLength>>10)
	case len(header) > maxJWTHeader:
		return fmt.Errorf("%s has a header longer than %d KiB", name, maxJWTHeader>>10)
	case strings.Contains(signature, "."):
		return fmt.Errorf("%s has more than three parts", name)
	}
	for _, part := range []string{header, payload} {
		text, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(part, "=")) // the library refuses bad base64
		if err := Check(name, text); err != nil {
			return err
		}
	}
	return nil
}
