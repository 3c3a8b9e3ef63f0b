package desk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/catalogform"
	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/publish"
)

// PublishCatalog shows the changes, asks, and publishes them. If somebody else
// publishes in between, it fails, because the changes shown no longer hold.
func (d *Desk) PublishCatalog(ctx context.Context, r catalogstore.Request) error {
	var preview, done catalogstore.Published
	dry := r
	dry.DryRun = true
	if _, err := d.try(ctx, "publishCatalog", dry, &preview); err != nil {
		return err
	}
	changes := console.Table{Title: fmt.Sprintf("Changes from version %d", preview.Version)}
	if preview.Version == 0 {
		changes.Title = "Changes from the deployed file's catalog"
	}
	for _, change := range preview.Changes {
		changes.Add(change)
	}
	if len(preview.Changes) == 0 {
		changes.Add("None.")
	}
	if r.DryRun || len(preview.Changes) == 0 && preview.Version > 0 {
		return d.Result(preview, changes)
	}
	if err := d.Show(changes); err != nil {
		return err
	}
	if preview.Version == 0 {
		d.Say("This is the first publication. After it, deploying no longer changes the catalog.")
	}
	if err := d.Confirm(ctx, fmt.Sprintf("Publish this in %s?", d.Where)); err != nil {
		return err
	}
	r.ExpectedVersion = new(api.Int(preview.Version))
	if err := d.insist(ctx, "publishCatalog", r, &done); err != nil {
		return err
	}
	return d.Result(done, console.Sentence("Version %d is in force. Every instance follows within a minute.", done.Version))
}

// PublishItems is PublishCatalog for the catalog in force with a spreadsheet applied to its items.
func (d *Desk) PublishItems(ctx context.Context, r catalogstore.Request, name string, file []byte) error {
	var shown struct {
		Version api.Int
		Catalog json.RawMessage // as it is, since a later release's catalog may have keys that this program doesn't know
	}
	if _, err := d.try(ctx, "publishCatalog", catalogstore.Request{Action: "show"}, &shown); err != nil {
		return err
	}
	whole, _, err := catalogform.ReadItems(shown.Catalog, file)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	text, err := json.Marshal(whole)
	if err != nil {
		return err
	}
	r.Catalog, r.ExpectedVersion = string(text), &shown.Version
	err = d.PublishCatalog(ctx, r)
	if refusal, ok := errors.AsType[*call.Refusal](err); ok {
		refusal.Message = strings.TrimPrefix(refusal.Message, "line 1: ") // of the JSON above, and not of the file
	}
	return err
}

// ShowCatalog prints a version, or the one in force, as a file that can be published.
func (d *Desk) ShowCatalog(ctx context.Context, version *api.Int) error {
	var shown catalogstore.Shown
	if _, err := d.try(ctx, "publishCatalog", catalogstore.Request{Action: "show", Version: version}, &shown); err != nil {
		return err
	}
	if d.JSON {
		return d.Result(shown)
	}
	text, err := asYAML(shown.Catalog)
	if err == nil {
		_, err = fmt.Fprintf(d.Out, "# Version %d\n%s", shown.Version, text)
	}
	return err
}

// asYAML gives each currency, product, item and sale one line, as people write them.
func asYAML(content publish.Content) ([]byte, error) {
	text, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	switches := regexp.MustCompile(`^(?i:true|false|yes|no|on|off)$`)
	var restyle func(node *yaml.Node, depth int)
	restyle = func(node *yaml.Node, depth int) {
		if node.Kind == yaml.ScalarNode && !switches.MatchString(node.Value) || len(node.Content) > 0 && depth <= 2 {
			node.Style = 0
		}
		for _, child := range node.Content {
			restyle(child, depth+1)
		}
	}
	restyle(&document, 0)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&document), encoder.Close())
	return out.Bytes(), err
}

// CatalogHistory prints a page of versions, newest first.
func (d *Desk) CatalogHistory(ctx context.Context, from *api.Int) error {
	var history catalogstore.History
	if _, err := d.try(ctx, "publishCatalog", catalogstore.Request{Action: "history", Version: from}, &history); err != nil {
		return err
	}
	if len(history.Versions) == 0 {
		return d.Result(history, console.Sentence("Nothing has been published, so the deployed file's catalog is in force."))
	}
	table := console.Table{Header: []string{"VERSION", "PUBLISHED", "BY", "CONTENT", "REASON"}}
	for _, v := range history.Versions {
		table.Add(v.Version, v.PublishedAt.Format(time.RFC3339), v.By, v.Summary, v.Reason)
	}
	if oldest := history.Versions[len(history.Versions)-1].Version; oldest > 1 {
		defer d.Say("For earlier versions, pass --version %d.", oldest-1)
	}
	return d.Result(history, table)
}
