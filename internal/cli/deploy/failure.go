package deploy

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Failure is why a step stopped.
type Failure struct {
	Step  string
	Cause error
}

func (f *Failure) Error() string {
	if errors.Is(f.Cause, context.Canceled) {
		return "stopped in the step \"" + f.Step + "\". Builds that have begun still finish at Google: wait for them, and deploy again."
	}
	return "the step \"" + f.Step + "\" failed.\n" + f.Cause.Error()
}

func (f *Failure) Unwrap() error { return f.Cause }

// commandError is a command that failed, with all that it printed.
type commandError struct {
	command Command
	output  string
}

func (e *commandError) Error() string {
	return "Command: " + e.command.String() + "\n" + e.output + "\nFix: " + e.cause().fix + " Then deploy again."
}

// name is the command without its flags.
func (e *commandError) name() string {
	words := slices.DeleteFunc(slices.Clone(e.command.Args), func(arg string) bool { return strings.HasPrefix(arg, "--") })
	return e.command.Program + " " + strings.Join(words, " ")
}

func (e *commandError) cause() cause {
	// gcloud prints progress and warnings first, and those may mention anything.
	text := e.output[max(0, strings.Index(e.output, "ERROR:")):]
	return causes[slices.IndexFunc(causes, func(c cause) bool {
		return strings.Contains(e.name(), c.command) && regexp.MustCompile("(?i)"+c.says).MatchString(text)
	})]
}

// cause is a known reason for a command to fail.
type cause struct {
	command string // a part of the command; empty: any
	says    string // a pattern in its error; empty: any
	fix     string

	// A cause that passes with time has the pauses before each new attempt.
	pauses    []time.Duration
	meanwhile string
}

func minutes(n int) []time.Duration { return slices.Repeat([]time.Duration{time.Minute}, n) }

var growingPauses = []time.Duration{2 * time.Second, 4 * time.Second, 8 * time.Second, 16 * time.Second, 32 * time.Second}

const (
	cpuQuota = `total allowable CPU|CpuAllocPerProjectRegion`
	fixOwner = "Deploy as an Owner of the project. If you are one, a new role has not taken effect yet: wait some minutes."
)

// causes is searched in order.
var causes = []cause{
	{command: "firebase", says: `firebase login|authenticat`, fix: "Run 'firebase login'."},
	{says: `gcloud auth login|active account selected|reauthentication`, fix: "Run 'gcloud auth login'."},
	{says: `components install|component manager is disabled`, fix: "Install gcloud's alpha component: 'gcloud components install alpha'."},
	{says: `billing (account|must be|is not|is disabled)|BILLING_`, fix: "Put the project on the Blaze plan, in the Firebase console."},
	{
		says: `permitted customer|allowedPolicyMemberDomains`,
		fix:  "Your organization restricts sharing by domain, so apps and stores can't be let in. Exempt this project from that policy.",
	},
	{
		says: cpuQuota, pauses: minutes(2), meanwhile: "The region's quota of CPUs is in use",
		fix: "Ask for more of Cloud Run's \"Total CPU allocation\" in this region, under Quotas in the Cloud console. " +
			"Or wait 15 minutes for idle instances to stop, and pass --parallel 1.",
	},
	{
		says: `per minute|RATE_LIMIT_EXCEEDED`, pauses: minutes(5), meanwhile: "Google allows only a few of these in a minute",
		fix: "Wait some minutes.",
	},
	{
		says: `SERVICE_DISABLED|has not been used in project`, pauses: minutes(3), meanwhile: "An API that was just switched on is not ready yet",
		fix: "Wait some minutes for the API to be ready.",
	},
	{
		command: "monitoring policies", says: `cannot find metric`, pauses: minutes(10), meanwhile: "Cloud Monitoring doesn't know the new metric yet",
		fix: "Wait some minutes for Cloud Monitoring to learn of the metric.",
	},
	{command: "functions deploy", says: `permission`, pauses: minutes(3), meanwhile: "A permission may still be on its way", fix: fixOwner},
	{command: "functions deploy", fix: "Read the build's log, if there is a link above, or else the function's log."},
	// IAM takes a while to learn of a new account or role, and refuses changes that race.
	{command: "-policy-binding", pauses: growingPauses, meanwhile: "IAM refused a change", fix: fixOwner},
	{command: "subscriptions create", says: `permission`, pauses: minutes(3), meanwhile: "A permission may still be on its way", fix: fixOwner},
	{command: "databases create", says: `location`, fix: "Choose a region that Firestore offers: 'gcloud firestore locations list'."},
	{
		command: "storage cat",
		fix: "This reads the deployed catalog, so that purchases which were ordered under it keep their value. " +
			"If that source is gone for good, pass --force to go on without it.",
	},
	{says: `permission`, fix: "Check the project's id, and deploy as an Owner of the project."},
	{fix: "Remove the cause that is named above. If it is an outage, wait."},
}
