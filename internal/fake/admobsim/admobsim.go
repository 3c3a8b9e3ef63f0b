// Package admobsim plays AdMob's server-side verification, as Google documents
// it: it signs callbacks, and serves the list of its public keys.
package admobsim

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

const firstKeyID = 3_000_000_000 // Google's ids don't fit in 32 bits either

// Sim is AdMob. As a handler, it serves the keys.
type Sim struct {
	now func() time.Time

	mu      sync.Mutex
	keys    []*ecdsa.PrivateKey // the last one signs
	views   int
	fetches int
	down    bool
}

// View is a rewarded ad that was watched to its end.
type View struct {
	AdUnit             string
	UserID, CustomData string // as the app set them
	TransactionID      string // default: a new one
	RewardAmount       int    // from the ad unit's settings; default 1
}

// New returns a simulator.
func New(now func() time.Time) *Sim {
	s := &Sim{now: now}
	s.RotateKey()
	return s
}

// RotateKey adds a key, which signs from now on.
func (s *Sim) RotateKey() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = append(s.keys, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
}

// SetDown makes the list of keys fail, or work again.
func (s *Sim) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// Fetches counts the requests for the keys.
func (s *Sim) Fetches() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fetches
}

// Callback returns the query that AdMob would send.
func (s *Sim) Callback(v View) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.views++
	var signed, sent []string
	for _, field := range [][2]string{
		{"ad_network", "5450213213286189855"}, {"ad_unit", v.AdUnit}, {"custom_data", v.CustomData},
		{"reward_amount", strconv.Itoa(max(v.RewardAmount, 1))}, {"reward_item", "Reward"},
		{"timestamp", strconv.FormatInt(s.now().UnixMilli(), 10)},
		{"transaction_id", cmp.Or(v.TransactionID, fmt.Sprintf("%016x%016x", s.now().UnixNano(), s.views))}, {"user_id", v.UserID},
	} {
		if name, value := field[0], field[1]; value != "" {
			signed, sent = append(signed, name+"="+value), append(sent, name+"="+url.QueryEscape(value))
		}
	}
	digest, last := sha256.Sum256([]byte(strings.Join(signed, "&"))), len(s.keys)-1
	signature := base64.RawURLEncoding.EncodeToString(must(ecdsa.SignASN1(rand.Reader, s.keys[last], digest[:])))
	return fmt.Sprintf("%s&signature=%s&key_id=%d", strings.Join(sent, "&"), signature, firstKeyID+int64(last))
}

func (s *Sim) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fetches++; s.down {
		http.Error(w, "unavailable", http.StatusServiceUnavailable)
		return
	}
	var keys []map[string]any
	for i, key := range s.keys {
		der := must(x509.MarshalPKIXPublicKey(&key.PublicKey))
		keys = append(keys, map[string]any{
			"keyId": firstKeyID + int64(i), "base64": der, "pem": string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})),
		})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"keys": keys})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
