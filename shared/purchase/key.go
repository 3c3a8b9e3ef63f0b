package purchase

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/shared/redact"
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

// PlayKey identifies a Play token: a one-time purchase, or a whole subscription.
func PlayKey(token redact.Secret) string { return Key(string(GooglePlay), string(token)) }

// PlayPeriodKey identifies one period of a Play subscription.
func PlayPeriodKey(orderID, productID string) string {
	return Key(string(GooglePlay), orderID, productID)
}

// AppleKey identifies an Apple purchase by the ids that survive restores and
// other devices: a consumable's transactionId; otherwise the
// originalTransactionId, with the webOrderLineItemId for a subscription's period.
func AppleKey(environment string, ids ...string) string {
	return Key(append([]string{string(AppStore), environment}, ids...)...)
}
