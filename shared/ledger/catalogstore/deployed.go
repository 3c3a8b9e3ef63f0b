package catalogstore

import (
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/publish"
)

// refusedEnd matches the text of a mistake that publish.Currencies.Check finds.
var refusedEnd = regexp.MustCompile(`currencies\.(\w+)\.endsAt (.*)`)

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
	// Only the function can see the wallets. It gets the ends alone, since it may not know the file's other keys.
	ends := map[string]catalog.Currency{}
	for _, id := range past.NewEnds(cfg.Catalog) {
		ends[id] = catalog.Currency{EndsAt: cfg.Currencies[id].EndsAt}
	}
	if len(ends) == 0 {
		return nil
	}
	probe, err := json.Marshal(publish.Content{Currencies: ends, TimeZone: "UTC"})
	if err = errors.Join(err, call(Request{Catalog: string(probe), DryRun: true}, new(Published))); err == nil {
		return nil
	}
	if found := refusedEnd.FindStringSubmatch(err.Error()); found != nil {
		return configfile.WithLine(text, &catalog.Mistake{Path: []string{"currencies", found[1], "endsAt"}, Text: found[2]})
	}
	return err
}
