// Package doctor checks a backend from outside, and says how to fix each failure.
// It changes no setting. The only work that it starts is the scheduled jobs'.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/internal/cli/starter"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/redact"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

const checkTimeout = time.Minute

// Patient is what to examine, and how to reach it.
type Patient struct {
	Config      *config.Config
	ConfigError error  // why there is no Config
	BaseURL     string // of the functions
	Sandbox     bool

	Transport   http.RoundTripper
	Credentials oauth2.TokenSource                           // the user's own, for Google Cloud
	Identity    func(context.Context) (redact.Secret, error) // the user's token for functions that IAM guards
	Getenv      func(string) string
}

// The statuses of a Check.
const (
	OK      = "ok"
	Failed  = "failed"
	Skipped = "skipped"
)

// Check is one finding. A failure's Detail has a line per problem, with its fix.
type Check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

// Report is every check, in order.
type Report struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// Table lays the report out for a person.
func (r Report) Table() (t console.Table) {
	for _, c := range r.Checks {
		for line := range strings.SplitSeq(c.Detail, "\n") {
			t.Add(c.Status, c.Name, line)
		}
	}
	return t
}

// skip is why a check doesn't apply.
type skip string

func (s skip) Error() string { return string(s) }

const unconfigured skip = "not in the configuration"

type step struct {
	name string
	run  func(context.Context) (string, error)
}

// Examine runs every check, whatever became of those before it.
func Examine(ctx context.Context, p Patient) Report {
	e := &exam{Patient: p, secrets: map[string]redact.Secret{}}
	report := Report{OK: true}
	for i, step := range slices.Concat(
		[]step{{"configuration", e.configuration}, {"functions", e.functions}, {"log key", e.logKey}},
		e.storeSteps(),
		[]step{{"Firestore", e.firestore}, {"Firebase Auth", e.auth}, {"Cloud Scheduler", e.scheduler}, {"catalog", e.catalog}, {"rules", e.rules}},
	) {
		check := Check{step.name, Skipped, "needs the configuration"}
		if i == 0 || p.Config != nil {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			detail, err := step.run(ctx)
			cancel()
			check.Status, check.Detail = judge(detail, err)
		}
		report.OK = report.OK && check.Status != Failed
		report.Checks = append(report.Checks, check)
	}
	return report
}

func judge(detail string, err error) (status, _ string) {
	if why, ok := errors.AsType[skip](err); ok {
		return Skipped, string(why)
	} else if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return Failed, refusal.Message
	} else if err != nil {
		return Failed, err.Error()
	}
	return OK, detail
}

type exam struct {
	Patient
	secrets map[string]redact.Secret // the stores' secrets that have passed, by name
}

func (e *exam) configuration(context.Context) (string, error) {
	cfg := e.Config
	if cfg == nil {
		return "", e.ConfigError
	}
	example, err := configfile.Parse(coinledger.ExampleConfig, time.Now())
	if err != nil {
		return "", err
	}
	var problems []error
	problem := func(found bool, text string) {
		if found {
			problems = append(problems, errors.New(text))
		}
	}
	problem(len(stores.All.Selling(cfg)) == 0, starter.ErrNoStore.Error())
	if !e.Sandbox {
		problem(cfg.AccountNamespace == example.AccountNamespace, "accountNamespace is the example's, which everyone knows: put a random UUID there")
		problems = append(problems, starter.Placeholders(cfg))
		for _, s := range stores.All.Selling(cfg) {
			if s.CheckSettings != nil {
				problems = append(problems, s.CheckSettings(cfg))
			}
		}
	}
	detail := fmt.Sprintf("%s in %s", cfg.Project, cfg.Region)
	if cfg.CreditFrom.After(time.Now()) { // as it is before a cut-over
		detail += "; purchases earn no coins until " + cfg.CreditFrom.Format(time.RFC3339) + " (creditFrom)"
	}
	if cfg.TestPurchases.Only {
		detail += "; real purchases are refused (testPurchases.only)"
	}
	return detail, errors.Join(problems...)
}
