package sandbox

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// probeTime leaves room for the slow first answer of an emulator that has just started.
const probeTime = 10 * time.Second

// UseEmulators points o at each of Google's emulators that the environment
// names, and never at the real service. Call release after the sandbox closes.
func (o *Options) UseEmulators(ctx context.Context) (release func() error, err error) {
	if o.authEmulator = os.Getenv("FIREBASE_AUTH_EMULATOR_HOST"); o.authEmulator != "" {
		o.Users = auth.NewFirebaseUsers(o.Config.Project)
		if o.enroll, err = emulatorEnroller(ctx, o.Config.Project, o.Users); err != nil {
			return nil, err
		}
	}
	closePubSub, err := o.usePubSubEmulator(ctx)
	if err != nil {
		return nil, err
	}
	closeFirestore, err := o.useFirestoreEmulator(ctx)
	if err != nil {
		return nil, errors.Join(err, closePubSub())
	}
	return func() error { return errors.Join(closeFirestore(), closePubSub()) }, nil
}

func (o *Options) useFirestoreEmulator(ctx context.Context) (release func() error, err error) {
	host := os.Getenv("FIRESTORE_EMULATOR_HOST")
	if host == "" {
		return func() error { return nil }, nil
	}
	firestore, err := db.OpenFirestore(ctx, o.Config.Project, o.Config.Database)
	if err != nil {
		return nil, err
	}
	// The client connects lazily, and would make every request wait for a missing emulator.
	probe, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	if _, err := firestore.Get(probe, []doc.Path{"coinCursors/probe"}); err != nil {
		_ = firestore.Close()
		return nil, fmt.Errorf("no emulator answers at FIRESTORE_EMULATOR_HOST=%s; start it, or unset that to keep the data in memory: %w", host, err)
	}
	o.DB = firestore
	return firestore.Close, nil
}

// CheckStoreURL refuses what can't be a store's base URL. An empty one is fine.
func CheckStoreURL(name, address string) error {
	u, err := url.Parse(address)
	if address == "" || err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.RawQuery+u.Fragment == "" {
		return nil
	}
	return fmt.Errorf("%s must be a base URL such as http://127.0.0.1:8080, not %q", name, address)
}

// ReadRoot reads a certificate from a PEM file.
func ReadRoot(path string) (*x509.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, fmt.Errorf("%s is not a PEM file", path)
	}
	root, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s holds no certificate: %w", path, err)
	}
	return root, nil
}
