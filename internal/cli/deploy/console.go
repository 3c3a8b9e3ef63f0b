package deploy

import (
	"slices"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

const consoleKeyID = "coinledger-console"

func (d *deployment) hasConsole() bool {
	return slices.ContainsFunc(d.chosen, func(f functions.Function) bool { return f.Account == setup.Console })
}

// deployConsoleKey sets up the API key with which the support console signs in.
// The page shows its key to anyone, so it gets one of its own that reaches only
// Firebase Auth. The project's other keys may be unrestricted, or tied to an app.
//
// A failure stops nothing, since an organization may forbid API keys and only the
// console depends on this one. A console that is deployed already keeps its key.
func (d *deployment) deployConsoleKey(outer *session) {
	g := d.newSession(outer.ctx)
	g.do("services", "enable", "apikeys.googleapis.com", "securetoken.googleapis.com")
	if !g.lists(consoleKeyID, "services", "api-keys", "list") {
		g.do("services", "api-keys", "create", "--key-id="+consoleKeyID, "--display-name=coinledger console",
			"--api-target=service=identitytoolkit.googleapis.com", "--api-target=service=securetoken.googleapis.com")
	}
	d.consoleKey = ask[struct{ KeyString string }](g, "services", "api-keys", "get-key-string", consoleKeyID).KeyString
	if g.err != nil {
		d.sayLines(g.err.Error())
	}
}
