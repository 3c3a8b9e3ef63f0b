package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/coinledger/coinledger/internal/check/staged"
)

// workers is how many players spend at once. Each has a wallet and waits for
// the answer, so no transaction meets another, and no spends share a commit.
const workers = 8

// rival is one implementation of spendCoins, and what it cost.
type rival struct {
	name    string
	command []string
	env     []string

	server      *child // the one under load
	uids        []string
	cpuToWarmUp time.Duration

	starts      []time.Duration
	cpuPerSpend time.Duration
	peakBytes   int64
	authLookups int64
}

// againstNode compares the staged spendCoins with the one in the folder node.
func againstNode(ctx context.Context, l *lab) error {
	root, err := staged.Root(ctx)
	if err != nil {
		return fmt.Errorf("this part runs inside coinledger's repository: %w", err)
	}
	folder := filepath.Join(root, "internal", "check", "bench", "node")
	if _, err := os.Stat(filepath.Join(folder, "node_modules")); err != nil {
		return fmt.Errorf("run `npm ci` in %s first: %w", folder, err)
	}
	l.say("node: staging spendCoins")
	binary, err := staged.Build(ctx, "spendCoins", l.configFile, filepath.Join(l.dir, l.cfg.Project))
	if err != nil {
		return err
	}
	ours := &rival{name: "Go", command: []string{binary}, env: []string{"COINLEDGER_LOG_KEY=" + rand.Text() + rand.Text()}}
	node := &rival{name: "Node", command: []string{"node", filepath.Join(folder, "serve.js")}, env: []string{
		"NODE_ENV=production", "GCLOUD_PROJECT=" + l.cfg.Project, fmt.Sprintf(`FIREBASE_CONFIG={"projectId":%q}`, l.cfg.Project),
	}}

	// The load comes first, which warms the emulator and the disk cache for the starts.
	l.say("node: %d spends in each, after as many to warm up", l.Spends/workers*workers)
	if err := l.load(ctx, ours, node); err != nil {
		return err
	}
	l.say("node: starts")
	for range l.Starts {
		for _, r := range []*rival{ours, node} {
			if err := l.coldStart(ctx, r); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}

	l.count("Auth lookups, in Go and in Node", ours.authLookups == node.authLookups, "the same", "%d and %d", ours.authLookups, node.authLookups)
	cpu := ratio(ours.cpuPerSpend, node.cpuPerSpend)
	l.timed("CPU per spend against Node's", cpu <= 0.1, "at most 0.1", "%.3f (%d µs, %d µs)", cpu, ours.cpuPerSpend.Microseconds(), node.cpuPerSpend.Microseconds())
	fast, slow := percentile(ours.starts, 50), percentile(node.starts, 50)
	l.timed("Start to first answer against Node's", ratio(slow, fast) >= 10, "at least 10x faster", "%.1fx (%s, %s)", ratio(slow, fast), ms(fast), ms(slow))
	size := ratio(ours.peakBytes, node.peakBytes)
	l.timed("Peak memory against Node's", size <= 1.0/3, "at most 0.33", "%.2f (%d MiB, %d MiB)", size, ours.peakBytes/mebibyte, node.peakBytes/mebibyte)
	return l.audit(ctx, "Audit of what both wrote")
}

func (l *lab) startRival(ctx context.Context, r *rival) (*child, error) {
	return l.start(ctx, func(port string) (args, env []string) {
		return r.command, append([]string{"PORT=" + port, "FUNCTION_TARGET=spendCoins", "FIREBASE_AUTH_EMULATOR_HOST=" + l.google.host()}, r.env...)
	})
}

// load warms the rivals up, so that Node's compiler has done its work, and then
// measures them. They take short turns, so that both meet the same machine.
func (l *lab) load(ctx context.Context, rivals ...*rival) error {
	const turns = 10
	perWorker := l.Spends / workers
	spend := func(r *rival, times int) error {
		l.http.CloseIdleConnections() // Node closes one after 5 idle seconds, even as a request is sent
		return each(ctx, workers, workers, func(ctx context.Context, i int) error {
			return each(ctx, times, 1, func(ctx context.Context, _ int) error { return l.buyHint(ctx, r.server.url, r.uids[i]) })
		})
	}
	for _, r := range rivals {
		for range workers {
			uid := l.name()
			if err := l.fund(ctx, uid, 2*perWorker*hintPrice); err != nil {
				return err
			}
			r.uids = append(r.uids, uid)
		}
		var err error
		if r.server, err = l.startRival(ctx, r); err != nil {
			return err
		}
		defer r.server.stop()
		if err := spend(r, perWorker); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	var err error
	for _, r := range rivals {
		if r.cpuToWarmUp, _, err = r.server.usage(); err != nil {
			return err
		}
	}
	l.google.authLookups.Store(0)
	for turn := range turns {
		for _, r := range rivals {
			if err := spend(r, (perWorker+turn)/turns); err != nil { // these add up to perWorker
				return fmt.Errorf("%s: %w", r.name, err)
			}
			r.authLookups += l.google.authLookups.Swap(0)
		}
	}
	for _, r := range rivals {
		cpu, peakBytes, err := r.server.usage()
		if err != nil {
			return err
		}
		r.cpuPerSpend, r.peakBytes = (cpu-r.cpuToWarmUp)/time.Duration(perWorker*workers), peakBytes
		if err := l.expect(ctx, 0, workers*(1+2*perWorker), r.uids...); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

// coldStart times a new process until it has answered a spend.
func (l *lab) coldStart(ctx context.Context, r *rival) error {
	uid := l.name()
	if err := l.fund(ctx, uid, hintPrice); err != nil {
		return err
	}
	c, err := l.startRival(ctx, r)
	if err != nil {
		return err
	}
	defer c.stop()
	if err := l.buyHint(ctx, c.url, uid); err != nil {
		return err
	}
	r.starts = append(r.starts, time.Since(c.started))
	return l.expect(ctx, 0, 2, uid)
}
