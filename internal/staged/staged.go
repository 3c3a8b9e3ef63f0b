// Package staged builds a function the way it is deployed: from the folder that
// deploy.sh stages, under a main package like the one Google's builder adds.
package staged

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Unlike Google's main package, this one listens on loopback only.
const mainSource = `package main

import (
	"log"
	"os"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"

	_ %q
)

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
// Build needs bash and go, and a working directory inside the repository.
func Build(ctx context.Context, name, configFile, dir string) (string, error) {
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	script := filepath.Join(root, "deploy.sh")
	if _, err := run(ctx, "", "bash", script, "--config", configFile, "--only", name, "--stage", dir); err != nil {
		return "", err
	}
	folder := filepath.Join(dir, name)
	module, err := run(ctx, folder, "go", "list", "-m")
	if err != nil {
		return "", err
	}
	mainDir := filepath.Join(folder, "main")
	if err := os.Mkdir(mainDir, 0o750); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(mainDir, "main.go"), fmt.Appendf(nil, mainSource, module), 0o600); err != nil {
		return "", err
	}
	binary := filepath.Join(mainDir, name)
	if _, err := run(ctx, mainDir, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "."); err != nil {
		return "", err
	}
	return binary, nil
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
