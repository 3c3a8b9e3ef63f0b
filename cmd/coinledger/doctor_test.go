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
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coinledger/coinledger/internal/cli/doctor"
	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

func (o *office) newAppleKey() (string, *ecdsa.PublicKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	o.must(err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	o.must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), &key.PublicKey
}

// only refuses requests without the given token.
func only(bearer string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+bearer {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func answering(status int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

// deploy makes every host healthy. Version 10 of each
// secret is the one in use: 9 is older, and 11 is disabled.
func (o *office) deploy() *deployment {
	key, public := o.newAppleKey()
	secrets := map[string]string{"coinledger-log-key": strings.Repeat("k", 64), "coinledger-apple-key": key}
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
	cloud.HandleFunc("POST /v1/projects/-/serviceAccounts/{call}", func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimSuffix(r.PathValue("call"), "@sleuth-prod.iam.gserviceaccount.com:generateAccessToken")
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "/auth/androidpublisher") {
			token += "-at-play"
		}
		_, _ = fmt.Fprintf(w, `{"accessToken": "token-of-%s"}`, token)
	})
	apple := applesim.New(applesim.Options{Apps: map[string]int64{officeApp: 1234567890}, APIKey: public})
	o.hosts["secretmanager.googleapis.com"] = only("the-user", cloud)
	o.hosts["iamcredentials.googleapis.com"] = only("the-user", cloud)
	o.hosts["androidpublisher.googleapis.com"] = only("token-of-coinledger-stores-at-play", o.Simulators.Play)
	o.hosts["api.storekit.apple.com"] = apple.Handler(applesim.Production)
	o.hosts["api.storekit-sandbox.apple.com"] = apple.Handler(applesim.Sandbox)
	return newDeployment(o, secrets)
}

func TestDoctorCommand(t *testing.T) {
	edit := func(d *deployment, old, new string) {
		text, err := os.ReadFile("coinledger.yaml")
		d.must(err)
		d.write("coinledger.yaml", strings.Replace(string(text), old, new, 1))
	}
	platform := func(function string, status int) func(*deployment) {
		return func(d *deployment) { d.platformAnswers[function] = status }
	}
	deny := func(what string) func(*deployment) { return func(d *deployment) { d.denied[what] = true } }
	for name, c := range map[string]struct {
		harm func(d *deployment)
		// The initials of the statuses, for: configuration, functions; log key, Apple key,
		// Google Play, App Store; Firestore, Firebase Auth, Cloud Scheduler; catalog, rules.
		statuses string
		words    string
	}{
		"healthy":           {func(*deployment) {}, "oo oooo ooo oo", "coinledger-log-key, version 10"},
		"misspelt key":      {func(d *deployment) { edit(d, "region:", "regoin:") }, "fs ssss sss ss", "line 5"},
		"before a cut-over": {func(d *deployment) { edit(d, "region:", "creditFrom: 2126-01-01T00:00:00Z\nregion:") }, "oo oooo ooo oo", "no coins until 2126"},
		"example namespace": {func(d *deployment) { edit(d, "11111111", "6f1c2a0e") }, "fo oooo ooo oo", "random UUID"},

		"not deployed":    {func(d *deployment) { d.hosts[officeFunctions] = answering(404) }, "of oooo fff fo", "is not there: check the project and the region, and run 'coinledger deploy'"},
		"not public":      {platform("adminLookup", 403), "of oooo ooo oo", "IAM keeps apps out"},
		"can't start":     {platform("verifyReceipt", 500), "of oooo ooo oo", "can't start, or crashes"},
		"no instance":     {platform("spendCoins", 429), "of oooo ooo oo", "every instance is busy"},
		"timed out":       {platform("getWallet", 504), "of oooo ooo oo", "its time limit"},
		"user can't call": {func(d *deployment) { d.Setenv("COINLEDGER_GOOGLE_TOKEN", "another") }, "oo oooo ffo fo", "roles/run.invoker"},
		"no gcloud":       {func(d *deployment) { d.Setenv("COINLEDGER_GOOGLE_TOKEN", "") }, "oo oooo ffo fo", "gcloud auth login"},

		"no secrets":    {func(d *deployment) { clear(d.secrets) }, "oo ffos ooo oo", "--apple-key FILE"},
		"short log key": {func(d *deployment) { d.secrets["coinledger-log-key"] = "hunter2" }, "oo fooo ooo oo", "at least 32"},
		"not a key":     {func(d *deployment) { d.secrets["coinledger-apple-key"] = "hunter2" }, "oo ofos ooo oo", ".p8"},
		"another key":   {func(d *deployment) { d.secrets["coinledger-apple-key"], _ = d.newAppleKey() }, "oo ooof ooo oo", "appStore.keyId"},
		"not invited":   {func(d *deployment) { d.Simulators.Play.Down(playsim.Fault{Status: 401}) }, "oo oofo ooo oo", "invite"},
		"can't impersonate": {func(d *deployment) {
			d.hosts["iamcredentials.googleapis.com"] = answering(403)
		}, "oo oofo ffo oo", "serviceAccountTokenCreator"},
		"keys in variables": {func(d *deployment) {
			delete(d.hosts, "secretmanager.googleapis.com")
			d.Setenv("COINLEDGER_LOG_KEY", d.secrets["coinledger-log-key"])
			d.Setenv("COINLEDGER_APPLE_KEY", d.secrets["coinledger-apple-key"])
		}, "oo oooo ooo oo", "COINLEDGER_APPLE_KEY"},

		"wallets can't write": {func(d *deployment) { d.commitFailure = fault.New(fault.Internal, db.AccessDenied) }, "oo oooo fof oo", "coinledger-wallets needs roles/datastore.user on database coins"},
		"no database":         {func(d *deployment) { d.commitFailure = fault.New(fault.Internal, db.NoDatabase) }, "oo oooo fof oo", "restore it from a backup"},
		"users can't read":    {deny("users firestore"), "oo oooo foo oo", "coinledger-users needs roles/datastore.user"},
		"stores can't read":   {deny("stores firestore"), "oo oooo foo oo", "coinledger-stores needs roles/datastore.user"},

		"users lacks Auth":  {func(d *deployment) { d.authFailure = fault.New(fault.Internal, auth.AuthDenied) }, "oo oooo ofo oo", "coinledger-users needs roles/firebaseauth.viewer"},
		"stores lacks Auth": {deny("stores identitytoolkit"), "oo oooo ofo oo", "coinledger-stores needs roles/firebaseauth.viewer"},
		"Auth not set up":   {func(d *deployment) { d.authFailure = fault.New(fault.Internal, auth.AuthNotSetUp) }, "oo oooo ofo oo", "Get started"},
		"Auth is down":      {func(d *deployment) { d.authFailure = fault.New(fault.Busy, "out of reach") }, "oo oooo ofo oo", "#firebase-unavailable"},

		"players can write": {func(d *deployment) {
			edit(d, "database: coins", "database: (default)")
			d.rulesAllow = regexp.MustCompile(`^get coinWallets/UID|^create coinWallets/UID/entitlements`)
		}, "oo oooo ooo of", "any player can write coinWallets/UID/entitlements/a: change your rules"},
		"players can spy":    {func(d *deployment) { d.rulesAllow = regexp.MustCompile(`^get coinWallets/\w+$`) }, "oo oooo ooo of", "can read coinWallets/another:"},
		"players can't read": {func(d *deployment) { d.rulesAllow = regexp.MustCompile(`^$`) }, "oo oooo ooo of", "can't read their own wallet"},

		"jobs in another region": {func(d *deployment) { d.jobRegion = "asia-east1" }, "oo oooo ooo oo", "ran cleanupExpired and reconcileStores"},
		"no job":                 {func(d *deployment) { delete(d.jobs, "coinledger-reconcileStores") }, "oo oooo oof oo", "no job of this name calls"},
		"another region's job":   {func(d *deployment) { d.jobs["coinledger-reconcileStores"].HttpTarget.Uri += "2" }, "oo oooo oof oo", "no job of this name calls"},
		"paused job":             {func(d *deployment) { d.jobs["coinledger-reconcileStores"].State = "PAUSED" }, "oo oooo oof oo", "gcloud scheduler jobs resume projects/"},
		"job can't call":         {platform("reconcileStores", 403), "oo oooo oof oo", "coinledger-invoker may not call"},
		"job fails":              {platform("cleanupExpired", 500), "oo oooo oof oo", "coinledger-cleanupExpired: the job ended with Internal"},
		"job takes long":         {func(d *deployment) { d.jobTime = 5 * time.Minute }, "oo oooo oos oo", "still running"},
		"user can't see jobs":    {func(d *deployment) { d.hosts["cloudscheduler.googleapis.com"] = answering(403) }, "oo oooo oof oo", "roles/cloudscheduler.admin"},
	} {
		t.Run(name, func(t *testing.T) {
			// The bubble's clock skips the waits for the jobs.
			synctest.Test(t, func(t *testing.T) {
				d := newOffice(t).deploy()
				c.harm(d)
				d.run("", "doctor").shows(c.words).hides("hunter2", "kkkk", "PRIVATE KEY-", "token-of-", "the-user")

				var report doctor.Report
				r := d.run("", "doctor --json")
				r.decode(&report)
				statuses := ""
				for _, check := range report.Checks {
					statuses += check.Status[:1]
				}
				healthy := !strings.Contains(c.statuses, "f")
				if statuses != strings.ReplaceAll(c.statuses, " ", "") || report.OK != healthy || (r.err == nil) != healthy {
					t.Errorf("got %s and %v, want %s:\n%s", statuses, r.err, c.statuses, r.out)
				}
				if wallets, err := d.DB.Query(t.Context(), doc.Query{Collection: "coinWallets", Limit: 1}); err != nil || len(wallets) > 0 {
					t.Errorf("doctor left wallets behind: %v, %v", wallets, err)
				}
			})
		})
	}
}

func TestDoctorCommandFindsASandboxsStoreDown(t *testing.T) {
	o := newOffice(t)
	at := o.startSandbox()
	o.Simulators.Play.Down(playsim.Fault{})
	o.run("", "doctor --sandbox "+at).fails("failed Google Play", "ok App Store")
}
