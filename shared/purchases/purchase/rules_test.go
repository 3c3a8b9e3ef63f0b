package purchase

import (
	"strings"
	"testing"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

func TestAFinishedPurchaseStaysFinishedIfItsStoreDoesNotSaySo(t *testing.T) {
	if p := (Rules{}).Merge(Purchase{}, Purchase{Consumed: true, Acknowledged: true}); !p.Consumed || !p.Acknowledged {
		t.Errorf("got %+v", p)
	}
}

func TestAPurchaseThatMustBeFinishedNeedsItsToken(t *testing.T) {
	p := Purchase{
		Ref:   Ref{ID: doc.Key("1"), LicenseID: doc.Key("1"), Store: "shop", Kind: OneTime},
		State: Pending, Source: Sale, Lines: []Line{{ProductID: "coins_100", Quantity: 1}}, AsOf: time.Unix(1, 0),
	}

	err := Report{Purchases: []Purchase{p}}.Check("shop", Rules{RefundsUnfinished: true})
	if err == nil || !strings.Contains(err.Error(), "Token") {
		t.Errorf("got %v", err)
	}
}
