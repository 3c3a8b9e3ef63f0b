package functions_test

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

func TestOnlyTheFunctionsThatCallStoresLinkTheirClients(t *testing.T) {
	client := regexp.MustCompile(`(?m)/shared/purchases/stores$|/stores/(play|apple|stripe)$|/androidpublisher/`)
	for _, f := range functions.All {
		imports, err := exec.Command("go", "list", "-deps", "./"+f.Lower()).Output()
		if err != nil {
			t.Fatal(f.Name, err)
		}
		if links := client.Match(imports); links != (f.Account == setup.Stores) {
			t.Errorf("%s runs as %q, and links a store's client: %t", f.Name, f.Account, links)
		}
		if links := strings.Contains(string(imports), "/stripe-go/"); links != (f.When.Setting == "stripe") {
			t.Errorf("%s links Stripe's library: %t", f.Name, links)
		}
	}
}

// A file names a store if its code does: by an identifier, an import, or the store's
// name or label as a value. Comments, and sentences in help texts, don't count.
func TestFewFilesNameAStore(t *testing.T) {
	name := regexp.MustCompile(`^(\w*(GooglePlay|AppStore|Apple)\w*|Play([A-Z]\w*)?|"(google_play|app_store|Google Play|App Store|.*/stores/(play|apple))")$`)
	// The stores' own code, and the simulators with what drives them.
	exempt := regexp.MustCompile(`^(shared/purchases/stores/(play|apple)/|functions/(play|appstore)notification/|cmd/coinledger/sandbox|` +
		`internal/(fake|sandbox|e2e|cli/demo|check/simulation|check/bench)/)|_test\.go$`)
	var naming []string
	root := os.DirFS("..")
	for _, folder := range []string{"cmd", "functions", "internal", "shared"} {
		if err := fs.WalkDir(root, folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || exempt.MatchString(path) {
				return err
			}
			source, err := fs.ReadFile(root, path)
			var s scanner.Scanner
			s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
			for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
				if name.MatchString(text) {
					naming = append(naming, path)
					break
				}
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	if t.Log(naming); len(naming) == 0 || len(naming) > 5 {
		t.Errorf("%d files name Google Play or the App Store; loop over the stores instead", len(naming))
	}
}
