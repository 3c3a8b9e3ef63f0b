package main

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// accountsAPI is Identity Toolkit's administration of users, by uid.
type accountsAPI struct {
	users         map[string]map[string]any
	bearer        string
	refusesRevoke bool
}

func (a *accountsAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body map[string]any
	_ = json.NewDecoder(r.Body).Decode(&body)
	_, method, _ := strings.Cut(r.URL.Path, "/v1/projects/"+officeProject+"/accounts:")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+a.bearer || r.Header.Get("X-Goog-User-Project") != officeProject,
		a.refusesRevoke && body["validSince"] != nil:
		w.WriteHeader(http.StatusForbidden)
	case method == "update":
		maps.Copy(a.users[body["localId"].(string)], body)
	case method == "batchGet" && r.Method == http.MethodGet: // one account a page
		page := map[string]any{}
		for _, uid := range slices.Sorted(maps.Keys(a.users)) {
			if uid > r.URL.Query().Get("nextPageToken") {
				a.users[uid]["localId"] = uid
				page = map[string]any{"users": []any{a.users[uid]}, "nextPageToken": uid}
				break
			}
		}
		_ = json.NewEncoder(w).Encode(page)
	case method == "lookup":
		var found []any
		emails, _ := body["email"].([]any)
		for uid, user := range a.users {
			if user["localId"] = uid; body["localId"].([]any)[0] == uid || slices.Contains(emails, user["email"]) {
				found = append(found, user)
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"users": found})
	}
}

func TestOperatorsCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		const others = `"player":9007199254740993,"roles":["a"]}`
		pat := map[string]any{"email": "pat@studio.invalid", "emailVerified": true, "customAttributes": "{" + others}
		api := &accountsAPI{bearer: "the-user", users: map[string]map[string]any{
			"pat": pat, "guest": {}, "custom": {"customAuth": true}, "off": {"email": "off@studio.invalid", "disabled": true},
			"squatter": {"email": "help@studio.invalid"}, "twin1": {"email": "twin@studio.invalid"}, "twin2": {"email": "twin@studio.invalid"},
		}}
		o.hosts["identitytoolkit.googleapis.com"] = api

		for who, want := range map[string]string{
			"guest": "anonymous", "off": "disabled", "help@studio.invalid": "not verified", "twin@studio.invalid": "several", "nobody": "no account",
		} {
			o.run("", "operators add "+who).fails(want)
		}
		for uid, user := range api.users {
			if uid != "pat" && user["customAttributes"] != nil {
				t.Errorf("%s was changed", uid)
			}
		}

		o.run("", "operators add custom --json").succeeds(`"operator": true`)
		o.run("", "operators add pat@studio.invalid").succeeds("pat (pat@studio.invalid) is an operator in sleuth-prod")
		if pat["customAttributes"] != `{"coinOperator":true,`+others || pat["validSince"] != nil {
			t.Errorf("after add: %v", pat)
		}

		api.refusesRevoke = true
		o.run("", "operators remove pat").fails("run this again")
		api.refusesRevoke = false
		lastIssue := time.Now().Unix()
		o.run("", "operators remove pat").succeeds("revoked")
		if pat["customAttributes"] != "{"+others || pat["validSince"] != strconv.FormatInt(lastIssue+1, 10) {
			t.Errorf("after remove: %v", pat)
		}

		t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", "localhost:9099")
		o.hosts, api.bearer = map[string]http.Handler{"localhost:9099": api}, "owner"
		o.run("", "operators remove custom").fails("unset it")
		o.hosts["localhost:5055"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(map[string]string{"project": officeProject})
		})
		o.run("", "operators remove custom --sandbox http://localhost:5055").succeeds("in the Auth emulator")
		if claims := api.users["custom"]["customAttributes"]; claims != "{}" {
			t.Errorf("the claims are %v", claims)
		}
	})
}

func TestAChangedAllowanceRevokesTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		pat := map[string]any{"email": "pat@studio.invalid", "customAttributes": `{"coinAllowance":{"coins":9}}`}
		api := &accountsAPI{bearer: "the-user", users: map[string]map[string]any{
			"ann": {"customAttributes": `{"coinOperator":"true"}`}, "pat": pat, "zed": {},
		}}
		o.hosts["identitytoolkit.googleapis.com"] = api
		o.run("", "operators list").succeeds("no operators")
		for _, c := range []struct {
			line, claims, listed string
			revokes              bool
		}{
			{"add pat", `{"coinOperator":true}`, "none", false},
			{"add pat --allowance 1000", `{"coinAllowance":{"coins":1000},"coinOperator":true}`, "1000", true},
			{"add pat", `{"coinAllowance":{"coins":1000},"coinOperator":true}`, "1000", false},
			{"add pat --allowance 0", `{"coinOperator":true}`, "none", true},
			{`add pat --allowance {"gold":7}`, `{"coinAllowance":{"gold":7},"coinOperator":true}`, "gold=7", true},
			{"add pat --allowance gold=5,coins=1", `{"coinAllowance":{"coins":1,"gold":5},"coinOperator":true}`, "coins=1,gold=5", true},
			{"add pat --allowance 0 --catalog", `{"coinCatalog":true,"coinOperator":true}`, "none true", true},
			{"add pat --catalog=false", `{"coinOperator":true}`, "none false", true},
			{"add pat --catalog", `{"coinCatalog":true,"coinOperator":true}`, "none true", true},
			{"add pat", `{"coinCatalog":true,"coinOperator":true}`, "none true", false},
		} {
			delete(pat, "validSince")
			o.run("", "operators "+c.line).succeeds()
			if pat["customAttributes"] != c.claims || (pat["validSince"] != nil) != c.revokes {
				t.Errorf("after %s: %v", c.line, pat)
			}
			o.run("", "operators list").succeeds("pat pat@studio.invalid "+c.listed).hides("ann", "zed")
		}
		api.refusesRevoke = true
		o.run("", "operators add pat --allowance 1").fails("run this again")
		api.refusesRevoke = false
		if o.run("", "operators remove pat").succeeds(); pat["customAttributes"] != "{}" {
			t.Errorf("after remove: %v", pat)
		}
	})
}
