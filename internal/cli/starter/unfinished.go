package starter

import (
	"errors"
	"strings"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

// ErrNoStore is the fault of a configuration whose stores are still commented out.
var ErrNoStore = func() error {
	var settings []string
	for _, s := range stores.All {
		settings = append(settings, s.Setting)
	}
	return errors.New("no store is configured: add " + strings.Join(settings, " or "))
}()

// Placeholders names the made-up ids, from the starter or the example, that cfg
// still has. With any of them, real purchases fail.
func Placeholders(cfg *config.Config) error {
	var problems []error
	for _, s := range stores.All.Selling(cfg) {
		if s.Placeholders != nil {
			problems = append(problems, s.Placeholders(cfg))
		}
	}
	for _, f := range functions.For(cfg) {
		if f.Placeholders != nil {
			problems = append(problems, f.Placeholders(cfg))
		}
	}
	return errors.Join(problems...)
}
