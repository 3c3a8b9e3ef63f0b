// Command settings checks the configuration on standard input, and prints on
// one line what deploy.sh needs of it: the project, region, database, account
// namespace and catalog's fingerprint, and then the names of the configured stores.
// Any further lines say what is still to be filled in. It also writes the configuration as
// the functions embed it, to the file that its argument names.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/coinledger/coinledger/internal/cli/starter"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/publish"
)

// plain matches what is safe as a shell word, a flag's value and a JSON string.
var plain = regexp.MustCompile(`^([a-z0-9][a-z0-9-]*|\(default\))$`)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: settings OUTPUT.json <coinledger.yaml")
		os.Exit(2)
	}
	line, err := settings(os.Stdin, os.Args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(line)
}

func settings(r io.Reader, output string) (string, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return "", err
	}
	cfg, err := configfile.Parse(text)
	if err != nil {
		return "", err
	}
	words := []string{cfg.Project, cfg.Region, cfg.Database, cfg.AccountNamespace.String(), publish.Fingerprint(cfg.Catalog)}
	for _, word := range words {
		if !plain.MatchString(word) {
			return "", fmt.Errorf("%q can't be deployed to: use lower-case letters, digits and hyphens", word)
		}
	}
	if cfg.GooglePlay != nil {
		words = append(words, "googlePlay")
	}
	if cfg.AppStore != nil {
		words = append(words, "appStore")
	}
	unfinished := starter.Placeholders(cfg)
	if cfg.GooglePlay == nil && cfg.AppStore == nil {
		unfinished = starter.ErrNoStore
	}
	line := strings.Join(words, " ")
	if unfinished != nil {
		line += "\n" + unfinished.Error()
	}
	checked, err := json.Marshal(cfg)
	if err != nil {
		return "", err
	}
	return line, os.WriteFile(output, checked, 0o600)
}
