package purchase_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/stores/apple"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
)

// These values are stored as locks and as marks on purchases. Changing one would
// credit old receipts again, or strand purchases. They were worked out apart
// from this code, with Python's hashlib and uuid.
func TestStoredDerivationsNeverChange(t *testing.T) {
	namespace := uuid.MustParse("6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90")
	for name, c := range map[string][2]string{
		"Play token":           {play.Key("token"), "6ca6599e528a68b72c96ca4756acb39057043b7ce15dd8c23e4127c7383a4a58"},
		"Play period":          {play.PeriodKey("GPA.1234-5678-9012-34567..0", "monthly_pass"), "88c118fa1eb5aec9736071cf3eb71e1cae14267900c220bd8635e21b65b68e81"},
		"Apple":                {apple.Key("Production", "2000000001"), "5968e44555cf124d09796083d5ae93287e9adf6255ffdc6e08e11d8f8fec60f1"},
		"Apple's Sandbox":      {apple.Key("Sandbox", "2000000001"), "f788344cc427d27b9d7399dc43193fae688f8ba9b32b76f6eb94947cc1898685"},
		"Apple period":         {apple.Key("Production", "2000000001", "3000000001"), "534cf039c48e4b9ba55b54f455b91de299f190b4247e6803280f6d2f85370f00"},
		"length in bytes":      {doc.Key("힌트"), "f83e831b8bb9e8324313ce0cc2849378f2cb506eb21b95464ccf15e0a8682a54"},
		"account token":        {purchase.AccountToken(namespace, "alice"), "b275d1b5-766b-5738-b785-0acef9143b9e"},
		"a uid in Korean":      {purchase.AccountToken(namespace, "플레이어"), "d036f29b-b0de-51f9-81c1-479d70646bcc"},
		"upper-case mark":      {purchase.ParseAccountToken("B275D1B5-766B-5738-B785-0ACEF9143B9E"), "b275d1b5-766b-5738-b785-0acef9143b9e"},
		"mark that is no UUID": {purchase.ParseAccountToken("alice"), "00749e47469e1a32fa047b5ee9a730b28436419db3f1d18020755336efc9c363"},
		"no mark":              {purchase.ParseAccountToken(""), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %s, want %s", name, c[0], c[1])
		}
	}
}

func TestPartsCannotRunTogether(t *testing.T) {
	seen := map[string][]string{}
	for _, parts := range [][]string{{}, {""}, {"", ""}, {"ab"}, {"a", "b"}, {"ab", ""}, {"a:b"}, {"a1:b"}, {"1:a1:b"}} {
		key := doc.Key(parts...)
		if other, taken := seen[key]; taken {
			t.Errorf("%q and %q share a key", parts, other)
		}
		seen[key] = parts
	}
}

func TestIsKey(t *testing.T) {
	key := doc.Key("x")
	for id, want := range map[string]bool{key: true, "": false, key[1:]: false, key + "0": false, strings.ToUpper(key): false, key[:30] + "/" + key[31:]: false} {
		if doc.IsKey(id) != want {
			t.Errorf("IsKey(%q) should be %t", id, want)
		}
	}
}
