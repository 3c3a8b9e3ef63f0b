package apple

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/coinledger/coinledger/shared/platform/jsonlimit"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

const (
	appleRootG3  = "9b219d0fbff36a5fb32090571906bceea68617c833a3f61b81e962a8e64db8af"
	maxJWSLength = 256 << 10
	maxClockLead = 24 * time.Hour
	cachedChains = 16
)

// Developers' certificates chain to Apple's root too. These mark the App Store's.
var (
	leafMarker         = asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 6, 11, 1}
	intermediateMarker = asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 6, 2, 1}
)

// The reasons are fixed texts, since a library's error may quote its input.
var (
	errMalformed = errors.New("it is not a JWS")
	errXcode     = errors.New("it comes from Xcode or LocalTesting, which Apple doesn't sign (buy in the sandbox)")
	errFuture    = errors.New("its signedDate is in the future")
	errChain     = errors.New("its certificates are not the App Store's, or were not valid at its signedDate")
	errSignature = errors.New("its signature is wrong")
	errPayload   = errors.New("a field of its payload has the wrong type")
)

// Pin names a root by the SHA-256 of its public key, in hexadecimal. Unlike
// the certificate's own hash, that survives a reissue.
func Pin(cert *x509.Certificate) string {
	sum := sha256.Sum256(cert.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:])
}

// verifier checks Apple's signatures offline.
type verifier struct {
	roots   []string
	now     func() time.Time
	parser  *jwt.Parser
	trusted *lru.Cache[[3]string, []*x509.Certificate] // by x5c; spares two P-384 checks a JWS
}

func newVerifier(roots []string, now func() time.Time) (*verifier, error) {
	if len(roots) == 0 {
		roots = []string{appleRootG3}
	}
	trusted, err := lru.New[[3]string, []*x509.Certificate](cachedChains)
	if err != nil {
		return nil, err
	}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"ES256"}), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())
	return &verifier{roots: slices.Clone(roots), now: now, parser: parser, trusted: trusted}, nil
}

// envelope holds a payload unread, but for what it takes to check it.
type envelope struct {
	jwt.RegisteredClaims
	payload []byte
	peek    struct {
		SignedDate  float64 `json:"signedDate"` // Xcode's is fractional
		Environment string  `json:"environment"`
	}
}

func (e *envelope) UnmarshalJSON(payload []byte) error {
	e.payload = slices.Clone(payload)
	return json.Unmarshal(payload, &e.peek)
}

// read verifies a JWS, and only then decodes its payload.
func (v *verifier) read(jws redact.Secret, into any) error {
	defer jsonlimit.TakeTurn()()
	if err := jsonlimit.CheckJWT("it", string(jws), maxJWSLength); err != nil {
		return err
	}
	var claims envelope
	var refusal error
	_, err := v.parser.ParseWithClaims(string(jws), &claims, func(token *jwt.Token) (any, error) {
		var key *ecdsa.PublicKey
		key, refusal = v.signer(token.Header, &claims)
		return key, refusal
	})
	switch {
	case refusal != nil:
		return refusal
	case errors.Is(err, jwt.ErrTokenMalformed):
		return errMalformed
	case err != nil:
		return errSignature
	case json.Unmarshal(claims.payload, into) != nil:
		return errPayload
	}
	return nil
}

// signer checks the chain as of the signing, since a device keeps a JWS for
// longer than its leaf certificate lasts.
func (v *verifier) signer(header map[string]any, claims *envelope) (*ecdsa.PublicKey, error) {
	if env := claims.peek.Environment; env == "Xcode" || env == "LocalTesting" || header["kid"] == "Apple_Xcode_Key" {
		return nil, errXcode
	}
	at := v.now()
	if claims.peek.SignedDate > float64(at.Add(maxClockLead).UnixMilli()) {
		return nil, errFuture
	}
	if claims.peek.SignedDate > 0 {
		at = time.UnixMilli(int64(claims.peek.SignedDate))
	}
	var x5c [3]string
	list, _ := header["x5c"].([]any)
	if len(list) != len(x5c) {
		return nil, errChain
	}
	for i := range x5c {
		x5c[i], _ = list[i].(string)
	}
	return v.leafKey(x5c, at)
}

func (v *verifier) leafKey(x5c [3]string, at time.Time) (*ecdsa.PublicKey, error) {
	chain, ok := v.trusted.Get(x5c)
	if !ok {
		if chain = v.trust(x5c, at); chain == nil {
			return nil, errChain
		}
		v.trusted.Add(x5c, chain)
	}
	for _, cert := range chain {
		if at.Before(cert.NotBefore) || at.After(cert.NotAfter) {
			return nil, errChain
		}
	}
	key, ok := chain[0].PublicKey.(*ecdsa.PublicKey)
	if !ok {
		return nil, errChain
	}
	return key, nil
}

// trust returns leaf, intermediate and root if they are the App Store's, or nil.
func (v *verifier) trust(x5c [3]string, at time.Time) []*x509.Certificate {
	var certs [3]*x509.Certificate
	for i, text := range x5c {
		der, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil
		}
		if certs[i], err = x509.ParseCertificate(der); err != nil {
			return nil
		}
	}
	if !slices.Contains(v.roots, Pin(certs[2])) {
		return nil
	}
	options := x509.VerifyOptions{
		Intermediates: x509.NewCertPool(), Roots: x509.NewCertPool(),
		CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	options.Intermediates.AddCert(certs[1])
	options.Roots.AddCert(certs[2])
	chains, err := certs[0].Verify(options)
	if err != nil {
		return nil
	}
	for _, chain := range chains {
		if len(chain) == len(certs) && marked(chain[0], leafMarker) && marked(chain[1], intermediateMarker) {
			return chain
		}
	}
	return nil
}

func marked(cert *x509.Certificate, marker asn1.ObjectIdentifier) bool {
	return slices.ContainsFunc(cert.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(marker) })
}
