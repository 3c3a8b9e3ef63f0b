// Package redact keeps receipts, tokens and keys out of logs and answers.
//
// A Secret prints as a placeholder wherever it is formatted or marshalled. The
// one way to log something about it is Redactor.Attr.
package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
)

// MinKeyLength is the shortest HMAC key accepted, in bytes.
const MinKeyLength = 32

const placeholder = "[redacted]"

// Secret is text that must not be printed. Convert it to a string to use it.
type Secret string

// Format implements fmt.Formatter for every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, placeholder) }

// MarshalText covers encoding/json and log/slog.
func (Secret) MarshalText() ([]byte, error) { return []byte(placeholder), nil }

// Redactor describes secrets for the log.
type Redactor struct{ key Secret }

// New returns a Redactor that fingerprints with key.
func New(key Secret) (*Redactor, error) {
	if len(key) < MinKeyLength {
		return nil, fmt.Errorf("the log key has %d bytes and needs at least %d", len(key), MinKeyLength)
	}
	return &Redactor{key: key}, nil
}

// Format keeps the key out of prints: fmt skips the methods of unexported fields.
func (Redactor) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, placeholder) }

// Fingerprint is the same for equal secrets, and can't be checked against a
// guess without the key.
func (r *Redactor) Fingerprint(s Secret) string {
	mac := hmac.New(sha256.New, []byte(r.key))
	mac.Write([]byte(s))
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// Attr describes s by its fingerprint, a mask and its length.
func (r *Redactor) Attr(name string, s Secret) slog.Attr {
	return slog.Group(name, "fingerprint", r.Fingerprint(s), "mask", mask(s), "length", len(s))
}

// mask shows enough to tell a JWS from a token, and nothing of a short value.
func mask(s Secret) string {
	const shown, shortest = 4, 40
	if len(s) < shortest {
		return "***"
	}
	return string(s[:shown]) + "***"
}
