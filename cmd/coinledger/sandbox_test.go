//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// TestAsProgram is the program itself, in the process that asProgram starts.
func TestAsProgram(t *testing.T) {
	if os.Getenv("COINLEDGER_AS_PROGRAM") == "" {
		t.Skip("it runs only as a child of other tests")
	}
	root.SetArgs(flag.Args())
	main()
}

func asProgram(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, append([]string{"-test.run=^TestAsProgram$", "--"}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"COINLEDGER_AS_PROGRAM=1"}
	return cmd
}

func TestSandboxServesUntilSignalled(t *testing.T) {
	cmd := asProgram(t, "sandbox", "--listen", "127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	lines.Scan()
	var first struct{ URL string }
	if err := json.Unmarshal(lines.Bytes(), &first); err != nil {
		t.Fatalf("the first line is %q: %v", lines.Text(), err)
	}
	response, err := http.Post(first.URL+"/cleanupExpired", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(response.Body.Close(), cmd.Process.Signal(syscall.SIGTERM)); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	for lines.Scan() {
		if log.Write(lines.Bytes()); !json.Valid(lines.Bytes()) {
			t.Errorf("not JSON: %s", lines.Bytes())
		}
	}
	if err := cmd.Wait(); err != nil || !strings.Contains(log.String(), "cleanupExpired: ok") {
		t.Errorf("it ended with %v, having logged %s", err, &log)
	}
}

func TestSandboxSaysWhyItCannotStart(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	for option, want := range map[string]string{
		"--listen=" + taken.Addr().String(): "address already in use",
		"--config=missing.yaml":             "missing.yaml",
		"--play-url=localhost:8080":         "--play-url must be a base URL",
		"--apple-root=" + os.DevNull:        "not a PEM file",
		"--rpc-delay=-1s":                   "negative",
	} {
		output, err := asProgram(t, "sandbox", option).CombinedOutput()
		if err == nil || !json.Valid(output) || !strings.Contains(string(output), want) {
			t.Errorf("%s: got %v and %s, want a failure and a JSON line with %q", option, err, output, want)
		}
	}
}

func TestDemoCommand(t *testing.T) {
	output, err := asProgram(t, "demo").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "Each step was checked") {
		t.Errorf("got %v and:\n%s", err, output)
	}
}
