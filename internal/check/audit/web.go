package audit

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// webOrder is what names a purchase at a store that has no apps, such as Stripe or one of externalStores.
type webOrder struct {
	Store         string `firestore:"store"`
	App           string `firestore:"app"`
	Kind          string `firestore:"kind"`
	OrderID       string `firestore:"orderId"`
	TransactionID string `firestore:"transactionId"`
}

// checkWebOrder checks that such a purchase is stored under the id that docs/data.md
// gives it. Nothing else keeps one payment from having two records.
func checkWebOrder(v *view, path doc.Path) {
	o := get[webOrder](v, path)
	if o == nil || o.App != "" || o.Kind == "subscription" { // the periods of one order each have a record
		return
	}
	number := cmp.Or(o.TransactionID, o.OrderID)
	key := sha256.Sum256(fmt.Appendf(nil, "%d:%s%d:%s", len(o.Store), o.Store, len(number), number))
	if number != "" && fmt.Sprintf("%x", key) != path.ID() {
		v.report("double-credit", path, "it is for the order %q of %q, whose record has another id", number, o.Store)
	}
}
