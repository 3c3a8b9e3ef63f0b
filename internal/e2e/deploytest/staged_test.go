//go:build deploy

package deploytest

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/internal/fake/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestEveryStagedFolderBuildsAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, string(coinledger.ExampleConfig))
	p.env = []string{"GOPROXY=off"}
	p.deploy("--stage", "cloud/out")
	equal(t, "commands run", p.calls(""), nil)
	equal(t, "folders", p.names("out"), allFunctions)
	packages, err := os.ReadDir("../../../functions")
	check(t, err)
	for _, entry := range packages {
		if entry.IsDir() {
			contains(t, strings.ToLower(strings.Join(allFunctions, " ")), entry.Name())
		}
	}

	// The build cache is keyed by path, so in one place shared/ compiles only once.
	folder := p.path("cloud/building")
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
	for _, name := range allFunctions {
		check(t, os.RemoveAll(folder))
		check(t, os.Rename(p.path("cloud/out/"+name), folder))
		equal(t, name, p.names("building"), []string{".gcloudignore", "config.json", "function.go", "functions", "go.mod", "go.sum", "shared"})
		equal(t, name+"'s functions", p.names("building/functions"), []string{strings.ToLower(name)})
		contains(t, p.read("cloud/building/function.go"), `functions.HTTP("`+name+`", `)
		check(t, fs.WalkDir(os.DirFS(folder), ".", func(file string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(file, "_test.go") || strings.HasSuffix(file, "testdata") {
				t.Errorf("%s: %s was staged", name, file)
			}
			return err
		}))
		goTool("build", "-buildvcs=false", "./...")

		if name != "spendCoins" && name != "verifyReceipt" {
			continue
		}
		linked := goTool("list", "-buildvcs=false", "-deps", ".")
		for _, client := range []string{"/shared/purchases/purchase\n", "/shared/purchases/credit\n", "/shared/purchases/stores", "/androidpublisher/v3\n"} {
			equal(t, name+" links "+client, strings.Contains(linked, client), name == "verifyReceipt")
		}
	}
}
