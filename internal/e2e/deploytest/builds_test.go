//go:build deploy

package deploytest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestBuildsRunSeveralAtATime(t *testing.T) {
	t.Parallel()
	p := newProject(t, both)
	p.deploy(append(firstRun, "--only", "spendCoins")...)

	p.env = []string{"TOGETHER=3"}
	out := p.deploy("--parallel", "3")
	var most int
	for _, name := range p.built() {
		running, err := strconv.Atoi(p.read("begun/" + name))
		check(t, err)
		most = max(most, running)
		contains(t, out, "Building "+name)
		contains(t, out, name+" was deployed in ")
	}
	equal(t, "the most builds at a time", most, 3)
	contains(t, out, fmt.Sprintf("%d of %d to build", len(allFunctions)-1, len(allFunctions)))
	contains(t, out, "spendCoins is unchanged")
	for i := range allFunctions {
		contains(t, out, fmt.Sprintf("[%d/%d] ", i+1, len(allFunctions)))
	}
}

func TestOneBuildFails(t *testing.T) {
	t.Parallel()
	p := newProject(t, both)
	out := p.fails("FAIL_ON=functions deploy spendCoins", firstRun...)
	contains(t, out, "spendCoins FAILED")
	_, log, _ := strings.Cut(out, "== The log of spendCoins\n")
	contains(t, log, "ERROR: UNAVAILABLE\ndeploy.sh: failed to deploy: spendCoins\n")
	equal(t, "commands in its log", strings.Count(log, "gcloud "), 1)
	equal(t, "functions deployed", len(p.names("functions")), len(allFunctions)-1)
	equal(t, "jobs", len(p.names("jobs/europe-west1")), 2)

	p.env = []string{"FAIL_ONCE=functions deploy", "FAILURE=Could not build the function due to a missing permission"}
	contains(t, p.deploy(), "spendCoins lacks a permission")
	equal(t, "builds of the next run", p.built(), []string{"spendCoins", "spendCoins"})
}

// useCopy makes the project deploy from its own copy of the repository, in the folder clone.
func (p *project) useCopy() {
	p.t.Helper()
	check(p.t, os.Mkdir(p.path("clone"), 0o750))
	cmd := exec.CommandContext(p.t.Context(), "cp", "-R", "deploy", "deploy.sh", "firestore.indexes.json", "firestore.rules",
		"functions", "go.mod", "go.sum", "shared", p.path("clone"))
	cmd.Dir = "../../.."
	check(p.t, cmd.Run())
	p.script = p.path("clone/deploy.sh")

	repository, err := filepath.Abs("../../..")
	check(p.t, err)
	// Go runs in the original, so that it need not compile the copy.
	p.write("bin/go", fmt.Sprintf("#!/bin/sh\ncd %q && exec %q \"$@\"\n", repository, need(p.t, "go")))
	check(p.t, os.Chmod(p.path("bin/go"), 0o700))
}

func TestWhatIsBuiltAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, both)
	p.useCopy()
	p.deploy(firstRun...)
	expect := func(after string, want ...string) {
		t.Helper()
		p.deploy()
		equal(t, "built after "+after, p.built(), slices.Sorted(slices.Values(want)))
	}

	// Each of these changes one function in its own way.
	p.write("clone/functions/getwallet/new.go", "package getwallet")
	p.edit("clone/deploy.sh", "callable users   60 ", "callable users   61 ") // spendCoins is the first
	p.edit("cloud/functions/adminCredit", "ACTIVE", "UNKNOWN")
	p.edit("cloud/functions/adminLookup", "True\t", "False\t")
	p.edit("cloud/functions/playNotification", "True\t", "True\tWARNING;ERROR")
	p.edit("cloud/functions/adminTransfer", "time-", "time-1")
	p.edit("cloud/services/grantCoins", "True", "False")
	p.edit("cloud/services/eraseWallet", "revision-", "revision-1")
	check(t, os.Remove(p.path("cloud/functions/cleanupExpired")))
	// These call for no build, but access and triggers are still put right.
	p.write("clone/functions/verifyreceipt/new_test.go", "package verifyreceipt")
	p.edit("cloud/functions/verifyReceipt", "True\t", "True\tWARNING")
	check(t, os.Remove(p.path("cloud/iam/verifyreceipt/allUsers run.invoker")))
	p.write("cloud/iam/reconcilestores/allUsers run.invoker", "roles/run.invoker\tallUsers")
	check(t, os.RemoveAll(p.path("cloud/jobs")))
	expect("changes and damage", "getWallet", "spendCoins", "adminCredit", "adminLookup", "playNotification", "adminTransfer",
		"grantCoins", "eraseWallet", "cleanupExpired")
	equal(t, "who may call verifyReceipt", p.names("iam/verifyreceipt"), []string{"allUsers run.invoker"})
	equal(t, "who may call reconcileStores", p.names("iam/reconcilestores"), []string{member("invoker") + " run.invoker"})
	equal(t, "jobs", len(p.names("jobs/europe-west1")), 2)

	// All three functions look healthy afterwards.
	p.fails("FAIL_ON=functions deploy", "--only", "getWallet")
	p.fails("FAIL_AFTER=functions deploy", "--only", "spendCoins")
	p.fails("FAIL_ON=run services describe", "--only", "grantCoins")
	expect("failed deployments", "getWallet", "spendCoins", "grantCoins")

	p.write("cloud/versions/coinledger-apple-key/2", "2\tenabled")
	expect("a new key for Apple", "getWallet", "verifyReceipt", "adminCredit", "adminLookup", "appStoreNotification",
		"playNotification", "reconcileStores")
	p.edit("config.yaml", "price: 10", "price: 20")
	expect("a new price", allFunctions...)
	p.write("clone/shared/platform/fault/new.go", "package fault")
	expect("a change to shared code", allFunctions...)
	p.deploy("--force")
	equal(t, "built with --force", p.built(), allFunctions)
}

func TestAnInterruptStopsTheBuilds(t *testing.T) {
	t.Parallel()
	p := newProject(t, playOnly)
	p.env = []string{"TOGETHER=2"} // which never happens
	cmd := p.command("--only", "spendCoins")
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	cmd.WaitDelay = 2 * time.Second // or Wait would outlast a build that was left running
	check(t, cmd.Start())
	eventually(t, "the build begins", func() bool {
		_, err := os.Stat(p.path("begun/spendCoins"))
		return err == nil
	})
	pid, err := strconv.Atoi(p.read("running/spendCoins"))
	check(t, err)
	gcloud, err := os.FindProcess(pid)
	check(t, err)

	check(t, cmd.Process.Signal(syscall.SIGTERM))
	if cmd.Wait() == nil {
		t.Error("deploy.sh succeeded")
	}
	contains(t, out.String(), "stopped midway")
	p.write("begun/another", "") // a build that was still running would now finish
	eventually(t, "gcloud ends", func() bool {
		// A process that nobody has waited for yet still takes signals.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return gcloud.Signal(syscall.Signal(0)) != nil || bytes.Contains(stat, []byte(") Z "))
	})
	equal(t, "the build, which would have removed this file", p.read("running/spendCoins"), strconv.Itoa(pid))
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
