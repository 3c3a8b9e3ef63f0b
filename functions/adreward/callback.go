package adreward

import (
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/fault"
)

const maxQuery = 16 << 10

// The signature and its key are the last two parameters, and cover all before them.
var signedQuery = regexp.MustCompile(`^(.+)&signature=([\w-]+)(?:=|%3[Dd]){0,2}&key_id=([0-9]{1,20})$`)

// callback is what Google signed.
type callback struct{ adUnit, transactionID, userID string }

// verify checks a callback's signature, and reads it.
func verify(ctx context.Context, keys *keyring, rawQuery string) (callback, error) {
	if len(rawQuery) > maxQuery {
		return callback{}, fault.New(fault.InvalidRequest, "the query is larger than %d KiB", maxQuery>>10)
	}
	parts := signedQuery.FindStringSubmatch(rawQuery)
	if parts == nil {
		return callback{}, fault.New(fault.InvalidRequest, "the query must end with AdMob's signature and key_id")
	}
	signature, err := base64.RawURLEncoding.DecodeString(parts[2])
	if err != nil {
		return callback{}, fault.New(fault.InvalidRequest, "the signature is not in base64")
	}
	key, err := keys.find(ctx, parts[3])
	if err != nil {
		return callback{}, err
	}
	// Google signs the decoded text. It has sent a space both as %20 and as a plus sign.
	for _, decode := range []func(string) (string, error){url.QueryUnescape, url.PathUnescape} {
		text, err := decode(parts[1])
		if digest := sha256.Sum256([]byte(text)); err == nil && ecdsa.VerifyASN1(key, digest[:], signature) {
			return read(text)
		}
	}
	return callback{}, fault.New(fault.InvalidReceipt, "the signature is not AdMob's")
}

// read takes the fields from the signed text, and never from the URL. In that text
// an app's custom_data can pose as further fields, so none of ours may come twice.
func read(text string) (c callback, err error) {
	fields := map[string]*string{"ad_unit": &c.adUnit, "transaction_id": &c.transactionID, "user_id": &c.userID}
	seen := map[string]bool{}
	for pair := range strings.SplitSeq(text, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if field := fields[name]; field != nil {
			if seen[name] {
				return callback{}, fault.New(fault.InvalidRequest, "the callback has %s twice", name)
			}
			*field, seen[name] = value, true
		}
	}
	if c.transactionID == "" {
		return callback{}, fault.New(fault.InvalidRequest, "the callback has no transaction_id")
	}
	return c, nil
}
