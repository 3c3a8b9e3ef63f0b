package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"time"

	"google.golang.org/api/cloudscheduler/v1"
	"google.golang.org/api/firebaserules/v1"
	"google.golang.org/grpc/codes"

	"github.com/coinledger/coinledger/internal/e2e/backendtest"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// A deployment is the real functions behind stand-ins for Cloud Run and Cloud
// Scheduler. A test damages it through these fields.
type deployment struct {
	*office
	secrets map[string]string

	platformAnswers            map[string]int  // what Cloud Run answers in place of a function
	denied                     map[string]bool // an account and an API, such as "users firestore"
	commitFailure, authFailure error           // inside the functions
	rulesAllow                 *regexp.Regexp  // matches a method and a path, with UID for the caller's

	jobs      map[string]*cloudscheduler.Job
	jobRegion string
	jobTime   time.Duration
}

func newDeployment(o *office, secrets map[string]string) *deployment {
	d := &deployment{
		office: o, secrets: secrets, platformAnswers: map[string]int{}, denied: map[string]bool{},
		rulesAllow: regexp.MustCompile(`^get coinWallets/UID`),
		jobs:       map[string]*cloudscheduler.Job{}, jobRegion: "us-central1", jobTime: 3 * time.Second,
	}
	o.Setenv("COINLEDGER_GOOGLE_TOKEN", "token-of-the-user")
	o.hosts[officeFunctions] = d.cloudRun()
	o.hosts["cloudscheduler.googleapis.com"] = only("the-user", d.cloudScheduler())
	o.hosts["firebaserules.googleapis.com"] = only("the-user", d.firebaseRules())
	for api, route := range map[string]string{
		"firestore":       "POST /v1/projects/sleuth-prod/databases/{database}/documents:runQuery",
		"identitytoolkit": "POST /v1/projects/sleuth-prod/accounts:lookup",
	} {
		mux := http.NewServeMux()
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			account, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer token-of-coinledger-")
			if !ok || d.denied[account+" "+api] {
				w.WriteHeader(map[string]int{"firestore": 403, "identitytoolkit": 400}[api])
			}
		})
		o.hosts[api+".googleapis.com"] = mux
	}
	return d
}

// noAccounts is a Firebase Auth that knows nobody.
type noAccounts struct {
	auth.Users
	failure *error
}

func (n noAccounts) Find(context.Context, string) (auth.Account, error) {
	return auth.Account{}, *n.failure
}

func (d *deployment) cloudRun() http.Handler {
	database := backendtest.Hooks{DB: d.DB, OnCommit: func(ctx context.Context, writes []doc.Write) error {
		if d.commitFailure != nil {
			return d.commitFailure
		}
		return d.DB.Commit(ctx, writes)
	}}
	functions, err := backend.New(backend.Options{Config: d.Config, DB: database, Users: noAccounts{d.Users, &d.authFailure}})
	d.must(err)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name := path.Base(r.URL.Path); {
		case d.platformAnswers[name] != 0:
			w.WriteHeader(d.platformAnswers[name])
		case name == "grantCoins", name == "eraseWallet", name == "publishCatalog":
			only("token-of-the-user", functions).ServeHTTP(w, r)
		default:
			functions.ServeHTTP(w, r)
		}
	})
}

// cloudScheduler shows a job's earlier, successful attempt until the new one has ended.
func (d *deployment) cloudScheduler() http.Handler {
	for _, function := range []string{"reconcileStores", "cleanupExpired"} {
		d.jobs["coinledger-"+function] = &cloudscheduler.Job{
			State: "ENABLED", LastAttemptTime: "earlier", Status: &cloudscheduler.Status{},
			HttpTarget: &cloudscheduler.HttpTarget{Uri: "https://" + officeFunctions + "/" + function},
		}
	}
	started := map[string]time.Time{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/projects/sleuth-prod/locations", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"locations": [{"locationId": "europe-west1"}, {"locationId": "asia-east1"}, {"locationId": "us-central1"}]}`)
	})
	mux.HandleFunc("/v1/projects/sleuth-prod/locations/{region}/jobs/{job}", func(w http.ResponseWriter, r *http.Request) {
		id, run := strings.CutSuffix(r.PathValue("job"), ":run")
		job := d.jobs[id]
		if job == nil || r.PathValue("region") != d.jobRegion {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		job.Name = "projects/sleuth-prod/locations/" + d.jobRegion + "/jobs/" + id
		if run {
			started[id] = time.Now()
		} else if at, running := started[id]; running && time.Since(at) >= d.jobTime {
			delete(started, id)
			answer := httptest.NewRecorder()
			d.hosts[officeFunctions].ServeHTTP(answer, httptest.NewRequestWithContext(r.Context(), http.MethodPost, job.HttpTarget.Uri, nil))
			code := map[int]codes.Code{200: codes.OK, 403: codes.PermissionDenied, 404: codes.NotFound, 500: codes.Internal}[answer.Code]
			job.LastAttemptTime, job.Status = at.Format(time.RFC3339), &cloudscheduler.Status{Code: int64(code)}
		}
		d.must(json.NewEncoder(w).Encode(job))
	})
	return mux
}

// firebaseRules has a release for the database coins, and one for (default).
func (d *deployment) firebaseRules() http.Handler {
	mux := http.NewServeMux()
	for release, database := range map[string]string{"cloud.firestore": "(default)", "cloud.firestore/coins": "coins"} {
		ruleset := fmt.Sprint("projects/sleuth-prod/rulesets/", len(release))
		mux.HandleFunc("GET /v1/projects/sleuth-prod/releases/"+release, func(w http.ResponseWriter, _ *http.Request) {
			d.must(json.NewEncoder(w).Encode(firebaserules.Release{RulesetName: ruleset}))
		})
		mux.HandleFunc("POST /v1/"+ruleset+":test", func(w http.ResponseWriter, r *http.Request) {
			var asked firebaserules.TestRulesetRequest
			var answer firebaserules.TestRulesetResponse
			d.must(json.NewDecoder(r.Body).Decode(&asked))
			for _, c := range asked.TestSuite.TestCases {
				request := c.Request.(map[string]any)
				caller := strings.NewReplacer("/databases/"+database+"/documents/", "", request["auth"].(map[string]any)["uid"].(string), "UID")
				result := &firebaserules.TestResult{State: "FAILURE"}
				if d.rulesAllow.MatchString(caller.Replace(fmt.Sprint(request["method"], " ", request["path"]))) == (c.Expectation == "ALLOW") {
					result.State = "SUCCESS"
				}
				answer.TestResults = append(answer.TestResults, result)
			}
			d.must(json.NewEncoder(w).Encode(answer))
		})
	}
	return mux
}
