package e2e

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/coinledger/coinledger/internal/e2e/backendtest"
)

func designer(w *World, uid string) User {
	u := w.Operator(uid)
	u.MayPublish = true
	return u
}

func TestAnyOperatorSeesTheCatalogAndOnlyADesignerPublishes(t *testing.T) {
	each(t, func(t *testing.T, w *World) {
		shop := Fields{"catalog": "items: {hint: {price: 12, repeatable: true}}", "reason": "spring", "expectedVersion": 0}
		support, player := w.Operator("support"), w.Player("p")
		player.MayPublish = true
		wantNoWrites(w, func() {
			same(t, "the price", support.Call("adminCatalog", Fields{"action": "show"}).OK().Result.Int("catalog.items.hint.price.coins"), 10)
			support.Call("adminCatalog", shop).Want("not_operator")
			support.Call("adminCatalog", Fields{"action": "publish", "version": 0}).Want("not_operator")
			player.Call("adminCatalog", shop).Want("not_operator")
			player.Call("adminCatalog", Fields{"action": "show"}).Want("not_operator")
			w.Nobody().Call("adminCatalog", shop).Want("unauthenticated")
		})

		same(t, "the version", designer(w, "dee").Call("adminCatalog", shop).OK().Result.Int("version"), 1)
		w.Grant("a", "k", 20)
		w.Player("a").Spend("k", "hint").OK()
		w.Player("a").WantBalance(0, 8)
		same(t, "the audit", w.Only("coinAudit").Text("operator"), "dee")
		history := support.Call("adminCatalog", Fields{"action": "history"}).OK().Result
		same(t, "who published", history.List("versions")[0].Text("by")+" "+history.Text("emails.dee"), "dee dee@example.com")

		// A colleague who started from the version before doesn't overwrite it.
		designer(w, "eve").Call("adminCatalog", shop.With("catalog", "items: {hint: {price: 1}}")).Want("invalid_request")
		same(t, "the version in force", w.Doc("coinCatalog/head").Int("version"), 1)
	})
}

func TestTheConsoleIsToldWhereAMistakeIs(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		refusal := designer(w, "dee").Call("adminCatalog", Fields{"dryRun": true, "catalog": `{"items": {"a.b": {"price": {"coins": -1}}}}`}).Want("invalid_request")
		same(t, "the path", refusal.Details.Get("path"), any([]any{"items", "a.b", "price", "coins"}))
		same(t, "the problem", strings.HasPrefix(refusal.Details.Text("problem"), "can't be -1"), true)
	})
}

func TestASpreadsheetIsReadAgainstADraftAndStoresNothing(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		op := w.Operator("op")
		draft, _ := json.Marshal(op.Call("adminCatalog", Fields{"action": "show"}).OK().Result.Get("catalog"))
		read := func(file string) Answer {
			return op.Call("adminCatalog", Fields{"action": "readItems", "catalog": string(draft), "file": base64.StdEncoding.EncodeToString([]byte(file))})
		}
		wantNoWrites(w, func() {
			items := read("id;price\r\nhint;10\r\nep1;3\r\n").OK().Result.Map("items")
			same(t, "what changes", items, Fields{"ep1": map[string]any{"price": map[string]any{"coins": 3.0}}})
			same(t, "a refusal", strings.HasPrefix(read("id,price\nep1,three\n").Want("invalid_request").Message, "line 2: price"), true)
		})
	})
}

func TestAnUploadIsNotReadBeforeItsSenderIsAdmitted(t *testing.T) {
	inMemory(t, func(t *testing.T, w *World) {
		r := w.Player("p").Request("adminCatalog", Fields{})
		r.Body = io.NopCloser(iotest.ErrReader(http.ErrAbortHandler)) // reading it would answer busy
		w.Send(r).Want("not_operator")
	})
}
