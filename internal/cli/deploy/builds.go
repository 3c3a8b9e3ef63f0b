package deploy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/coinledger/coinledger/functions"
)

// recordSecret has no value. Its labels record each function's last successful
// deployment as a fingerprint, so it doesn't matter which machine deployed last. A
// label on the function would not do, since it is set by the very deployment that
// may then fail.
const recordSecret = "coinledger-deployments"

// hash fits in a label.
func hash(parts ...string) string {
	return fmt.Sprintf("%.20x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// build is one function's part in a deployment.
type build struct {
	functions.Function
	files       sourceFiles
	needed      bool
	fingerprint string // once it has been built and connected
	err         error
}

// fingerprint covers the source with its configuration, the flags with the secrets'
// versions, and the account, since a function keeps the identity of a deleted one.
// It also covers the resulting version, so that an edit by any other hand shows.
func (d *deployment) fingerprint(b *build, result deployedFunction) string {
	parts := append(d.flags(b.Function), d.accountIDs[b.Account.Email(d.Config)], result.UpdateTime, result.ServiceConfig.Revision)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		parts = append(parts, name, fmt.Sprintf("%x", sha256.Sum256(b.files[name])))
	}
	return hash(parts...)
}

func (d *deployment) unchanged(b *build) bool {
	f := d.current(b.Name)
	serving := f.healthy() && f.ServiceConfig.AllTrafficOnLatestRevision && d.ready[f.ServiceConfig.Revision]
	return serving && !d.Force && d.Only == "" && d.record[b.Lower()] == d.fingerprint(b, f)
}

func (d *deployment) describeBuilds() string {
	if d.Only != "" {
		return fmt.Sprintf("Deploy the function %s on %s", d.Only, d.runtime)
	}
	return fmt.Sprintf("Deploy %d functions on %s, and build those that have changed", len(d.chosen), d.runtime)
}

func (d *deployment) deployFunctions(g *session) {
	var builds []*build
	var stale []string
	needed := 0
	for _, f := range d.chosen {
		files, err := d.sourceOf(f, d.Config, d.configJSON)
		g.check(err)
		b := &build{Function: f, files: files}
		if b.needed = !d.unchanged(b); b.needed {
			needed++
			if d.record[f.Lower()] != "" {
				stale = append(stale, f.Lower())
			}
		}
		builds = append(builds, b)
	}
	d.createSecret(g, recordSecret)
	if database := hash(d.database.UID); d.record[d.databaseKey()] != database {
		g.do("secrets", "update", recordSecret, "--update-labels="+d.databaseKey()+"="+database)
	}
	// This comes before the builds, so that one that fails or is interrupted leaves no fingerprint.
	if stale != nil {
		g.do("secrets", "update", recordSecret, "--remove-labels="+strings.Join(stale, ","))
	}
	if g.err != nil {
		return
	}

	d.progress("  %d of %d to build, up to %d at a time", needed, len(builds), d.Parallel)
	d.runBuilds(g.ctx, builds)
	var labels []string
	var failures []error
	for _, b := range builds {
		if b.err != nil {
			failures = append(failures, fmt.Errorf("%s was not deployed.\n%w", b.Name, b.err))
		} else if b.fingerprint != "" {
			labels, d.result.Built = append(labels, b.Lower()+"="+b.fingerprint), append(d.result.Built, b.Name)
		}
	}
	if labels != nil {
		g.do("secrets", "update", recordSecret, "--update-labels="+strings.Join(labels, ","))
	}
	g.err = errors.Join(append(failures, g.err)...)
}

// runBuilds goes on with the other functions when one fails.
func (d *deployment) runBuilds(ctx context.Context, builds []*build) {
	var mu sync.Mutex
	total, finished := len(builds), 0
	run := func(b *build) {
		began := d.Now()
		d.deployFunction(ctx, b)
		outcome := "is unchanged"
		if b.err != nil {
			outcome = "FAILED; the cause follows at the end"
		} else if b.needed {
			outcome = "was deployed in " + d.Now().Sub(began).Round(time.Second).String()
		}
		mu.Lock()
		defer mu.Unlock()
		finished++
		d.progress("  [%d/%d] %s %s", finished, total, b.Name, outcome)
	}

	// A region's first build creates a bucket and a repository that all builds share,
	// and builds that try to create them at the same time can fail.
	if !slices.ContainsFunc(d.configured, func(f functions.Function) bool { return d.current(f.Name).State == "ACTIVE" }) {
		if run(builds[0]); builds[0].err != nil {
			return
		}
		builds = builds[1:]
	}
	var group errgroup.Group
	if group.SetLimit(d.Parallel); d.DryRun {
		group.SetLimit(1) // its commands are listed in order
	}
	for _, b := range builds {
		group.Go(func() error { run(b); return nil })
	}
	_ = group.Wait()

	// Each new revision starts an instance, so several at once may exceed a quota that one alone doesn't.
	for _, b := range builds {
		if b.err != nil && d.Parallel > 1 && regexp.MustCompile("(?i)"+cpuQuota).MatchString(b.err.Error()) {
			finished--
			if run(b); b.err != nil {
				return
			}
		}
	}
}

// deployFunction puts a function's access and trigger right even if it needs no build.
func (d *deployment) deployFunction(ctx context.Context, b *build) {
	g := d.newSession(ctx)
	var result deployedFunction
	if b.needed && g.check(context.Cause(ctx)) {
		d.progress("  Building %s", b.Name)
		folder := filepath.Join(d.temp, b.Name)
		if !d.DryRun {
			g.check(b.files.write(folder))
		}
		result = ask[deployedFunction](g, append([]string{"functions", "deploy", b.Name, "--source=" + folder}, d.flags(b.Function)...)...)
		g.check(os.RemoveAll(folder))
	}
	d.connect(g, b.Function)
	if b.err = g.err; b.needed && b.err == nil {
		b.fingerprint = d.fingerprint(b, result)
	}
}

func (d *deployment) progress(format string, args ...any) {
	if !d.DryRun {
		d.Say(format, args...)
	}
}
