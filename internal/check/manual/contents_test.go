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
