// Package dbtest runs a test on both databases: the in-memory one, and
// Google's Firestore emulator where there is one.
package dbtest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/firestore"

	"github.com/coinledger/coinledger/internal/fake/emulator"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Database is the id of the database that tests get in the emulator.
const Database = "coins"

// One emulator serves a test binary, from the first test that needs it.
var (
	inMain   bool
	start    sync.Once
	running  *emulator.Emulator
	startErr error
)

// Main runs the tests and then stops the emulator. Call it from TestMain.
func Main(m *testing.M) {
	inMain = true
	code := m.Run()
	if running != nil {
		running.Stop()
	}
	if errors.Is(startErr, emulator.ErrNotFound) {
		fmt.Fprintf(os.Stderr, "These tests ran on the in-memory database alone, because %v.\n", startErr)
	}
	os.Exit(code)
}

// Each runs test as the subtests "memory" and "firestore", each on an empty
// database. The first one's is a *memdb.DB.
func Each(t *testing.T, test func(t *testing.T, d db.DB)) {
	t.Helper()
	t.Run("memory", func(t *testing.T) { test(t, memdb.New()) })
	t.Run("firestore", func(t *testing.T) { test(t, Firestore(t)) })
}

// EmulatorHost returns the emulator's host:port. Without an emulator it skips
// the test, or fails it if CI is set.
func EmulatorHost(t testing.TB) string {
	t.Helper()
	if !inMain {
		t.Fatal("nothing would stop the emulator: add func TestMain(m *testing.M) { dbtest.Main(m) }")
	}
	start.Do(func() { running, startErr = emulator.Start(context.Background()) })
	NeedEmulator(t, startErr)
	return running.Host
}

// NeedEmulator ends the test if starting an emulator failed with err. It skips
// if none is installed and CI isn't set, and fails otherwise.
func NeedEmulator(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, emulator.ErrNotFound) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Project returns the id of a project that no other test uses.
func Project() string { return "demo-" + strings.ToLower(rand.Text()[:20]) }

// Firestore returns an empty database in the emulator.
func Firestore(t testing.TB) db.DB {
	t.Helper()
	return Open(t, Project(), Database)
}

// Open returns a given database in the emulator, such as one that a sandbox uses too.
func Open(t testing.TB, project, database string) db.DB {
	t.Helper()
	EmulatorHost(t)
	client, err := running.Client(context.Background(), project, database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	d, err := db.OpenFirestoreAt(context.Background(), running.Host, project, database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return &emulated{d, client, "projects/" + project + "/databases/" + database + "/documents"}
}

type emulated struct {
	db.DB
	client *firestore.Client
	root   string
}

// Dump returns every document of a database from this package or memdb, or of
// a wrapper that leads to one through a method Unwrap() db.DB.
func Dump(t testing.TB, d db.DB) map[doc.Path]map[string]any {
	t.Helper()
	switch d := d.(type) {
	case *memdb.DB:
		return d.Dump()
	case interface{ Unwrap() db.DB }:
		return Dump(t, d.Unwrap())
	case *emulated:
		all, err := d.dump()
		if err != nil {
			t.Fatalf("listing the emulator's documents: %v", err)
		}
		return all
	}
	t.Fatalf("a %T can't be dumped: give it a method Unwrap() db.DB", d)
	return nil
}

func (e *emulated) dump() (map[doc.Path]map[string]any, error) {
	refs, err := e.list()
	if err != nil {
		return nil, err
	}
	snapshots, err := e.client.GetAll(context.Background(), refs)
	all := map[doc.Path]map[string]any{}
	for _, s := range snapshots {
		if s.Exists() {
			all[doc.Path(strings.TrimPrefix(s.Ref.Path, e.root+"/"))] = s.Data()
		}
	}
	return all, err
}

// list finds the documents of every collection in one query, which the Go
// client has no way to ask for.
func (e *emulated) list() ([]*firestore.DocumentRef, error) {
	const everything = `{"structuredQuery": {"from": [{"allDescendants": true}], "select": {"fields": [{"fieldPath": "__name__"}]}}}`
	request, err := http.NewRequest(http.MethodPost, "http://"+running.Host+"/v1/"+e.root+":runQuery", strings.NewReader(everything))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer owner")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var rows []struct{ Document *struct{ Name string } }
	err = json.NewDecoder(response.Body).Decode(&rows)
	var refs []*firestore.DocumentRef
	for _, row := range rows {
		if row.Document != nil {
			refs = append(refs, e.client.Doc(strings.TrimPrefix(row.Document.Name, e.root+"/")))
		}
	}
	return refs, err
}
