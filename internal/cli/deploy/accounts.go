package deploy

import (
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/setup"
)

// The accounts that no function runs as.
const (
	invoker setup.Account = "invoker" // Cloud Scheduler and Eventarc call the functions as this one
	builder setup.Account = "builder" // builds the functions, which a new project's default account may not do
)

var (
	allAccounts      = []setup.Account{setup.Wallets, setup.Users, setup.Stores, setup.Console, invoker, builder}
	databaseAccounts = []setup.Account{setup.Wallets, setup.Users, setup.Stores}
	authAccounts     = []setup.Account{setup.Users, setup.Stores}
)

type serviceAccount struct {
	Email    string `json:"email"`
	UniqueID string `json:"uniqueId"`
}

type iamPolicy struct {
	Bindings []binding `json:"bindings"`
}

type binding struct {
	Role      string   `json:"role"`
	Members   []string `json:"members"`
	Condition struct {
		Title string `json:"title"`
	} `json:"condition"`
}

func (p iamPolicy) grants(role, member string) bool {
	return slices.ContainsFunc(p.Bindings, func(b binding) bool { return b.Role == role && slices.Contains(b.Members, member) })
}

func (d *deployment) enableAPIs(g *session) {
	var apis []string
	for _, name := range []string{
		"artifactregistry", "cloudbuild", "cloudfunctions", "cloudresourcemanager", "cloudscheduler", "firebaserules",
		"firestore", "iam", "iamcredentials", "identitytoolkit", "logging", "monitoring", "run", "secretmanager",
	} {
		apis = append(apis, name+".googleapis.com")
	}
	apis = append(apis, d.pubSubAPIs()...)
	for _, needs := range d.needs() {
		apis = append(apis, needs.APIs...)
	}
	const mostInOneCall = 20
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(apis))), mostInOneCall) {
		g.do(append([]string{"services", "enable"}, batch...)...)
	}
}

func (d *deployment) surveyAccounts(g *session) {
	d.accountIDs = map[string]string{}
	for _, account := range ask[[]serviceAccount](g, "iam", "service-accounts", "list") {
		d.accountIDs[account.Email] = account.UniqueID
	}
}

func (d *deployment) deployAccounts(g *session) {
	for _, a := range allAccounts {
		if _, exists := d.accountIDs[a.Email(d.Config)]; !exists {
			created := ask[serviceAccount](g, "iam", "service-accounts", "create", a.ID(), "--display-name=coinledger "+string(a))
			d.accountIDs[a.Email(d.Config)] = created.UniqueID
		}
	}
	d.grantOnProject(g, builder, "roles/cloudbuild.builds.builder", "None")
	for _, a := range databaseAccounts {
		d.grantOnProject(g, a, "roles/datastore.user",
			"title="+d.databaseClaim()+`,expression=resource.name=="projects/`+d.Config.Project+"/databases/"+d.Config.Database+`"`)
	}
	d.forgetMissingDatabase(g) // the condition above now marks it as ours
	for _, a := range authAccounts {
		d.grantOnProject(g, a, "roles/firebaseauth.viewer", "None")
		// "coinledger doctor" tries what these accounts may do. Whoever deploys can
		// already run any code under them, so this gives them nothing new.
		if d.deployer != "" {
			d.allowActingAs(g, a, memberOf(d.deployer))
		}
	}
}

// memberOf returns the name that IAM has for one of gcloud's accounts.
func memberOf(account string) string {
	switch {
	case strings.HasPrefix(account, "principal://"):
		return account
	case strings.HasSuffix(account, ".gserviceaccount.com"):
		return "serviceAccount:" + account
	}
	return "user:" + account
}

func (d *deployment) member(a setup.Account) string { return memberOf(a.Email(d.Config)) }

func (d *deployment) grantOnProject(g *session, a setup.Account, role, condition string) {
	g.do("projects", "add-iam-policy-binding", d.Config.Project, "--member="+d.member(a), "--role="+role, "--condition="+condition)
}

func (d *deployment) allowActingAs(g *session, a setup.Account, member string) {
	g.do("iam", "service-accounts", "add-iam-policy-binding", a.Email(d.Config), "--member="+member,
		"--role=roles/iam.serviceAccountTokenCreator", "--condition=None")
}
