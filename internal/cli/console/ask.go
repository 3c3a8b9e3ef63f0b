package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/coinledger/coinledger/shared/platform/redact"
)

// ErrDeclined is any answer to Confirm but yes.
var ErrDeclined = errors.New("not confirmed, so nothing was changed; a script passes --yes")

// Ask returns one line, trimmed. The end of input is an empty answer.
func (c *Console) Ask(ctx context.Context, question string) (string, error) {
	_, _ = fmt.Fprint(c.Err, Plain(question), " ")
	line, err := c.readLine(ctx)
	return strings.TrimSpace(line), err
}

// Confirm returns nil only for an explicit yes.
func (c *Console) Confirm(ctx context.Context, question string) error {
	if c.Yes {
		return nil
	}
	answer, err := c.Ask(ctx, question+" [y/N]")
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return ErrDeclined
	}
	return err
}

// Password returns one line as it was typed. A terminal doesn't echo it.
func (c *Console) Password(ctx context.Context, question string) (redact.Secret, error) {
	_, _ = fmt.Fprint(c.Err, Plain(question), " ")
	file, ok := c.In.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		line, err := c.readLine(ctx)
		return redact.Secret(line), err
	}
	fd := int(file.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, state) }() // or Ctrl-C would leave the echo off
	typed, err := interruptible(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
	c.Say("")
	return redact.Secret(typed), err
}

// ReadFile returns a file of at most limit bytes, or for "-" standard input.
// After that, answers are read from the terminal, if there is one.
func (c *Console) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	from := c.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, errors.Unwrap(err) // without the path, which may be a secret given by mistake
		}
		defer func() { _ = file.Close() }()
		from = file
	} else if c.In = strings.NewReader(""); c.Terminal != nil {
		if terminal, err := c.Terminal(); err == nil {
			c.In = terminal
		}
	}
	data, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(from, limit+1)) })
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is over %d KiB", limit>>10)
	}
	return data, err
}

func (c *Console) readLine(ctx context.Context) (string, error) {
	if c.lines == nil {
		c.lines = bufio.NewReader(c.In)
	}
	line, err := interruptible(ctx, func() ([]byte, error) { return c.lines.ReadSlice('\n') })
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		return "", fmt.Errorf("the answer is over %d bytes", c.lines.Size())
	case err != nil:
		if c.Say(""); !errors.Is(err, io.EOF) {
			return "", err
		}
	}
	return strings.TrimRight(string(line), "\r\n"), nil
}

// interruptible gives up on a read at Ctrl-C, which the program catches.
func interruptible(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
