package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/catalogstore"
	"github.com/coinledger/coinledger/shared/ledger/publish"
)

// catalog has the version in force loaded, as an instance would. A file that
// differs from it is no failure, since a studio may publish from elsewhere.
func (e *exam) catalog(ctx context.Context) (string, error) {
	var shown catalogstore.Shown
	if err := e.callPrivate(ctx, "publishCatalog", catalogstore.Request{Action: "show"}, &shown); err != nil {
		return "", e.diagnose("publishCatalog", "wallets", err)
	}
	inForce, fix := fmt.Sprint("published version ", shown.Version), "coinledger catalog publish"
	if shown.Version == 0 {
		inForce, fix = "the deployed file's catalog", "coinledger deploy"
	}
	if len(shown.Catalog.Products) == 0 {
		return "", errors.New(inForce + " has no products, so every purchase would be held: list what the stores sell under products, and run " + fix)
	}
	detail := fmt.Sprintf("%s is in force; products: %d, items: %d", inForce, len(shown.Catalog.Products), len(shown.Catalog.Items))
	if catalog.Fingerprint(shown.Catalog) != publish.Fingerprint(e.Config.Catalog) {
		detail += "\nthe catalog in your file differs from it: to put yours in force, run " + fix
	}
	return detail, nil
}
