package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

const (
	maxMetadata = 1 << 10
	maxUnlocks  = 200
)

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// ServerRequest is what the requests of grantCoins and chargeCoins share.
type ServerRequest struct {
	UID            string          `json:"uid"`
	IdempotencyKey string          `json:"idempotencyKey"`
	Reason         string          `json:"reason"`
	Amount         Amount          `json:"amount"`
	Unlocks        []string        `json:"unlocks"`
	Metadata       json.RawMessage `json:"metadata"`
}

// Check returns the request for package wallet, and sorts Unlocks, whose order
// doesn't matter.
func (r *ServerRequest) Check(kind wallet.Kind, attempt string) (wallet.Request, error) {
	var metadata bytes.Buffer
	if r.Metadata != nil && string(r.Metadata) != "null" {
		if json.Compact(&metadata, r.Metadata) != nil || r.Metadata[0] != '{' || metadata.Len() > maxMetadata {
			return wallet.Request{}, invalid("metadata must be a JSON object of at most %d bytes", maxMetadata)
		}
	}
	if r.Unlocks = slices.Compact(slices.Sorted(slices.Values(r.Unlocks))); len(r.Unlocks) > maxUnlocks {
		return wallet.Request{}, invalid("unlocks may have at most %d ids", maxUnlocks)
	}
	for _, id := range r.Unlocks {
		if mistake := catalog.CheckID(id); mistake != nil {
			return wallet.Request{}, invalid("%v", mistake.In("unlocks"))
		}
	}
	_, badKey := wallet.EntryID(kind, r.IdempotencyKey)
	request := wallet.Request{UID: r.UID, Kind: kind, Key: r.IdempotencyKey, Reason: r.Reason, Metadata: metadata.String(), Attempt: attempt}
	return request, cmp.Or(badKey, r.Amount.RefuseNegative("amount"), wallet.CheckNote("reason", r.Reason, true))
}
