package deploy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// session runs commands one after another. After the first failure or refusal it
// runs no more, and every question gets an empty answer. So a step reads as a
// plain list of commands, and its caller looks at err once.
//
// In a dry run, commands are only written down. The empty answers then read as a
// project with nothing in it.
type session struct {
	ctx context.Context
	d   *deployment
	err error
}

func (d *deployment) newSession(ctx context.Context) *session { return &session{ctx: ctx, d: d} }

// check ends the session if err is not nil, and reports whether the session goes on.
func (g *session) check(err error) bool {
	if g.err == nil {
		g.err = err
	}
	return g.err == nil
}

func (g *session) refuse(format string, args ...any) { g.check(fmt.Errorf(format, args...)) }

// do runs gcloud for its effect.
func (g *session) do(args ...string) { g.output(nil, args...) }

// ask runs gcloud, and decodes its answer.
//
// Existence is always learned from a list. A failed "describe" could also mean an
// outage or a missing permission, and must not be taken for "absent".
func ask[T any](g *session, args ...string) T { return send[T](g, nil, args...) }

// send is ask with standard input, which is how a secret stays off the command line.
func send[T any](g *session, stdin []byte, args ...string) (answer T) {
	out := g.output(stdin, append(args, "--format=json")...)
	if len(bytes.TrimSpace(out)) > 0 && json.Unmarshal(out, &answer) != nil { // its error could quote a secret
		g.refuse("the answer of 'gcloud %s' is not the JSON expected; update gcloud", strings.Join(args, " "))
	}
	return answer
}

// resource is anything that Google Cloud lists.
type resource struct {
	Name string `json:"name"`
}

func (r resource) id() string { return path.Base(r.Name) }

// lists reports whether a list that gcloud prints has a resource.
func (g *session) lists(id string, args ...string) bool {
	return slices.ContainsFunc(ask[[]resource](g, args...), func(r resource) bool { return r.id() == id })
}

// createOrUpdate returns gcloud's verb for a resource.
func createOrUpdate(exists bool) string {
	if exists {
		return "update"
	}
	return "create"
}

// output runs gcloud. It names the project each time, since gcloud's own setting may be another one.
func (g *session) output(stdin []byte, args ...string) []byte {
	return g.run(Command{Program: "gcloud", Args: append(args, "--project="+g.d.Config.Project, "--quiet"), Stdin: stdin})
}

// run runs a command, and again if its failure is one that passes with time.
func (g *session) run(c Command) []byte {
	if !g.check(context.Cause(g.ctx)) {
		return nil
	}
	if g.d.DryRun {
		g.d.result.Commands = append(g.d.result.Commands, c.String())
		return nil
	}
	for attempt := 0; ; attempt++ {
		out, err := g.d.Run(g.ctx, withoutSpecialCharacters(c))
		if !g.check(context.Cause(g.ctx)) || err == nil {
			return out
		}
		failed := &commandError{command: c, output: err.Error()}
		cause := failed.cause()
		if attempt >= len(cause.pauses) {
			g.check(failed)
			return nil
		}
		pause := cause.pauses[attempt]
		g.d.Say("  %s. Trying '%s' again in %d s.", cause.meanwhile, failed.name(), pause/time.Second)
		if !g.check(g.d.Sleep(g.ctx, pause)) {
			return nil
		}
	}
}

// withoutSpecialCharacters moves every flag that would need quoting to gcloud's
// standard input. No quoting survives cmd.exe and a batch file reliably.
func withoutSpecialCharacters(c Command) Command {
	var plain []string
	var special []map[string]string // a list, because a flag may be repeated
	for _, arg := range c.Args {
		if flag, value, ok := strings.Cut(arg, "="); ok && !plainWord.MatchString(arg) {
			special = append(special, map[string]string{flag: value})
		} else {
			plain = append(plain, arg)
		}
	}
	if special != nil {
		c.Args, c.Stdin = append(plain, "--flags-file=-"), asciiJSON(special)
	}
	return c
}

// asciiJSON escapes all that is not ASCII, since gcloud decodes its input by the
// system's code page. It reads this as YAML, which has \U for such characters.
func asciiJSON(value any) (escaped []byte) {
	text, _ := json.Marshal(value) // can't fail for strings
	for _, r := range string(text) {
		if r < 0x80 {
			escaped = append(escaped, byte(r))
		} else {
			escaped = fmt.Appendf(escaped, `\U%08x`, r)
		}
	}
	return escaped
}
