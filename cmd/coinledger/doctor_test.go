package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/internal/applesim"
	"github.com/coinledger/coinledger/internal/doctor"
	"github.com/coinledger/coinledger/internal/playsim"
)

func (o *office) newAppleKey() (string, *ecdsa.PublicKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	o.must(err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	o.must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), &key.PublicKey
}

// deploy makes every host healthy, and returns the secrets. Version 10 of
// each is the one in use: 9 is older, and 11 is disabled.
func (o *office) deploy() map[string]string {
	key, public := o.newAppleKey()
	secrets := map[string]string{"coinledger-log-key": strings.Repeat("k", 64), "coinledger-apple-key": key}
	only := func(bearer string, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+bearer {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	cloud := http.NewServeMux()
	cloud.HandleFunc("GET /v1/projects/sleuth-prod/secrets/{name}/versions", func(w http.ResponseWriter, r *http.Request) {
		if secrets[r.PathValue("name")] == "" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		_, _ = fmt.Fprint(w, `{"versions": [{"name": "s/11", "state": "DISABLED"}, {"name": "s/10", "state": "ENABLED"}, {"name": "s/9", "state": "ENABLED"}]}`)
	})
	cloud.HandleFunc("GET /v1/projects/sleuth-prod/secrets/{name}/versions/10:access", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"payload": map[string][]byte{"data": []byte(secrets[r.PathValue("name")])}})
	})
	cloud.HandleFunc("POST /v1/projects/-/serviceAccounts/coinledger-stores@sleuth-prod.iam.gserviceaccount.com:generateAccessToken",
		func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "/auth/androidpublisher") {
				_, _ = fmt.Fprint(w, `{"accessToken": "the-account"}`)
			}
		})
	apple := applesim.New(applesim.Options{Apps: map[string]int64{officeApp: 1234567890}, APIKey: public})
	o.hosts["secretmanager.googleapis.com"] = only("the-user", cloud)
	o.hosts["iamcredentials.googleapis.com"] = only("the-user", cloud)
	o.hosts["androidpublisher.googleapis.com"] = only("the-account", o.Simulators.Play)
	o.hosts["api.storekit.apple.com"] = apple.Handler(applesim.Production)
	o.hosts["api.storekit-sandbox.apple.com"] = apple.Handler(applesim.Sandbox)
	return secrets
}

func TestDoctorCommand(t *testing.T) {
	answer := func(status int) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	}
	edit := func(o *office, old, new string) {
		text, err := os.ReadFile("coinledger.yaml")
		o.must(err)
		o.write("coinledger.yaml", strings.Replace(string(text), old, new, 1))
	}
	for name, c := range map[string]struct {
		harm     func(o *office, secrets map[string]string)
		statuses string // the initials, for: configuration, functions, log key, Apple key, Play, App Store
		words    string
	}{
		"healthy":           {func(*office, map[string]string) {}, "oooooo", "coinledger-log-key, version 10"},
		"misspelt key":      {func(o *office, _ map[string]string) { edit(o, "region:", "regoin:") }, "fsssss", "line 5"},
		"example namespace": {func(o *office, _ map[string]string) { edit(o, "11111111", "6f1c2a0e") }, "fooooo", "random UUID"},
		"not deployed":      {func(o *office, _ map[string]string) { o.hosts[officeFunctions] = answer(404) }, "ofoooo", "run deploy.sh"},
		"no secrets":        {func(_ *office, s map[string]string) { clear(s) }, "ooffos", "--apple-key FILE"},
		"short log key":     {func(_ *office, s map[string]string) { s["coinledger-log-key"] = "hunter2" }, "oofooo", "at least 32"},
		"not a key":         {func(_ *office, s map[string]string) { s["coinledger-apple-key"] = "hunter2" }, "ooofos", ".p8"},
		"another key":       {func(o *office, s map[string]string) { s["coinledger-apple-key"], _ = o.newAppleKey() }, "ooooof", "appStore.keyId"},
		"not invited":       {func(o *office, _ map[string]string) { o.Simulators.Play.Down(playsim.Fault{Status: 401}) }, "oooofo", "invite"},
		"can't impersonate": {func(o *office, _ map[string]string) {
			o.hosts["iamcredentials.googleapis.com"] = answer(403)
		}, "oooofo", "serviceAccountTokenCreator"},
		"keys in variables": {func(o *office, s map[string]string) {
			delete(o.hosts, "secretmanager.googleapis.com")
			o.Setenv("COINLEDGER_LOG_KEY", s["coinledger-log-key"])
			o.Setenv("COINLEDGER_APPLE_KEY", s["coinledger-apple-key"])
		}, "oooooo", "COINLEDGER_APPLE_KEY"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t)
			c.harm(o, o.deploy())
			o.run("", "doctor").shows(c.words).hides("hunter2", "kkkk", "PRIVATE KEY-", "the-account", "the-user")

			var report doctor.Report
			r := o.run("", "doctor --json")
			r.decode(&report)
			statuses := ""
			for _, check := range report.Checks {
				statuses += check.Status[:1]
			}
			if healthy := !strings.Contains(c.statuses, "f"); statuses != c.statuses || report.OK != healthy || (r.err == nil) != healthy {
				t.Errorf("got %s and %v, want %s:\n%s", statuses, r.err, c.statuses, r.out)
			}
		})
	}
}

func TestDoctorCommandFindsASandboxsStoreDown(t *testing.T) {
	o := newOffice(t)
	at := o.startSandbox()
	o.Simulators.Play.Down(playsim.Fault{})
	o.run("", "doctor --sandbox "+at).fails("failed Google Play", "ok App Store")
}
