// Package starter writes a studio's first configuration.
package starter

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"text/template"
	"time"

	"github.com/google/uuid"

	"github.com/coinledger/coinledger/internal/cli/console"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
)

//go:embed starter.yaml
var starter string

// Write creates a configuration at path, and asks for a project or a region
// that is empty. It never replaces a file.
func Write(ctx context.Context, c *console.Console, path, project, region string) (*config.Config, error) {
	taken := fmt.Errorf("%s exists, and init never overwrites. Choose a new name, as in 'coinledger init --config studio.yaml', "+
		"and give the same --config to the other commands. To prepare 'firebase deploy' for the file that exists, pass --firebase-only", path)
	if _, err := os.Lstat(path); err == nil {
		return nil, taken // before the questions; O_EXCL is the guard
	}
	project, err := need(ctx, c, project, "--project", "Firebase project id:")
	if err != nil {
		return nil, err
	}
	region, err = need(ctx, c, region, "--region", "Region, such as us-central1 (the database can never be moved):")
	if err != nil {
		return nil, err
	}

	var text bytes.Buffer
	if err := template.Must(template.New("").Parse(starter)).Execute(&text, map[string]string{
		"Project": project, "Region": region, "Namespace": uuid.NewString(), "Now": time.Now().UTC().Format(time.RFC3339),
	}); err != nil {
		return nil, err
	}
	cfg, err := configfile.Parse(text.Bytes(), time.Now())
	if err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, taken
	} else if err != nil {
		return nil, err
	}
	_, err = text.WriteTo(file)
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(path) // half a file would block the next run
		return nil, err
	}
	return cfg, nil
}

func need(ctx context.Context, c *console.Console, given, flag, question string) (string, error) {
	if given != "" {
		return given, nil
	}
	answer, err := c.Ask(ctx, question)
	if err == nil && answer == "" {
		err = fmt.Errorf("nothing was written: answer the question, or pass %s", flag)
	}
	return answer, err
}
