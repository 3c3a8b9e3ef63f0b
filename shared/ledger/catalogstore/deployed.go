package catalogstore

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/publish"
)

// ErrRefused is what CheckDeployment's call returns when the function refuses a catalog.
var ErrRefused = errors.New("publishCatalog refused the catalog")

// CheckDeployment holds a configuration file to the rules on ending a currency, as
// a publication would be. Until the first publication, deploying is what replaces the catalog.
// call sends a request to the publishCatalog that is running, which may be an earlier release's.
// removed has the currencies with an end that earlier deployments took out of the file.
func CheckDeployment(text []byte, removed map[string]catalog.Currency, now time.Time, call func(r Request, result any) error) error {
	cfg, err := configfile.Parse(text, now)
	if err != nil {
		return err
	}
	var running Shown
	if err := call(Request{Action: "show"}, &running); err != nil || running.Version != 0 {
		return err
	}
	previous := &catalog.Catalog{Currencies: running.Catalog.Currencies, Products: running.Catalog.Products, Sales: running.Catalog.Sales}
	past := publish.Currencies{}.After(&catalog.Catalog{Currencies: removed}).After(previous)
	if m := past.Check(previous, cfg.Catalog, nil, now); m != nil {
		return configfile.WithLine(text, m)
	}
	// Only the function can see the wallets. It gets the ends alone, since it may not know the
	// file's other keys, and one at a time, since gcloud doesn't show the words of a refusal.
	for _, id := range past.NewEnds(cfg.Catalog) {
		endsAt := cfg.Currencies[id].EndsAt
		probe, err := json.Marshal(publish.Content{Currencies: map[string]catalog.Currency{id: {EndsAt: endsAt}}, TimeZone: "UTC"})
		if err = errors.Join(err, call(Request{Catalog: string(probe), DryRun: true}, new(Published))); errors.Is(err, ErrRefused) {
			why := "is on a currency that has been sold or imported as paid, and paid coins must never expire; remove it"
			if !endsAt.After(now) {
				why = "is in the past, and players who still hold this currency would lose all of it at once; remove it"
			}
			return configfile.WithLine(text, &catalog.Mistake{Path: []string{"currencies", id, "endsAt"}, Text: why})
		} else if err != nil {
			return err
		}
	}
	return nil
}
