package audit_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// These change documents by their stored names, as a hand in Firebase's console would.

type list = []any

// read returns a document, which is empty if there is none.
func (w *world) read(path string) object {
	found, err := w.DB.Get(w.t.Context(), []doc.Path{doc.Path(path)})
	must(w.t, err)
	fields := object{}
	if found[0].Exists() {
		must(w.t, found[0].Decode(&fields))
	}
	return fields
}

func (w *world) write(path string, fields object) {
	dbtest.Put(w.t, w.DB, map[doc.Path]object{doc.Path(path): fields})
}

func (w *world) remove(path string) { w.write(path, nil) }

// locate returns the map that holds a field such as "lines.0.price", and its name there.
func locate(fields object, name string) (object, string) {
	head, rest, nested := strings.Cut(name, ".")
	if !nested {
		return fields, name
	}
	if elements, ok := fields[head].(list); ok {
		index, rest, _ := strings.Cut(rest, ".")
		i, _ := strconv.Atoi(index)
		return locate(elements[i].(object), rest)
	}
	if fields[head] == nil {
		fields[head] = object{}
	}
	return locate(fields[head].(object), rest)
}

func (w *world) set(path string, changes object) {
	fields := w.read(path)
	for name, value := range changes {
		if n, ok := value.(int); ok {
			value = int64(n)
		}
		holder, name := locate(fields, name)
		holder[name] = value
	}
	w.write(path, fields)
}

func (w *world) number(path, name string) int64 {
	holder, name := locate(w.read(path), name)
	n, _ := holder[name].(int64)
	return n
}

func (w *world) add(path, name string, n int64) { w.set(path, object{name: w.number(path, name) + n}) }

// entry returns the path of a wallet's entry by its seq.
func (w *world) entry(uid string, seq int64) string {
	found, err := w.DB.Query(w.t.Context(), doc.Query{Collection: "coinWallets/" + uid + "/ledger", Field: "seq", Op: doc.Equal, Value: seq, Limit: 1})
	if err != nil || len(found) == 0 {
		w.t.Fatalf("%s has no entry %d: %v", uid, seq, err)
	}
	return string(found[0].Path)
}

// forge adds an entry, and keeps the wallet's own sums right.
func (w *world) forge(uid, id string, e object) {
	wallet := "coinWallets/" + uid
	path := wallet + "/ledger/" + id
	w.set(path, object{"format": 2, "currency": "coins", "at": w.Now()})
	w.set(path, e)
	seq := w.number(wallet, "seq") + 1
	w.set(path, object{"seq": seq})
	w.set(wallet, object{"seq": seq, "format": cmp.Or(w.number(path, "format"), 1)})
	for _, part := range []string{"paid", "free"} {
		w.add(wallet, fmt.Sprint("balances.", w.read(path)["currency"], ".", part), w.number(path, part))
	}
	w.set(wallet, object{"debtSince": nil})
	for currency := range w.read(wallet)["balances"].(object) {
		if w.number(wallet, "balances."+currency+".paid")+w.number(wallet, "balances."+currency+".free") < 0 {
			w.set(wallet, object{"debtSince": w.Now()})
		}
	}
}
