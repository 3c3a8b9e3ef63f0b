package backendtest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Dump returns every stored document. Like all readers here, it isn't metered.
func (w *World) Dump() map[doc.Path]map[string]any {
	w.T.Helper()
	return dbtest.Dump(w.T, w.Raw)
}

// Doc returns a stored document, or nil.
func (w *World) Doc(path string) Fields {
	w.T.Helper()
	snapshots, err := w.Raw.Get(w.T.Context(), []doc.Path{doc.Path(path)})
	w.Must(err)
	var fields map[string]any
	if snapshots[0].Exists() {
		w.Must(snapshots[0].Decode(&fields))
	}
	return fields
}

// Collection returns the documents of a collection such as "coinRejections", by id.
func (w *World) Collection(path string) map[string]Fields {
	w.T.Helper()
	const all = 100_000
	snapshots, err := w.Raw.Query(w.T.Context(), doc.Query{Collection: path, Limit: all})
	w.Must(err)
	docs := map[string]Fields{}
	for _, s := range snapshots {
		var fields map[string]any
		w.Must(s.Decode(&fields))
		docs[s.Path.ID()] = fields
	}
	return docs
}

// WantCount fails the test unless a collection has n documents, and returns them.
func (w *World) WantCount(collection string, n int) []Fields {
	w.T.Helper()
	docs := slices.Collect(maps.Values(w.Collection(collection)))
	if len(docs) != n {
		w.T.Fatalf("%s has %d documents, want %d: %v", collection, len(docs), n, docs)
	}
	return docs
}

// Only returns a collection's one document.
func (w *World) Only(collection string) Fields {
	w.T.Helper()
	return w.WantCount(collection, 1)[0]
}

// Path returns the path of a collection under the user's wallet.
func (u User) Path(collection string) string { return "coinWallets/" + u.UID + "/" + collection }

// Balance returns the stored balance's parts.
func (u User) Balance() (paid, free int64) {
	u.w.T.Helper()
	wallet := u.w.Doc("coinWallets/" + u.UID)
	return wallet.Int("balances.coins.paid"), wallet.Int("balances.coins.free")
}

// WantBalance fails the test unless this is the stored balance.
func (u User) WantBalance(paid, free int64) {
	u.w.T.Helper()
	if p, f := u.Balance(); p != paid || f != free {
		u.w.T.Fatalf("%s has %d paid and %d free coins, want %d and %d; entries: %v", u.UID, p, f, paid, free, u.Entries())
	}
}

// Entries returns the stored entries, oldest first.
func (u User) Entries() []Fields {
	u.w.T.Helper()
	return slices.SortedFunc(maps.Values(u.w.Collection(u.Path("ledger"))), bySeq)
}

func bySeq(a, b Fields) int { return cmp.Compare(a.Int("seq"), b.Int("seq")) }

// Entitlements returns the stored entitlements, expired ones too.
func (u User) Entitlements() map[string]Fields {
	u.w.T.Helper()
	return u.w.Collection(u.Path("entitlements"))
}
