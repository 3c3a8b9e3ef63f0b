package purchase

import (
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// PlayKey identifies a Play token: a one-time purchase, or a whole subscription.
func PlayKey(token redact.Secret) string { return doc.Key(string(GooglePlay), string(token)) }

// PlayPeriodKey identifies one period of a Play subscription.
func PlayPeriodKey(orderID, productID string) string {
	return doc.Key(string(GooglePlay), orderID, productID)
}

// AppleKey identifies an Apple purchase by the ids that survive restores and
// other devices: a consumable's transactionId; otherwise the
// originalTransactionId, with the webOrderLineItemId for a subscription's period.
func AppleKey(environment string, ids ...string) string {
	return doc.Key(append([]string{string(AppStore), environment}, ids...)...)
}
