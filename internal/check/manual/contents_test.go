package manual_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/coinledger/coinledger/shared/platform/fault"
)

func TestTheTableOfErrorsHasEveryReason(t *testing.T) {
	page := read(t, "docs/errors.md")
	reasons := regexp.MustCompile(`Reason = "(\w+)"`).FindAllStringSubmatch(read(t, "shared/platform/fault/fault.go"), -1)
	if len(reasons) == 0 {
		t.Fatal("fault.go declares no reason")
	}
	for _, match := range reasons {
		status := fault.Reason(match[1]).Status()
		terminal := "no"
		if status.Terminal() {
			terminal = "yes"
		}
		if row := fmt.Sprintf("| `%s` | %s | %s |", match[1], status, terminal); !strings.Contains(page, row) {
			t.Errorf("docs/errors.md has no row that starts with %s", row)
		}
	}
}

func TestFluttersPageInstallsEveryPackageThatItImports(t *testing.T) {
	page := read(t, "docs/clients-flutter.md")
	commands := strings.Join(regexp.MustCompile("flutter pub add [^`\n]+").FindAllString(page, -1), "\n")
	imports := regexp.MustCompile(`import 'package:(\w+)/`).FindAllStringSubmatch(page, -1)
	if len(imports) == 0 {
		t.Fatal("the page imports no package")
	}
	for _, match := range imports {
		if name := match[1]; name != "flutter" && !regexp.MustCompile(`[ ']`+name+`\b`).MatchString(commands) {
			t.Errorf("docs/clients-flutter.md imports %s, but doesn't say to add it", name)
		}
	}
}
