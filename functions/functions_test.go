package functions_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

// A folder without a row would never be deployed, and a row without a folder would not build.
func TestEveryFolderHasOneRow(t *testing.T) {
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	var folders, rows []string
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, entry.Name())
		}
	}
	for _, f := range functions.All {
		rows = append(rows, f.Lower())
	}
	slices.Sort(rows)
	if diff := cmp.Diff(folders, rows); diff != "" {
		t.Errorf("-folders +rows:\n%s", diff)
	}
}

func TestEveryStoresNotificationsHaveARow(t *testing.T) {
	for _, s := range stores.All {
		if name := s.Notifications.Function; name != "" && functions.Named(name).When.Setting != s.Setting {
			t.Errorf("%s sends its notifications to %s, which the table doesn't deploy with %s", s.Label, name, s.Setting)
		}
	}
}

func TestTheGuideNamesEveryFunction(t *testing.T) {
	guide, err := os.ReadFile("../docs/deploy.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range functions.All {
		if !strings.Contains(string(guide), "`"+f.Name+"`") {
			t.Errorf("docs/deploy.md doesn't say who can call %s", f.Name)
		}
	}
}
