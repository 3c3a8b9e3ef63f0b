package deploytest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

// buildsTake makes each build last a minute of the bubble's time. refuse gets the number that were running by its end.
func (p *project) buildsTake(refuse func(running int) error) {
	var mu sync.Mutex
	running := 0
	p.before = func(line string) error {
		if !strings.Contains(line, "functions deploy") {
			return nil
		}
		mu.Lock()
		running++
		mu.Unlock()
		time.Sleep(time.Minute)
		mu.Lock()
		defer mu.Unlock()
		running--
		return refuse(running + 1)
	}
}

func TestBuildsRunSeveralAtATimeAfterTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProject(t, playOnly)
		var together []int
		p.buildsTake(func(running int) error {
			together = append(together, running)
			return nil
		})
		out := p.deploy(deploy.Request{Parallel: 3})
		equal(t, "builds beside the region's first", together[0], 1)
		equal(t, "the most builds at a time", slices.Max(together), 3)
		for i, name := range p.built() {
			contains(t, out, "Building "+name, name+" was deployed in ", fmt.Sprintf("[%d/%d] ", i+1, len(p.Functions)))
		}
	})
}

func TestBuildsThatExceedTheQuotaTogetherGoAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProject(t, playOnly)
		p.buildsTake(func(running int) error {
			if running > 1 {
				return errors.New("ERROR: Quota exceeded for total allowable CPU per project per region.")
			}
			return nil
		})
		p.deploy(again)
		equal(t, "functions", keys(p.Functions), functionNames(t, playOnly))
	})
}

func TestOneBuildFails(t *testing.T) {
	p := newProject(t, both)
	contains(t, p.fails("functions deploy spendCoins", firstRun), "spendCoins FAILED", "spendCoins was not deployed.\nCommand: gcloud functions deploy spendCoins")
	equal(t, "functions deployed", len(p.Functions), len(functionNames(t, both))-1)
	equal(t, "jobs", len(p.Jobs), 2)

	arrives := p.Now().Add(time.Minute)
	p.before = func(line string) error {
		if p.Now().Before(arrives) {
			return failing("functions deploy", "Could not build the function due to a missing permission")(line)
		}
		return nil
	}
	contains(t, p.deploy(again), "A permission may still be on its way")
	equal(t, "builds of the next run", p.built(), []string{"spendCoins", "spendCoins"})
}

func TestWhatIsBuiltAgain(t *testing.T) {
	p := newProject(t, both)
	p.deploy(firstRun)
	expect := func(after string, want ...string) {
		t.Helper()
		p.deploy(again)
		equal(t, "built after "+after, p.built(), slices.Sorted(slices.Values(want)))
	}
	runningAs := func(account setup.Account) (names []string) {
		for _, f := range functions.For(parseConfig(t, both)) {
			if f.Account == account {
				names = append(names, f.Name)
			}
		}
		return names
	}

	// Each of these changes one function in its own way.
	p.source["functions/getwallet/new.go"] = &fstest.MapFile{}
	p.product.Functions[slices.IndexFunc(p.product.Functions, func(f functions.Function) bool { return f.Name == "spendCoins" })].Slow = true
	p.Functions["adminCredit"].state = "UNKNOWN"
	p.Functions["adminLookup"].pinned = true
	p.Functions["playNotification"].severity = "ERROR"
	p.Functions["adminTransfer"].version++
	p.Functions["grantCoins"].unready = true
	delete(p.Functions, "cleanupExpired")
	// These call for no build, but access and triggers are still put right.
	p.source["functions/verifyreceipt/new_test.go"] = &fstest.MapFile{}
	p.Functions["verifyReceipt"].severity = "WARNING"
	clear(p.IAM["verifyReceipt"])
	p.IAM["reconcileStores"]["allUsers run.invoker"] = true
	clear(p.Jobs)
	expect("changes and damage", "getWallet", "spendCoins", "adminCredit", "adminLookup", "playNotification", "adminTransfer", "grantCoins", "cleanupExpired")
	equal(t, "who may call verifyReceipt", keys(p.IAM["verifyReceipt"]), []string{"allUsers run.invoker"})
	equal(t, "who may call reconcileStores", keys(p.IAM["reconcileStores"]), []string{member("invoker") + " run.invoker"})
	equal(t, "jobs", len(p.Jobs), 2)

	// Both functions look healthy afterwards.
	p.fails("functions deploy", deploy.Request{Only: "getWallet"})
	p.fails("run services describe", deploy.Request{Only: "grantCoins"})
	expect("failed deployments", "getWallet", "grantCoins")

	// The run that creates the account again stops before it builds anything.
	delete(p.Accounts, "coinledger-wallets"+accountTail)
	p.fails("policies update", again)
	expect("an account was deleted", runningAs(setup.Wallets)...)

	key := p.Secrets["coinledger-apple-key"]
	key.versions = append(key.versions, "another")
	expect("a new key for Apple", runningAs(setup.Stores)...)
	p.config = strings.Replace(both, "price: 10", "price: 20", 1)
	expect("a new price", functionNames(t, both)...)
	p.source["shared/new.go"] = &fstest.MapFile{}
	expect("a change to shared code", functionNames(t, both)...)
	p.deploy(deploy.Request{Force: true})
	equal(t, "built with --force", p.built(), functionNames(t, both))
}

func TestAnInterruptStopsTheBuilds(t *testing.T) {
	temp := t.TempDir()
	p := newProject(t, playOnly)
	t.Setenv("TMPDIR", temp)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	p.before = func(line string) error {
		if strings.Contains(line, "functions deploy spendCoins") {
			interrupt()
		}
		return nil
	}
	out, _ := p.tryWith(ctx, deploy.Request{Parallel: 1})
	contains(t, out, "Builds that have begun still finish at Google")
	contains(t, p.calls[len(p.calls)-1].String(), "functions deploy spendCoins")
	left, err := os.ReadDir(temp)
	check(t, err)
	equal(t, "temporary files", len(left), 0)
}

func TestOnlySourceAndWhatItEmbedsIsStaged(t *testing.T) {
	p := newProject(t, playOnly)
	for name, text := range map[string]string{
		"a.go": "//go:embed page/*.css logo\r\nvar x string", "page/a.css": "", "logo/a.svg": "",
		"page/key.p8": "", "a_test.go": "", "testdata/b.go": "", ".env": "",
	} {
		p.source["functions/spendcoins/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	p.deploy(deploy.Request{Only: "spendCoins"})
	equal(t, "files", keys(p.Functions["spendCoins"].files), []string{
		".gcloudignore", "config.json", "function.go", "functions/spendcoins/a.go", "functions/spendcoins/logo/a.svg", "functions/spendcoins/page/a.css", "go.mod", "shared/a.go",
	})
}

func TestStageReplacesOnlyItsOwnFolders(t *testing.T) {
	p := newProject(t, playOnly)
	stage := func(only string) error {
		_, err := deploy.Stage(p.product, parseConfig(t, playOnly), only, p.folder)
		return err
	}
	stale, mine := filepath.Join(p.folder, "spendCoins", "stale.go"), filepath.Join(p.folder, "getWallet", "index.js")
	check(t, errors.Join(stage("spendCoins"), os.WriteFile(stale, nil, 0o600), stage("spendCoins")))
	if _, err := os.Stat(stale); err == nil {
		t.Error("a file of an earlier staging is still there")
	}
	check(t, errors.Join(os.Mkdir(filepath.Dir(mine), 0o750), os.WriteFile(mine, nil, 0o600)))
	contains(t, fmt.Sprint(stage("")), "was not staged by coinledger")
	_, err := os.Stat(mine)
	check(t, err)
}
