package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

const (
	project   = "demo-simulation"
	app       = "com.example.sleuth"
	namespace = "6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90"

	googlePlay = "google_play"
	appStore   = "app_store"

	// Prices follow a publication within this time.
	catalogLag = time.Minute
)

// policy is the part of the configuration that differs between worlds.
type policy struct {
	testCap    int64
	codesOnly  bool
	creditFrom time.Time // zero unless there was a previous backend
	publishes  bool      // the catalog changes by publishCatalog, and not by a deploy
}

// yaml spells every amount out, so that nothing is inherited.
func (t terms) yaml(kind string) string {
	text := fmt.Sprintf("paid: %v, bonus: %v", t.paid, t.bonus)
	if kind == subscription {
		text += fmt.Sprintf(", trial: %v", t.trial)
	}
	return text
}

func (p product) yaml() string {
	text := fmt.Sprintf("kind: %s, %s, firstBonus: %v", p.kind, p.terms.yaml(p.kind), p.firstBonus)
	if p.entitlement != "" {
		text += ", entitlement: " + p.entitlement
	}
	if p.lasts > 0 {
		text += ", lasts: " + p.lasts.String()
	}
	if p.plans == nil {
		return text
	}
	text += ", plans: {"
	for _, name := range sorted(p.plans) {
		text += fmt.Sprintf("%s: {%s}, ", name, p.plans[name].yaml(p.kind))
	}
	return text + "}"
}

func (i item) yaml(c *calendar) string {
	text := fmt.Sprintf("price: %v, gives: %v, repeatable: %t, paidOnly: %t, serverOnly: %t", i.price, i.gives, i.repeatable, i.paidOnly, i.serverOnly)
	add := func(present bool, format string, args ...any) {
		if present {
			text += ", " + fmt.Sprintf(format, args...)
		}
	}
	add(i.limit > 0 && i.group == "", "limit: {count: %d, per: %s}", i.limit, map[time.Duration]string{0: "ever", day: "day", week: "week"}[i.per])
	add(i.group != "", "limit: {count: %d, per: %v, group: %s}", i.limit, i.per, i.group)
	add(i.entitlement != "", "entitlement: %s", i.entitlement)
	add(i.lasts > 0, "lasts: %v", i.lasts)
	add(i.requires != "", "requires: %s", i.requires)
	add(i.awaitsRelease, "from: %s", c.release.Format(time.RFC3339))
	add(i.withdrawn, "until: %s", c.withdrawal.Format(time.RFC3339))
	return text
}

// saleYAML is a sale without its dates.
var saleYAML = func() string {
	text := "products: {"
	for _, id := range sorted(firstShop.products) {
		var parts []string
		p := firstShop.products[id]
		if t, included := productsOnSale[[2]string{id}]; included {
			parts = append(parts, t.yaml(p.kind))
		}
		for _, plan := range sorted(p.plans) {
			if t, included := productsOnSale[[2]string{id, plan}]; included {
				parts = append(parts, fmt.Sprintf("plans: {%s: {%s}}", plan, t.yaml(p.kind)))
			}
		}
		if parts != nil {
			text += fmt.Sprintf("%s: {%s}, ", id, strings.Join(parts, ", "))
		}
	}
	text += "}, items: {"
	for _, id := range sorted(itemsOnSale) {
		text += fmt.Sprintf("%s: {price: %v, gives: %v}, ", id, itemsOnSale[id].price, itemsOnSale[id].gives)
	}
	return text + "}"
}()

func (e edition) yaml() string {
	s := e.shop()
	rule, every := e.refill(), "day"
	if rule.every != day {
		every = rule.every.String()
	}
	text := fmt.Sprintf("timeZone: %s\ncurrencies: {gold: {}, candy: {endsAt: %s}, lives: {refill: {amount: %d, every: %s, upTo: %d}}}\nproducts:\n",
		e.zone, e.candyEnds.Format(time.RFC3339), rule.amount, every, rule.upTo)
	for _, id := range sorted(s.products) {
		text += fmt.Sprintf("  %s: {%s}\n", id, s.products[id].yaml())
	}
	text += "items:\n"
	for _, id := range sorted(s.items) {
		text += fmt.Sprintf("  %s: {%s}\n", id, s.items[id].yaml(e.calendar))
	}
	if e.hasSales {
		text += "sales:\n"
		for edges := range slices.Chunk(e.saleEdges, 2) {
			text += fmt.Sprintf("  - {from: %s, until: %s, %s}\n", edges[0].Format(time.RFC3339), edges[1].Format(time.RFC3339), saleYAML)
		}
	}
	return text
}

func (e edition) String() string {
	return fmt.Sprintf("extended: %t, repriced: %t, sales: %t", e.extended, e.repriced, e.hasSales)
}

// deploy replaces the configuration. Requests in flight finish under the old one.
func (w *world) deploy(e edition) {
	w.trace("a deploy, with the catalog %v", e)
	text := fmt.Sprintf(`project: %s
accountNamespace: %s
googlePlay: {packageNames: [%s]}
appStore:
  issuerId: 57246542-96fe-1a63-e053-0824d011072a
  keyId: 2X9R4HXF34
  apps: [{bundleId: %[3]s, appAppleId: 1234567890}]
testPurchases: {perProduct: %d}
limits: {requestsPerMinute: 10000, storeLookupsPerMinute: 10000}
`, project, namespace, app, w.testCap)
	if w.hasEvents() {
		text += "events: {}\n"
	}
	if w.codesOnly {
		text += "unbound: codes-only\n"
	}
	if !w.creditFrom.IsZero() {
		text += "creditFrom: " + w.creditFrom.Format(time.RFC3339) + "\n"
	}
	cfg, err := configfile.Parse([]byte(text+e.yaml()), time.Now())
	if err != nil {
		panic(err) // no input reaches the text
	}
	if w.config = cfg; len(w.catalog) <= 1 { // after a publication, a deploy never changes the catalog
		w.catalog = catalog{{edition: e}}
	}
}

func (w *world) anotherEdition() edition {
	return edition{w.calendar, w.percent(70), w.percent(50), w.percent(80)}
}

// redeploy never drops a product: without publications, nothing remembers what it gave.
func (w *world) redeploy() bool {
	if w.publishes && len(w.catalog) == 1 {
		return false
	}
	e := w.anotherEdition()
	e.extended = true
	w.countIf(w.publishes, "world: deploy after a publication")
	w.deploy(e)
	return true
}

func (w *world) publish() bool {
	if !w.publishes {
		return false
	}
	e := w.anotherEdition()
	var data object
	if len(w.catalog) > 2 && w.percent(30) {
		back := 1 + w.IntN(len(w.catalog)-1)
		e, data = w.catalog[back].edition, object{"version": back}
		w.count("world: catalog rolled back")
	} else {
		data = object{"catalog": e.yaml()}
	}
	r := &request{function: "publishCatalog", edition: e}
	a := w.call(r, e.String(), data)
	if a.terminal || a.ok() && (a.Version < len(r.catalog)-1 || a.Version >= len(w.catalog) || w.catalog[a.Version].edition != e) {
		w.fail("publishCatalog answered %s, with the version %d", a.reason, a.Version)
	}
	return true
}

// judgePublication takes in a commit that may have put a version in force.
func (w *world) judgePublication(r *request, c commit) {
	for _, d := range c["coinCatalog"] {
		head := decode[struct {
			Version     int64     `firestore:"version"`
			PublishedAt time.Time `firestore:"publishedAt"`
		}](w, d.Snapshot)
		if d.Path.ID() != "head" {
			continue
		}
		at := head.PublishedAt
		if r.function != "publishCatalog" || r.published || len(c["coinAudit"]) != 1 || head.Version != int64(len(w.catalog)) ||
			at.Before(r.began) || at.After(w.now()) || at.Before(w.catalog.latest().from) {
			w.fail("%s put version %d in force from %v, after version %d", r.function, head.Version, at, len(w.catalog)-1)
			return
		}
		w.trace("> version %d is in force", head.Version)
		w.count("books: publication")
		r.published, w.catalog = true, append(slices.Clip(w.catalog), version{r.edition, at, w.now()})
	}
}

// oldestSeenBy returns the oldest catalog that a request's instance may still have.
func (w *world) oldestSeenBy(r *request) catalog {
	c, dueAt := r.catalog, r.began.Add(-catalogLag)
	// An instance that can't load a version keeps its last one.
	for len(c) > 1 && (c.latest().landedAt.After(dueAt) || r.instance.loadFailedAt.After(dueAt)) {
		c = c[:len(c)-1]
	}
	return c
}

// pricedBy lists the editions that a request may take prices from, newest first.
func (w *world) pricedBy(r *request) (editions []edition) {
	if !w.publishes {
		return []edition{r.catalog.latest().edition}
	}
	for _, v := range slices.Backward(w.catalog[len(w.oldestSeenBy(r))-1:]) {
		editions = append(editions, v.edition)
	}
	return editions
}

// valuedBy lists the catalogs that a request may value a purchase by: the latest at some moment of it.
func (w *world) valuedBy(r *request) []catalog {
	catalogs := []catalog{r.catalog}
	for n := len(r.catalog); n < len(w.catalog); n++ {
		catalogs = append(catalogs, w.catalog[:n+1])
	}
	return catalogs
}
