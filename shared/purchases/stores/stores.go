// Package stores lists the stores. A new one needs a folder here and a place in All.
package stores

import (
	"github.com/coinledger/coinledger/shared/purchases/stores/apple"
	"github.com/coinledger/coinledger/shared/purchases/stores/external"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
	"github.com/coinledger/coinledger/shared/purchases/stores/stripe"
)

// All has every store, whether or not it is configured.
var All = store.List{play.Store, apple.Store, stripe.Store, external.Store}

// WithReceipts has the stores that give the app a receipt. It is for the functions that deal with no others.
var WithReceipts = store.List{play.Store, apple.Store}
