package sandbox

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/config"
)

func TestASilentEmulatorStopsTheStart(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", "")
	t.Setenv("FIRESTORE_EMULATOR_HOST", silent.Addr().String())
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	var o Options
	o.Config = &config.Config{Project: "demo-silent", Database: "coins"}
	if _, err := o.UseEmulators(ctx); err == nil || !strings.Contains(err.Error(), "FIRESTORE_EMULATOR_HOST="+silent.Addr().String()) {
		t.Errorf("got %v, want an error that names the variable", err)
	}
}
