package books

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/internal/cli/console"
)

// section is a table for a reader. The HTML page also charts one number of each row.
type section struct {
	console.Table
	bars []*big.Int
}

// figure is a cell whose text is an amount, and not a name.
type figure string

func newSection(title, header string) *section {
	return &section{Table: console.Table{Title: title, Header: strings.Split(header, ",")}}
}

func (s *section) add(bar *big.Int, cells ...any) {
	s.Add(cells...)
	s.bars = append(s.bars, bar)
}

// labels are the names that a reader sees, where they differ from the JSON's.
var labels = map[string]string{
	"received": "received from items", "refundsReversed": "refunds reversed", "test": "test purchases", "valueCurrency": "money currency",
	"spentOn": "spends and charges", "refundsAndDebts": "refunds of spent coins, and debts paid",
}

func label(name string) string { return cmp.Or(labels[name], name) }

func (r *Report) sections() (all []*section) {
	for _, id := range keys(r.Currencies) {
		all = append(all, r.Currencies[id].sections(id)...)
	}
	for _, code := range r.moneyCurrencies() {
		s := newSection("Deferred revenue in "+code, "LINE,"+console.Plain(code))
		for _, name := range revenueFlows {
			micros := Sums(r.Revenue[name]).Get(code)
			s.add(micros, name, figure(rounded(micros, code)))
		}
		earned := newSection("Recognised revenue in "+code, "FROM,"+console.Plain(code))
		for _, name := range causes {
			if micros := Sums(r.Recognised[name]).Get(code); micros.Sign() != 0 {
				earned.add(micros, label(name), figure(rounded(micros, code)))
			}
		}
		if total := new(big.Int).Neg(Sums(r.Revenue["recognised"]).Get(code)); len(earned.Rows) > 1 {
			earned.add(total, "total", figure(rounded(total, code)))
		}
		all = append(all, s, earned)
	}
	return slices.DeleteFunc(all, func(s *section) bool { return len(s.Rows) == 0 })
}

func (r *Report) moneyCurrencies() []string {
	used := Value{}
	for _, value := range r.Revenue {
		used.add(value)
	}
	return keys(used)
}

func (c *Currency) sections(id string) []*section {
	movements := newSection("Movements of "+id, "LINE,PAID,FREE,TOTAL")
	for i, name := range flows {
		if paid, free := c.Paid[name], c.Free[name]; paid.Sign() != 0 || free.Sign() != 0 || i == 0 || i == len(flows)-1 {
			total := new(big.Int).Add(paid, free)
			movements.add(total, label(name), paid, free, total)
		}
	}
	debt := newSection("Debt in "+id+", which the closing balance includes", "WALLETS,PAID,FREE")
	if c.Debt["paid"].Sign() != 0 || c.Debt["free"].Sign() != 0 {
		debt.add(nil, c.Debt["wallets"], c.Debt["paid"], c.Debt["free"])
	}
	all := []*section{movements, debt}

	for _, by := range groupings {
		s := newSection("Unspent paid "+id+" by "+label(by), strings.ToUpper(label(by))+",AMOUNT,WITHOUT A PRICE,VALUE")
		names := keys(c.By[by])
		if by == "age" {
			names = ages
		}
		for _, name := range names {
			if h := c.By[by][name]; h != nil {
				s.add(h.Coins, name, h.Coins, h.WithoutPrice, h.Value)
			}
		}
		all = append(all, s)
	}

	items := newSection("What "+id+" were spent on", "ITEM,QUANTITY,PAID,FREE,VALUE")
	total := func(itemID string) *big.Int { return new(big.Int).Add(c.Items[itemID].Paid, c.Items[itemID].Free) }
	for _, itemID := range slices.SortedStableFunc(slices.Values(keys(c.Items)), func(a, b string) int { return total(b).Cmp(total(a)) }) {
		item := c.Items[itemID]
		items.add(total(itemID), itemID, item.Quantity, item.Paid, item.Free, item.Value)
	}
	return append(all, items)
}

func (r *Report) summary() console.Table {
	t := console.Table{}
	t.Add("Project", r.Project)
	t.Add("Period", r.Period)
	if r.Open {
		t.Add("Status", "The period has not ended, so these figures will change.")
	}
	t.Add("Wallets", r.Wallets)
	t.Add("Value of unspent paid coins", figure(cmp.Or(r.UnspentValue.String(), "0")))
	if len(r.ErasedValue) > 0 {
		t.Add("Of that, in erased wallets", r.ErasedValue)
	}
	for _, id := range keys(r.Currencies) {
		if n := r.Currencies[id].Unspent.WithoutPrice; n.Sign() > 0 {
			t.Add("Paid "+id+" without a known price", n)
		}
	}
	return t
}

// Tables returns the report for a terminal.
func (r *Report) Tables() []console.Table {
	tables := []console.Table{r.summary()}
	for _, s := range r.sections() {
		tables = append(tables, s.Table)
	}
	return append(tables, console.Sentence("%s", r.Note))
}
