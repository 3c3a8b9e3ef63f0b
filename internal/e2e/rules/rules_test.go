// Package rules_test checks firestore.rules on the emulator, as apps meet them.
package rules_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/emulator"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

type object = map[string]any

// want sends a request as uid, or signed out if that is empty, and checks its status.
func want(t *testing.T, status int, uid, method, url string, body any) {
	t.Helper()
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if uid != "" {
		claims := jwt.MapClaims{"sub": uid, "user_id": uid, "coinOperator": uid == "operator"}
		token, err := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != status {
		t.Errorf("%s %s as %q: got %d, want %d: %s", method, url, uid, response.StatusCode, status, answer)
	}
}

func TestPlayersReadTheirOwnWalletAndWriteNothing(t *testing.T) {
	e, err := emulator.StartWithRules(t.Context(), "../../../firestore.rules")
	dbtest.NeedEmulator(t, err)
	defer e.Stop()
	t.Setenv(emulator.HostVariable, e.Host)
	project := dbtest.Project()
	root := "http://" + e.Host + "/v1/projects/" + project + "/databases/" + dbtest.Database + "/documents"

	d := dbtest.Open(t, project, dbtest.Database)
	paths := []string{
		"coinWallets/a", "coinWallets/a/ledger/1", "coinWallets/a/entitlements/1", "coinWallets/a/purchases/1",
		"coinReceipts/a", "coinRejections/a", "coinInbox/a", "coinAudit/a", "coinOrders/a", "coinLicenses/a", "coinCursors/a",
		"coinCatalog/head", "coinCatalogVersions/1", "coinCatalogChunks/a",
	}
	for _, path := range paths {
		if err := d.Commit(t.Context(), []doc.Write{{Path: doc.Path(path), Value: &struct{ UID string }{"a"}}}); err != nil {
			t.Fatal(err)
		}
	}
	before := dbtest.Dump(t, d)

	for _, uid := range []string{"a", "b", "operator", ""} {
		for _, path := range paths {
			read, list := http.StatusForbidden, http.StatusForbidden
			if uid == "a" && strings.HasPrefix(path, "coinWallets/a") {
				read = http.StatusOK
			}
			if uid == "a" && strings.HasPrefix(path, "coinWallets/a/") {
				list = http.StatusOK
			}
			url := root + "/" + path
			collection := url[:strings.LastIndexByte(url, '/')]
			want(t, read, uid, http.MethodGet, url, nil)
			want(t, list, uid, http.MethodGet, collection, nil)
			want(t, http.StatusForbidden, uid, http.MethodPatch, url, object{})
			want(t, http.StatusForbidden, uid, http.MethodDelete, url, nil)
			want(t, http.StatusForbidden, uid, http.MethodPost, collection+"?documentId=b", object{})
		}
		want(t, http.StatusForbidden, uid, http.MethodPost, root+":runQuery",
			object{"structuredQuery": object{"from": []object{{"collectionId": "ledger", "allDescendants": true}}}})
	}
	// An app starts listening before its wallet exists.
	want(t, http.StatusNotFound, "b", http.MethodGet, root+"/coinWallets/b", nil)

	if diff := cmp.Diff(before, dbtest.Dump(t, d)); diff != "" || len(before) != len(paths) {
		t.Errorf("of %d documents, these changed:\n%s", len(before), diff)
	}
}
