package main

import (
	"fmt"
	"os"
	"time"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

// loadConfig reads a configuration file, or with no path the built-in example.
func loadConfig(path string) (*config.Config, error) {
	if path == "" {
		return configfile.Parse(coinledger.ExampleConfig, time.Now())
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := configfile.Parse(data, time.Now())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}
