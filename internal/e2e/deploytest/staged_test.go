//go:build deploy

package deploytest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/cli/deploy"
)

func TestSlowEveryStagedFolderBuildsAlone(t *testing.T) {
	t.Parallel()
	product := deploy.Coinledger
	product.Functions = nil
	for _, f := range functions.All {
		f.When = functions.When{}
		product.Functions = append(product.Functions, f)
	}
	out := t.TempDir()
	staged, err := deploy.Stage(product, parseConfig(t, both), "", out)
	check(t, err)
	equal(t, "folders", len(staged), len(functions.All))

	// The build cache is keyed by path, so in one place shared/ compiles only once.
	folder := filepath.Join(out, "building")
	goTool := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = folder
		cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOPROXY=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	for _, name := range staged {
		check(t, errors.Join(os.RemoveAll(folder), os.Rename(filepath.Join(out, name), folder)))
		root, err := os.ReadFile(filepath.Join(folder, "function.go"))
		check(t, err)
		contains(t, string(root), `functions.HTTP("`+name+`", `)
		goTool("build", "-buildvcs=false", ".")

		if name != "spendCoins" && name != "verifyReceipt" {
			continue
		}
		linked := goTool("list", "-buildvcs=false", "-deps", ".")
		for _, client := range []string{"/shared/purchases/purchase\n", "/shared/purchases/credit\n", "/shared/purchases/stores", "/androidpublisher/v3\n"} {
			equal(t, name+" links "+client, strings.Contains(linked, client), name == "verifyReceipt")
		}
	}
}
