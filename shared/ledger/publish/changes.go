package publish

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
)

const maxListed = 500 // of warnings, and of other changes

// Changes describes the differences in sentences. Those that can hurt players
// come first, and start with "Warning:".
func Changes(previous, next *catalog.Catalog) []string {
	var warnings, others list
	for _, id := range previous.CurrencyIDs() {
		if !next.HasCurrency(id) {
			warnings.add("Warning: currency %s disappears. Players can no longer spend what they hold of it.", id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(previous.Products)) {
		product, kept := next.Products[id]
		if !kept {
			warnings.add("Warning: product %s disappears. Purchases and renewals of it will be held; stop selling it in the stores first.", id)
			continue
		}
		for _, plan := range slices.Sorted(maps.Keys(previous.Products[id].Plans)) {
			if _, kept := product.Plans[plan]; !kept {
				warnings.add("Warning: plan %s of product %s disappears. Purchases under it will be held, or get the product's own amounts.", plan, id)
			}
		}
	}
	before, after := ContentOf(previous), ContentOf(next)
	if before.TimeZone != after.TimeZone {
		others.add("Changes timeZone from %s to %s.", before.TimeZone, after.TimeZone)
	}
	compare(&others, "currency", before.Currencies, after.Currencies)
	compare(&others, "product", before.Products, after.Products)
	compare(&others, "the sale of", salesByName(previous), salesByName(next))
	compare(&others, "item", before.Items, after.Items)
	return append(warnings.lines("warnings"), others.lines("changes")...)
}

// list keeps the first sentences and counts the rest.
type list struct {
	kept  []string
	total int
}

func (l *list) add(format string, args ...any) {
	if l.total++; l.total <= maxListed {
		l.kept = append(l.kept, fmt.Sprintf(format, args...))
	}
}

func (l *list) lines(what string) []string {
	if l.total > maxListed {
		return append(l.kept, fmt.Sprintf("There are %d more %s.", l.total-maxListed, what))
	}
	return append([]string{}, l.kept...)
}

func compare[V any](l *list, kind string, before, after map[string]V) {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		old, had := before[id]
		value, has := after[id]
		switch {
		case !has:
			l.add("Removes %s %s.", kind, id)
		case !had:
			l.add("Adds %s %s: %.400s.", kind, id, inFileForm{value})
		case !reflect.DeepEqual(old, value):
			l.add("Changes %s %s from %.400s to %.400s.", kind, id, inFileForm{old}, inFileForm{value})
		}
	}
}

func salesByName(c *catalog.Catalog) map[string]any {
	sales := map[string]any{}
	for _, sale := range c.Sales {
		when := " from " + sale.From.Format(time.RFC3339) + " until " + sale.Until.Format(time.RFC3339)
		for id, product := range sale.Products {
			sales["product "+id+when] = product
		}
		for id, item := range sale.Items {
			sales["item "+id+when] = item
		}
	}
	return sales
}

// inFileForm prints a value as one line of YAML.
type inFileForm struct{ value any }

var jsonToYAML = strings.NewReplacer(`":`, ": ", `,"`, ", ", `"`, "")

func (f inFileForm) String() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // people read this, and a name may have & or <
	_ = encoder.Encode(f.value)  // can't fail for plain values
	return jsonToYAML.Replace(strings.TrimSpace(text.String()))
}
