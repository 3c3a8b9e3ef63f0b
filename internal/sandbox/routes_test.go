package sandbox

import (
	"net/http"
	"strings"
	"testing"
)

const grant = `{"data": {"uid": "alice", "idempotencyKey": "k", "amount": 5, "reason": "a gift"}}`

func TestOtherOriginsReachOnlyTheCallables(t *testing.T) {
	r := start(t, example(t))
	guarded := []string{
		"/sandbox/buy", "/sandbox/down", "/sandbox/token", "/sandbox/stats/reset", "/stores/play/x",
		"/grantCoins", "/demo-coinledger/us-central1/grantCoins", "/eraseWallet",
		"/cleanupExpired", "/reconcileStores", "/playNotification", "/appStoreNotification",
	}
	for _, from := range [][]string{{"Origin", "https://example.com"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		for _, path := range guarded {
			equal(t, path+" from "+from[1], r.raw("POST "+path, grant, from[0], from[1], "Content-Type", "application/json").status, http.StatusForbidden)
		}
	}
	r.holds("alice", 0, 0)
	equal(t, "CORS on a view", r.raw("GET /sandbox/queue", "", "Origin", "https://example.com").header.Get("Access-Control-Allow-Origin"), "")

	token := r.signIn(tokenRequest{UID: "alice"})
	for _, path := range []string{"/getWallet", "/demo-coinledger/us-central1/getWallet"} {
		for method, status := range map[string]int{"OPTIONS": http.StatusNoContent, "POST": http.StatusOK} {
			got := r.raw(method+" "+path, `{"data": null}`, "Origin", "https://example.com", "Sec-Fetch-Site", "cross-site",
				"Content-Type", "application/json", "Authorization", "Bearer "+token)
			equal(t, method+" "+path, got.status, status)
			equal(t, "the origin allowed", got.header.Get("Access-Control-Allow-Origin"), "https://example.com")
		}
	}
}

func TestProgramsNeedNoHeaders(t *testing.T) {
	r := start(t, example(t))
	for _, line := range []string{"GET /healthz", "POST /cleanupExpired", "POST /reconcileStores", "POST /sandbox/down"} {
		equal(t, line, r.raw(line, "").status, http.StatusOK)
	}
	r.raw("POST /grantCoins", grant, "Content-Type", "application/json")
	r.holds("alice", 0, 5)
}

func TestForeignHostsAreRefused(t *testing.T) {
	r := start(t, example(t))
	for host, status := range map[string]int{
		"localhost:5055": 200, "LOCALHOST": 200, "app.localhost": 200, "[::1]:5055": 200, "10.0.2.2:5055": 200, "host.docker.internal:1": 200,
		"example.com:5055": 403, "localhost.example.com": 403, "127.0.0.1.example.com": 403, "notlocalhost": 403,
	} {
		equal(t, host, r.raw("GET /sandbox/state", "", "Host", host).status, status)
	}
	r.raw("POST /grantCoins", grant, "Host", "example.com", "Sec-Fetch-Site", "same-origin", "Content-Type", "application/json")
	r.holds("alice", 0, 0)
}

func TestPage(t *testing.T) {
	r := start(t, example(t))
	for path, contentType := range map[string]string{"/": "text/html", "/page/main.js": "javascript", "/page/style.css": "text/css"} {
		got := r.raw("GET "+path, "")
		equal(t, path+" has its type", strings.Contains(got.header.Get("Content-Type"), contentType), true)
		equal(t, path+" has the policy", strings.HasPrefix(got.header.Get("Content-Security-Policy"), "default-src 'none'"), true)
	}
	equal(t, "an unknown file", r.raw("GET /page/nothing.js", "").status, http.StatusNotFound)
	equal(t, "an unknown function", r.raw("POST /getWalet", "").status, http.StatusNotFound)
}
