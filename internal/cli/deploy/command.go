package deploy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Command is one run of gcloud, bq or the Firebase CLI.
type Command struct {
	Program string
	Args    []string
	Stdin   []byte
	Dir     string // empty: the current folder
}

// plainWord matches what no shell treats specially. On Windows these programs
// are batch files, so cmd.exe reads their arguments although we start no shell.
var plainWord = regexp.MustCompile(`^[\w@=:,./#+-]+$`)

func (c Command) String() string {
	words := []string{c.Program}
	for _, arg := range c.Args {
		if !plainWord.MatchString(arg) {
			arg = `"` + strings.ReplaceAll(arg, `"`, `\"`) + `"`
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

// Execute is the real World.Run.
func Execute(ctx context.Context, c Command) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.Program, c.Args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stderr = c.Dir, bytes.NewReader(c.Stdin), &stderr
	cmd.WaitDelay = time.Second // after Ctrl-C, don't wait for the program's own children
	// A relative path must still name the same file from c.Dir.
	const credentials = "GOOGLE_APPLICATION_CREDENTIALS"
	if file := os.Getenv(credentials); file != "" {
		file, _ = filepath.Abs(file)
		cmd.Env = append(cmd.Environ(), credentials+"="+file)
	}
	out, err := cmd.Output()
	switch {
	case err == nil:
		return out, nil
	case c.Program != "gcloud": // the others print their errors as output, and never print a secret
		stderr.Write(out)
	}
	return nil, errors.New(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
}
