package main

import (
	"github.com/spf13/cobra"

	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/platform/db"
)

const databaseHelp = `It uses the emulator if FIRESTORE_EMULATOR_HOST is set, and otherwise the
configured project with Application Default Credentials.`

// withDatabase runs a command that reaches the database itself, and not through a function.
func withDatabase(cmd *cobra.Command, configFile string, run func(*config.Config, db.DB) error) error {
	cfg, err := loadConfig(configFile)
	if err != nil {
		return err
	}
	database, err := db.OpenFirestore(cmd.Context(), cfg.Project, cfg.Database)
	if err != nil {
		return err
	}
	defer func() { _ = database.Close() }()
	return run(cfg, db.WithDeadlines(database))
}
