package books

import (
	"encoding/csv"
	"io"
	"strings"
	"time"
	"unicode"
)

// asText keeps a spreadsheet from taking a cell for a formula.
func asText(cell string) string {
	if trimmed := strings.TrimLeftFunc(cell, unicode.IsSpace); trimmed != cell || strings.IndexAny(cell, "=+-@＝＋－＠") == 0 {
		return "'" + cell
	}
	return cell
}

// WriteCSV writes one figure a row, which suits a pivot table.
func (r *Report) WriteCSV(to io.Writer) error {
	w := csv.NewWriter(to)
	_ = w.Write([]string{"section", "currency", "name", "measure", "amount"}) // Flush keeps the first error
	row := func(section, currency, name, measure, amount string) {
		_ = w.Write([]string{section, asText(currency), asText(name), asText(measure), amount})
	}
	money := func(section, currency, name string, value Value) {
		for _, code := range keys(value) {
			row(section, currency, name, code, Decimal(value[code], code))
		}
	}
	row("project", "", r.Project, "", "")
	row("period", "", r.From.Format(time.RFC3339), "from", "")
	row("period", "", r.Until.Format(time.RFC3339), "until", "")
	if r.Open {
		row("period", "", "The period has not ended.", "", "")
	}
	row("note", "", r.Note, "", "")
	for _, id := range keys(r.Currencies) {
		c := r.Currencies[id]
		for _, name := range flows {
			row("movements", id, name, "paid", c.Paid[name].String())
			row("movements", id, name, "free", c.Free[name].String())
		}
		for _, measure := range keys(c.Debt) {
			row("debt", id, "closing", measure, c.Debt[measure].String())
		}
		for _, by := range groupings {
			for _, name := range keys(c.By[by]) {
				section, h := "unspent by "+label(by), c.By[by][name]
				row(section, id, name, "paid", h.Coins.String())
				row(section, id, name, "without a price", h.WithoutPrice.String())
				money(section, id, name, h.Value)
			}
		}
		for _, itemID := range keys(c.Items) {
			item := c.Items[itemID]
			row("spent on", id, itemID, "quantity", item.Quantity.String())
			row("spent on", id, itemID, "paid", item.Paid.String())
			row("spent on", id, itemID, "free", item.Free.String())
			money("spent on", id, itemID, item.Value)
		}
	}
	for _, name := range revenueFlows {
		money("deferred revenue", "", name, r.Revenue[name])
	}
	for _, name := range causes {
		money("recognised from", "", name, r.Recognised[name])
	}
	w.Flush()
	return w.Error()
}
