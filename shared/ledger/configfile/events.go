package configfile

import (
	"cmp"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/event"
)

func checkEvents(e *config.Events) *catalog.Mistake {
	if e == nil {
		return nil
	}
	return cmp.Or(
		checkEventTypes(e.Types).In("types"),
		catalog.CheckPattern(e.BigQuery, `([A-Za-z0-9]\w*)?`, "a dataset's name without its project, in letters, digits and underscores").In("bigQuery"))
}

func checkEventTypes(types *[]string) *catalog.Mistake {
	if types == nil {
		return nil
	}
	return cmp.Or(
		catalog.MistakeIf(len(*types) == 0, "is empty; remove it to get every type, or remove events to get none"),
		catalog.CheckList(*types, func(name string) (string, *catalog.Mistake) {
			return name, catalog.MistakeIf(!slices.Contains(event.Types, name), "can't be %.48q; %s", name, suggest(name, event.Types))
		}))
}
