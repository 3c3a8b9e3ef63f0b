package purchase

import (
	"github.com/google/uuid"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// AccountToken is the mark that a player's app puts on its purchases.
func AccountToken(namespace uuid.UUID, uid string) string {
	return uuid.NewSHA1(namespace, []byte(uid)).String()
}

// LooksOurs reports whether a token has the form of those that AccountToken makes.
func LooksOurs(token string) bool {
	id, err := uuid.Parse(token)
	return err == nil && id.Version() == 5
}

// ParseAccountToken gives a store's mark in the form that AccountToken does.
// One that is no UUID still marks the purchase as somebody's; it is hashed,
// since an earlier backend may have put a uid there.
func ParseAccountToken(mark string) string {
	if mark == "" {
		return ""
	}
	if id, err := uuid.Parse(mark); err == nil {
		return id.String()
	}
	return doc.Key("foreign mark", mark)
}
