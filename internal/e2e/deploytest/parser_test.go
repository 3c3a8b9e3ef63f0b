//go:build deploy

package deploytest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/internal/cli/deploy"
)

// offline keeps Google's tools from phoning home or seeking a metadata server. It
// requires the network that check.sh sets up, where they could reach nothing anyway.
func offline(t *testing.T) []string {
	interfaces, err := net.Interfaces()
	check(t, err)
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }) {
		t.Fatal("run this test through check.sh, which gives it only loopback")
	}
	home := t.TempDir()
	return []string{
		"HOME=" + home, "XDG_CONFIG_HOME=" + home, "CLOUDSDK_CONFIG=" + home, "CI=true", "METADATA_SERVER_DETECTION=none", "NO_UPDATE_NOTIFIER=1",
		"CLOUDSDK_CORE_CHECK_GCE_METADATA=false", "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true", "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true",
	}
}

// everyCommand returns the commands of deployments that take every branch between them.
func everyCommand(t *testing.T) (calls []command) {
	p := newProject(t, both+shared)
	first := p.addMadeUpRows()
	first.Secrets["apple-key"] = firstRun.Secrets["apple-key"]
	p.deploy(first)
	calls = p.calls

	p.Databases["(default)"].Overrides["coinReceipts.purchasedAt"] = nil
	p.IAM["grantCoins"] = set{"allAuthenticatedUsers run.invoker": true}
	p.Functions["grantCoins"].skipIAM, p.Functions["getWallet"].state = true, "FAILED"
	first.AlertEmail = "oncall@example.com"
	p.deploy(first)
	calls = append(calls, p.calls...)

	p.addDatabase("named", "europe-west1")
	p.config, first.Adopt = both+"database: named\n", true
	p.deploy(first)
	calls = append(calls, p.calls...)
	p.deploy(deploy.Request{Only: "spendCoins"})

	full := newProject(t, everything)
	full.deploy(everySecret)
	return slices.Concat(calls, p.calls, full.calls)
}

func TestSlowGcloudParsesEveryCommand(t *testing.T) {
	t.Parallel()
	gcloud, err := exec.LookPath("gcloud")
	if err != nil {
		t.Skip("gcloud is not installed")
	}
	gcloud, err = filepath.EvalSymlinks(gcloud)
	check(t, err)
	sdk := filepath.Dir(filepath.Dir(gcloud))
	if _, err := os.Stat(filepath.Join(sdk, "lib/surface/alpha")); err != nil {
		t.Skipf("gcloud's alpha component is not under %s", sdk)
	}
	python := filepath.Join(sdk, "platform/bundledpythonunix/bin/python3")
	if _, err := os.Stat(python); err != nil {
		python = "python3"
	}

	type parsed struct {
		Args  []string
		Stdin string
	}
	// The first commands show that the parser does refuse.
	commands := []parsed{
		{Args: []string{"functions", "deploy", "x", "--concurency=80"}},
		{Args: []string{"functions", "deploy", "x", "--flags-file=-"}, Stdin: `[{"--concurency": "80"}]`},
	}
	wrong, seen, policies := len(commands), set{}, t.TempDir()
	for i, c := range everyCommand(t) {
		if c.policy != "" { // the deployment has removed its own file
			file := filepath.Join(policies, fmt.Sprint(i))
			check(t, os.WriteFile(file, []byte(c.policy), 0o600))
			c.Args = slices.Clone(c.Args)
			c.Args[slices.Index(c.Args, "--policy-from-file="+c.flags["policy-from-file"])] = "--policy-from-file=" + file
			c.flags["policy-from-file"] = c.policy
		}
		if delete(c.flags, "source"); c.Program == "gcloud" && !seen[c.String()] {
			seen[c.String()], commands = true, append(commands, parsed{c.Args, string(c.Stdin)})
		}
	}
	for _, args := range commandsInTheGuide(t, "backups.md") {
		commands = append(commands, parsed{Args: args})
	}

	input, err := json.Marshal(commands)
	check(t, err)
	cmd := exec.CommandContext(t.Context(), python, "testdata/parse.py", sdk)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr = append(offline(t), "PATH="+os.Getenv("PATH")), bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	var refusals []string
	check(t, json.Unmarshal(out, &refusals))
	equal(t, "answers", len(refusals), len(commands))
	for i, refusal := range refusals {
		if (refusal != "") != (i < wrong) {
			t.Errorf("gcloud %q: refusal %q", commands[i], refusal)
		}
	}
	t.Logf("%d commands", len(commands)-wrong)
}

func commandsInTheGuide(t *testing.T, page string) (commands [][]string) {
	text, err := os.ReadFile("../../../docs/" + page)
	check(t, err)
	for line := range strings.Lines(strings.ReplaceAll(string(text), "PROJECT", "studio-prod")) {
		if args, ok := strings.CutPrefix(strings.TrimSpace(line), "gcloud "); ok {
			commands = append(commands, strings.Fields(args))
		}
	}
	return commands
}
