package deploy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger"
	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/internal/cli/starter"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/purchases/stores"
)

// Coinledger is this program's own product.
var Coinledger = Product{Source: coinledger.Source, Functions: functions.All, Stores: stores.All}

var emailAddress = regexp.MustCompile(`^[A-Za-z0-9._%+'-]+@[A-Za-z0-9.-]+$`)

// Secrets lists the secrets that a studio may have to give, whatever its configuration.
func (p Product) Secrets() (secrets []setup.Secret) {
	for _, s := range p.Stores {
		secrets = append(secrets, s.Secrets...)
	}
	for _, f := range p.Functions {
		secrets = append(secrets, f.Secrets...)
	}
	return distinctSecrets(secrets)
}

// choose returns the functions that a configuration has, or only the named one.
func (p Product) choose(cfg *config.Config, only string) (chosen []functions.Function, err error) {
	for _, f := range p.Functions {
		if f.Name == only && !f.In(cfg) {
			return nil, fmt.Errorf("%s needs %s, which the configuration doesn't have", only, f.When.Setting)
		} else if f.In(cfg) && (only == "" || only == f.Name) {
			chosen = append(chosen, f)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("there is no function named %s", only)
	}
	return chosen, nil
}

// checkRequest makes the refusals that need no account.
func (d *deployment) checkRequest() (err error) {
	cfg := d.Config
	if d.chosen, err = d.choose(cfg, d.Only); err != nil {
		return err
	}
	d.configured, _ = d.choose(cfg, "")
	for _, s := range d.Stores {
		if s.Sells(cfg) {
			d.selling = append(d.selling, s)
		}
	}
	example, err := configfile.Parse(coinledger.ExampleConfig, time.Now())
	if err != nil {
		return err
	}
	switch {
	case strings.HasPrefix(cfg.Project, "demo-"):
		return fmt.Errorf("project %s is an example, for the sandbox only; 'coinledger init' writes your own configuration", cfg.Project)
	case cfg.AccountNamespace == example.AccountNamespace:
		return errors.New("accountNamespace is the example's, which everyone knows; 'coinledger init' makes a fresh one")
	case len(d.selling) == 0:
		return fmt.Errorf("%s would refuse purchases: %w", d.ConfigPath, starter.ErrNoStore)
	case d.AlertEmail != "" && !emailAddress.MatchString(d.AlertEmail):
		return errors.New("--alert-email takes one email address")
	case d.Parallel < 1 || d.Parallel > 99:
		return errors.New("--parallel takes a number from 1 to 99")
	}
	for _, needs := range d.needs() {
		if needs.Placeholders == nil {
			continue
		} else if err := needs.Placeholders(cfg); err != nil {
			return fmt.Errorf("%s would refuse purchases: %s", d.ConfigPath, strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	if err := d.checkGivenSecrets(); err != nil {
		return err
	}
	if d.Hook != "" {
		if err := d.checkFirebaseProject(); err != nil {
			return err
		}
	}
	return d.checkPrograms()
}

func (d *deployment) checkPrograms() error {
	if d.DryRun {
		return nil
	}
	programs := []string{"gcloud"}
	if d.Config.Database != sharedDatabase && d.Hook == "" {
		programs = append(programs, "firebase")
	}
	if slices.ContainsFunc(d.topics(), func(t topic) bool { return t.BigQuery != nil }) {
		programs = append(programs, "bq")
	}
	for _, program := range programs {
		if _, err := d.Find(program); err != nil {
			return fmt.Errorf("%s is not installed, or not on your PATH; see %s", program, manual("staging.md#1-install-the-tools"))
		}
	}
	return nil
}

// manual returns the address of a page of the docs, since a studio may have no clone.
func manual(page string) string {
	return "https://github.com/coinledger/coinledger/blob/main/docs/" + page
}
