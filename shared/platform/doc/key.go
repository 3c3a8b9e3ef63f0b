package doc

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// Key hashes its parts into a document id. It is a plain SHA-256 because the
// ids are locks: a keyed hash would open them all when the key was rotated.
// Each part is prefixed with its length, so no two lists give the same input.
func Key(parts ...string) string {
	var input []byte
	for _, part := range parts {
		input = append(strconv.AppendInt(input, int64(len(part)), 10), ':')
		input = append(input, part...)
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:])
}

// IsKey reports whether id has the form that Key gives.
func IsKey(id string) bool {
	return len(id) == 2*sha256.Size && strings.Trim(id, "0123456789abcdef") == ""
}
