package adreward

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const (
	keysKeptFor = 24 * time.Hour // the most that Google allows
	// Anyone can name a key that doesn't exist, and each such callback asks for a fetch.
	fetchesPerMinute = 4
	fetchTimeout     = 5 * time.Second
	maxKeysBytes     = 1 << 20
)

// KeySource is where AdMob publishes its public keys.
type KeySource struct {
	URL  string
	HTTP *http.Client
}

// keyring is an instance's copy of those keys.
type keyring struct {
	source   KeySource
	now      func() time.Time
	latest   atomic.Pointer[keySet]
	fetching singleflight.Group
	fetches  *callable.Limiter
}

type keySet struct {
	byID      map[string]*ecdsa.PublicKey
	fetchedAt time.Time
}

func newKeyring(source KeySource, now func() time.Time) *keyring {
	return &keyring{source: source, now: now, fetches: callable.NewLimiter(fetchesPerMinute, now)}
}

// find returns the key with an id. It fetches the list again if that is old or lacks the key.
func (k *keyring) find(ctx context.Context, id string) (*ecdsa.PublicKey, error) {
	set := k.latest.Load()
	usable := set != nil && k.now().Sub(set.fetchedAt) < keysKeptFor
	if usable && set.byID[id] != nil {
		return set.byID[id], nil
	}
	if !usable || k.fetches.Take("") == nil {
		_, err, _ := k.fetching.Do("", func() (any, error) { return nil, k.fetch(context.WithoutCancel(ctx)) })
		if err != nil {
			return nil, fault.New(fault.StoreUnavailable, "AdMob's keys can't be fetched now").Because(err)
		}
	}
	if key := k.latest.Load().byID[id]; key != nil {
		return key, nil
	}
	return nil, fault.New(fault.InvalidReceipt, "AdMob has no key %s", id)
}

func (k *keyring) fetch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, k.source.URL, nil)
	if err != nil {
		return err
	}
	response, err := k.source.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d", response.StatusCode)
	}
	var list struct {
		Keys []struct {
			ID  json.Number `json:"keyId"`
			DER []byte      `json:"base64"`
		} `json:"keys"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxKeysBytes)).Decode(&list); err != nil {
		return err
	}
	set := &keySet{byID: map[string]*ecdsa.PublicKey{}, fetchedAt: k.now()}
	for _, listed := range list.Keys {
		parsed, _ := x509.ParsePKIXPublicKey(listed.DER) // a key on a curve that Go lacks must not spoil the others
		if key, ok := parsed.(*ecdsa.PublicKey); ok {
			set.byID[listed.ID.String()] = key
		}
	}
	if len(set.byID) == 0 {
		return errors.New("the list has no usable key")
	}
	k.latest.Store(set)
	return nil
}
