package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/setup"
)

// leftToDo lists what only a person can do.
func (d *deployment) leftToDo(ctx context.Context) (list []ToDo) {
	add := func(where string, needs setup.Needs) {
		if needs.ToDo != nil {
			list = append(list, ToDo{where, needs.ToDo(d.Config)})
		}
	}
	for _, s := range d.selling {
		add(s.Label, s.Needs)
	}
	for _, f := range d.chosen {
		add(f.Name, f.Needs)
	}

	var steps []string
	if d.hasConsole() && d.consoleKey == "" {
		steps = append(steps, "The API key "+consoleKeyID+" could not be set up, so the console may be unable to sign in: see "+manual("console.md"))
	}
	if d.Config.Database == sharedDatabase {
		steps = append(steps, "Rules were not deployed. Paste this block into your own: "+manual("deploy.md#sharing-the-default-database"))
	}
	if d.alerts.unheard {
		steps = append(steps, "Some alerts reach nobody. Run "+d.commandLine("deploy", "--alert-email", "ADDRESS"))
	}
	for _, f := range d.deployed {
		if f.ours() && !d.isConfigured(f) {
			steps = append(steps, fmt.Sprintf("%s in %s is left behind, and still runs an earlier configuration. To remove it: "+
				"gcloud functions delete %[1]s --region=%[2]s --project=%[3]s", f.id(), locationOf(f.Name), d.Config.Project))
		}
	}
	steps = append(steps, d.catalogNotes(ctx)...)
	steps = append(steps, "When the Firebase console shows the indexes as built, check the result: "+d.commandLine("doctor"))
	return append(list, ToDo{d.Config.Project, steps})
}

// isConfigured reports whether a deployed function is one that the configuration has, in its region.
func (d *deployment) isConfigured(deployed deployedFunction) bool {
	return locationOf(deployed.Name) == d.Config.Region &&
		slices.ContainsFunc(d.configured, func(f functions.Function) bool { return f.Name == deployed.id() })
}

func (d *deployment) commandLine(args ...string) string {
	return Command{Program: "coinledger", Args: append(args, "--config", d.ConfigPath)}.String()
}

func (d *deployment) sayLines(text string) {
	for line := range strings.Lines(text) {
		d.Say("  %s", strings.TrimRight(line, "\r\n"))
	}
}
