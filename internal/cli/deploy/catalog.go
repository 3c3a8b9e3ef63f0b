package deploy

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/publish"
)

// carryCatalogHistory makes the configuration that the functions embed. Until a
// catalog is published, a deployment is what replaces one. So it must remember
// what the products and sales were, as a publication does: a purchase that was
// ordered under them may be paid for days later.
func (d *deployment) carryCatalogHistory(g *session) {
	var err error
	if d.configJSON, err = json.Marshal(d.Config); !g.check(err) {
		return
	}
	reading := d.newSession(g.ctx)
	previous := d.deployedCatalog(reading)
	if reading.err != nil && d.Force {
		d.Say("  The deployed catalog can't be read, so purchases that are still unpaid will be valued by the new one.")
		previous, reading.err = nil, nil
	}
	g.check(reading.err)
	if d.checkCurrencyEnds(g, cmp.Or(previous, new(catalog.Catalog))); g.err != nil || previous == nil {
		return
	}

	// Both catalogs now come from JSON, so they differ only if their content does.
	next := new(config.Config)
	if !g.check(json.Unmarshal(d.configJSON, next)) {
		return
	}
	if history, _ := publish.History(previous, next.Catalog, d.Now().UTC().Truncate(time.Millisecond)); len(history) > 0 {
		next.History = history
	}
	past := publish.Currencies{}.After(&catalog.Catalog{Currencies: previous.Removed}).After(previous)
	if removed := past.RemovedFrom(next.Catalog); len(removed) > 0 {
		next.Removed = removed
	}
	d.configJSON, err = json.Marshal(next)
	g.check(err)
}

// checkCurrencyEnds refuses an endsAt that would destroy players' coins, or bring
// them back. It asks the running function only if an end has changed, so that a
// deployment can still repair functions that don't answer.
func (d *deployment) checkCurrencyEnds(g *session, previous *catalog.Catalog) {
	changed := func(id string) bool {
		return !d.Config.Currencies[id].EndsAt.Equal(cmp.Or(previous.Currencies[id].EndsAt, previous.Removed[id].EndsAt))
	}
	if !d.current(catalogFunction).ours() || !slices.ContainsFunc(d.Config.CurrencyIDs(), changed) || g.err != nil {
		return
	}
	err := catalogstore.CheckDeployment(d.ConfigText, previous.Removed, d.Now(), func(r catalogstore.Request, result any) error {
		err := d.callCatalog(g.ctx, r, result)
		if failed, ok := errors.AsType[*commandError](err); ok && r.DryRun && strings.Contains(failed.output, "400 Client Error") {
			return catalogstore.ErrRefused
		}
		return err
	})
	if err != nil {
		g.refuse("%s changes when a currency ends, and that could not be accepted.\n%w", d.ConfigPath, err)
	}
}

const catalogFunction = "publishCatalog"

func (d *deployment) callCatalog(ctx context.Context, r catalogstore.Request, result any) error {
	g := d.newSession(ctx)
	data, err := json.Marshal(object{"data": r})
	g.check(err)
	body := ask[string](g, "functions", "call", catalogFunction, d.regionFlag(), "--data="+string(data))
	g.check(json.Unmarshal([]byte(body), &struct{ Result any }{result}))
	return g.err
}

// deployedCatalog reads the catalog from the source of the function that was
// deployed last. That works even if no function can answer. It returns nil if there is none.
func (d *deployment) deployedCatalog(g *session) *catalog.Catalog {
	candidates := slices.DeleteFunc(slices.Clone(d.deployed), func(f deployedFunction) bool { return !f.ours() })
	if slices.ContainsFunc(candidates, deployedFunction.healthy) { // a failed deployment's catalog never served
		candidates = slices.DeleteFunc(candidates, func(f deployedFunction) bool { return !f.healthy() })
	}
	// A function that is left behind has an old catalog, however lately somebody has touched it.
	if slices.ContainsFunc(candidates, d.isConfigured) {
		candidates = slices.DeleteFunc(candidates, func(f deployedFunction) bool { return !d.isConfigured(f) })
	}
	if len(candidates) == 0 {
		return nil
	}
	source := slices.MaxFunc(candidates, func(a, b deployedFunction) int { return strings.Compare(a.UpdateTime, b.UpdateTime) }).BuildConfig.Source.StorageSource
	if source.Bucket == "" {
		return nil
	}
	archive := g.output(nil, "storage", "cat", strings.TrimSuffix("gs://"+source.Bucket+"/"+source.Object+"#"+source.Generation.String(), "#"))
	if g.err != nil {
		return nil
	}
	previous := new(catalog.Catalog) // a configuration's JSON has the catalog's fields at its top
	err := decodeFromZip(archive, configFile, previous)
	if errors.Is(err, fs.ErrNotExist) { // the first version embedded another file, and knew no sales
		return nil
	} else if err != nil {
		g.refuse("The deployed catalog in gs://%s/%s can't be read: %w. Pass --force to go on without its history.", source.Bucket, source.Object, err)
	}
	return previous
}

func decodeFromZip(archive []byte, name string, into any) error {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	text, err := fs.ReadFile(files, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// catalogNotes says so if the file's catalog is not the one in force. Deploying
// never publishes, so it can't undo a publication. But once there is one, the
// catalog in the file has no effect, and that must not surprise anyone.
func (d *deployment) catalogNotes(ctx context.Context) []string {
	if !d.current(catalogFunction).ours() && !slices.Contains(d.result.Built, catalogFunction) {
		return nil
	}
	var history catalogstore.History
	if err := d.callCatalog(ctx, catalogstore.Request{Action: "history"}, &history); err != nil || history.Versions == nil {
		return []string{fmt.Sprintf("Could not ask which catalog is in force. If one has been published, it is, and not the one in %s. "+
			"To find out: %s", d.ConfigPath, d.commandLine("catalog", "history"))}
	}
	if versions := history.Versions; len(versions) > 0 && versions[0].Fingerprint != publish.Fingerprint(d.Config.Catalog) {
		return []string{fmt.Sprintf("THE CATALOG IN %s IS NOT IN FORCE. Published version %d is, and it differs. "+
			"To see the differences, and publish the file's catalog if you want it: %s", d.ConfigPath, versions[0].Version, d.commandLine("catalog", "publish"))}
	}
	return nil
}
