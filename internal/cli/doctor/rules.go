package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/api/firebaserules/v1"
)

// attempt is something that a signed-in player could try from the app.
type attempt struct {
	method, path string
	allowed      bool
}

const doctorsPlayer = "coinledger-doctor"

// attempts has a document of each kind. A rule of the studio's can match any of
// them, by a wildcard or by a collection group's name.
func attempts() []attempt {
	const wallet = "coinWallets/" + doctorsPlayer
	all := []attempt{{"get", wallet, true}}
	add := func(path string, methods ...string) {
		for _, method := range methods {
			all = append(all, attempt{method, path, false})
		}
	}
	for _, below := range []string{"", "/ledger/a", "/entitlements/a", "/purchases/a", "/limits/a", "/reversals/a"} {
		add(wallet+below, "create", "update", "delete")
		add("coinWallets/another"+below, "get")
	}
	for _, path := range []string{"coinReceipts/", "coinOrders/", "coinLicenses/", "coinInbox/", "coinAudit/", "coinAllowances/", "coinCatalog/"} {
		add(path+doctorsPlayer, "get", "create", "update", "delete")
	}
	return all
}

// rules has Firebase try a player's reads and writes against the rules in force.
// Its test method only evaluates them, so nothing is written even if they allow it.
func (e *exam) rules(ctx context.Context) (string, error) {
	if e.Sandbox {
		return "", skip("the sandbox has no rules")
	}
	service, err := firebaserules.NewService(ctx, e.asUser(e.billedToProject())...)
	if err != nil {
		return "", err
	}
	release, fix := "projects/"+e.Config.Project+"/releases/cloud.firestore", "change your rules (docs/deploy.md#sharing-the-default-database)"
	if e.Config.Database != "(default)" {
		release, fix = release+"/"+e.Config.Database, "run 'coinledger deploy', which replaces the rules"
	}
	const roles = "roles/firebaserules.admin and roles/serviceusage.serviceUsageConsumer"
	inForce, err := service.Projects.Releases.Get(release).Context(ctx).Do()
	if err != nil {
		return "", explain(err, "reading the rules", roles, fix)
	}

	tried, suite := attempts(), &firebaserules.TestSuite{}
	for _, a := range tried {
		// Rules often ask whether a document is the caller's, so these say that it is.
		document := map[string]any{"data": map[string]any{"uid": doctorsPlayer}}
		suite.TestCases = append(suite.TestCases, &firebaserules.TestCase{
			Expectation: map[bool]string{true: "ALLOW", false: "DENY"}[a.allowed], Resource: document,
			Request: map[string]any{
				"method": a.method, "path": "/databases/" + e.Config.Database + "/documents/" + a.path, "resource": document,
				"auth": map[string]any{"uid": doctorsPlayer, "token": map[string]any{"sub": doctorsPlayer, "email_verified": true}},
			},
		})
	}
	answer, err := service.Projects.Test(inForce.RulesetName, &firebaserules.TestRulesetRequest{TestSuite: suite}).Context(ctx).Do()
	if err != nil {
		return "", explain(err, "trying the rules", roles, fix)
	} else if len(answer.TestResults) != len(tried) {
		return "", fmt.Errorf("only %d of %d requests were tried against the rules: try again", len(answer.TestResults), len(tried))
	}

	var problems []error
	var open []string
	for i, a := range tried {
		verb := map[bool]string{true: "read ", false: "write "}[a.method == "get"]
		switch {
		case answer.TestResults[i].State == "SUCCESS":
		case a.allowed:
			problems = append(problems, errors.New("players can't read their own wallet: "+fix))
		default:
			open = append(open, verb+strings.ReplaceAll(a.path, doctorsPlayer, "UID"))
		}
	}
	if open != nil {
		problems = append(problems, fmt.Errorf("any player can %s: %s", strings.Join(slices.Compact(open), ", "), fix))
	}
	return "a player can read their own wallet, and write nothing", errors.Join(problems...)
}
