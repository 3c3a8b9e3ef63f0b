// Package staged builds a function the way it is deployed: from the folder that
// a deployment stages, under a main package like the one Google's builder adds.
package staged

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/coinledger/coinledger/internal/cli/deploy"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

// Unlike Google's main package, this one listens on loopback only.
const mainSource = `package main

import (
	"log"
	"os"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"

%s)

func main() {
	log.Fatal(funcframework.StartHostPort("127.0.0.1", os.Getenv("PORT")))
}
`

// Root returns the top of the repository that holds the working directory.
func Root(ctx context.Context) (string, error) {
	return run(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}")
}

// Build stages the named function under dir with the configuration in
// configFile, links it, and returns the binary's path. Started with
// FUNCTION_TARGET set to the name, the binary serves on 127.0.0.1:$PORT.
// Build needs go.
func Build(ctx context.Context, name, configFile, dir string) (string, error) {
	if err := stage(configFile, name, dir); err != nil {
		return "", err
	}
	return link(ctx, filepath.Join(dir, name), ".")
}

// BuildAll is Build for every function at once, since a link for each is slow.
// The binary holds each staged root package unchanged, and initializes them
// all. FUNCTION_TARGET picks the one that serves.
func BuildAll(ctx context.Context, configFile, dir string) (string, error) {
	if err := stage(configFile, "", dir); err != nil {
		return "", err
	}
	folders, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	// The first folder takes in the others. Their copies of shared/ go unused.
	module, roots := filepath.Join(dir, folders[0].Name()), []string{"."}
	for _, folder := range folders[1:] {
		name := folder.Name()
		from, handler := filepath.Join(dir, name), filepath.Join("functions", strings.ToLower(name))
		if err := errors.Join(
			os.Rename(filepath.Join(from, handler), filepath.Join(module, handler)),
			os.Remove(filepath.Join(from, "go.mod")),
			os.Rename(from, filepath.Join(module, name)),
		); err != nil {
			return "", err
		}
		roots = append(roots, name)
	}
	return link(ctx, module, roots...)
}

func stage(configFile, only, dir string) error {
	text, err := os.ReadFile(configFile)
	if err != nil {
		return err
	}
	cfg, err := configfile.Parse(text, time.Now())
	if err != nil {
		return err
	}
	_, err = deploy.Stage(deploy.Coinledger, cfg, only, dir)
	return err
}

// link builds a main package that imports some packages of the module in folder.
func link(ctx context.Context, folder string, packages ...string) (string, error) {
	module, err := run(ctx, folder, "go", "list", "-m")
	if err != nil {
		return "", err
	}
	var imports []byte
	for _, name := range packages {
		imports = fmt.Appendf(imports, "\t_ %q\n", path.Join(module, name))
	}
	mainDir := filepath.Join(folder, "main")
	if err := os.Mkdir(mainDir, 0o750); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(mainDir, "main.go"), fmt.Appendf(nil, mainSource, imports), 0o600); err != nil {
		return "", err
	}
	if _, err := run(ctx, mainDir, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "function", "."); err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(mainDir, "function"))
}

func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
