// Package stores lists the stores. A new one needs a folder here and a place in All.
package stores

import (
	"github.com/coinledger/coinledger/shared/purchases/stores/apple"
	"github.com/coinledger/coinledger/shared/purchases/stores/play"
	"github.com/coinledger/coinledger/shared/purchases/stores/store"
)

// All has every store, whether or not it is configured.
var All = store.List{play.Store, apple.Store}
