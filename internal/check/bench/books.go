package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/coinledger/coinledger/internal/cli/books"
	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/fake/memdb"
	"github.com/coinledger/coinledger/internal/fake/meter"
	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

// commandCost is what one run of a command took.
type commandCost struct {
	wall, cpu time.Duration
	peakBytes int64
}

// importAndReport runs both commands for a tenth of the players, and then for all of them in the same
// database. That is the in-memory one, served from this process.
func importAndReport(ctx context.Context, l *lab) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer memdb.New().Serve(listener)()
	l.emulatorHost = listener.Addr().String()

	costs := map[string][]commandCost{}
	for round, players := range []int{l.UIDs / 10, l.UIDs} {
		l.say("books: %d players", players)
		rows := []byte("uid,paid,free,paidValue,valueCurrency\n")
		for i := range players {
			// The earlier players get a second entry, so every row is posted.
			rows = fmt.Appendf(rows, "player%d,%d,50,1.20,USD\n", i, 100+round)
		}
		file := filepath.Join(l.dir, "players.csv")
		if err := os.WriteFile(file, rows, 0o600); err != nil {
			return err
		}
		_, imported, err := l.command(ctx, "import", "--yes", "--writes-per-second", "1000000", file)
		if err != nil {
			return err
		}
		text, reported, err := l.command(ctx, "report", "--json", "--from", "2020-01-01", "--until", "2100-01-01")
		var got struct{ UnspentValue map[string]string }
		if err := errors.Join(err, json.Unmarshal(text, &got)); err != nil {
			return err
		}
		want := fmt.Sprintf("%d.%02d", players*120/100, players*120%100)
		l.count(fmt.Sprintf("The value of %d imported players' coins", players), got.UnspentValue["USD"] == want, want, "%s", got.UnspentValue["USD"])
		costs["import"], costs["report"] = append(costs["import"], imported), append(costs["report"], reported)
	}
	for _, name := range []string{"import", "report"} {
		few, all := costs[name][0], costs[name][1]
		title := fmt.Sprintf("%s of %d players: ", name, l.UIDs)
		l.count(title+"peak memory", all.peakBytes < 128*mebibyte, "under 128 MiB", "%d MiB", all.peakBytes/mebibyte)
		growth := all.cpu.Seconds() / max(few.cpu.Seconds(), 0.01)
		l.timed(title+"CPU against a tenth of them", growth <= 12, "at most 12x", "%.1fx (%.1f s; %.0f s and %.0f s with the database's time)",
			growth, all.cpu.Seconds(), all.wall.Seconds(), few.wall.Seconds())
	}

	short, err := l.reportReads(ctx, 5)
	long, longErr := l.reportReads(ctx, 50)
	l.count("A report's reads with ten times the older history", 5*long < 6*short, "under 20% more", "%d against %d", long, short)
	return errors.Join(err, longErr)
}

// command runs coinledger on the lab's database, and returns its output.
func (l *lab) command(ctx context.Context, args ...string) (output []byte, cost commandCost, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, l.Program, append(args, "--config", l.configFile)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = l.standIns(), &stdout, &stderr
	began, exited := time.Now(), make(chan error)
	if err := cmd.Start(); err != nil {
		return nil, cost, err
	}
	go func() { exited <- cmd.Wait() }()
	for {
		// The peak that the system reports at the exit would include this process's own.
		if _, peak, err := (&child{pid: cmd.Process.Pid}).usage(); err == nil {
			cost.peakBytes = peak
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case err := <-exited:
			if err != nil {
				return nil, cost, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
			}
			cost.wall, cost.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return stdout.Bytes(), cost, nil
		}
	}
}

// reportReads counts the reads of a report on one month, in which each of 20 players
// buys a pack and spends as much. They have done so for some months before, and keep half a pack.
func (l *lab) reportReads(ctx context.Context, monthsBefore int) (int, error) {
	database, now := memdb.New(), time.Date(2020, 1, 15, 0, 0, 0, 0, time.UTC)
	instance, err := backend.New(backend.Options{Config: l.cfg, DB: database, Now: func() time.Time { return now }})
	if err != nil {
		return 0, err
	}
	client := call.Client{BaseURL: "http://in-process.invalid", HTTP: &http.Client{Transport: backend.InProcess{Handler: instance}}}
	for month := range monthsBefore + 1 {
		now = now.AddDate(0, 1, 0)
		for player := range 20 {
			token := backend.IDToken(l.cfg.Project, auth.Caller{UID: fmt.Sprint("player", player)}, now)
			p, err := instance.Simulators.Play.Buy(playsim.BuyOptions{App: app, Product: "coins_100"})
			receipt := map[string]any{"store": "google_play", "receipt": p.Receipt, "productId": "coins_100"}
			spend := order(l.name(), "hint")
			spend["quantity"] = min(5+5*month, 10)
			if err := errors.Join(err, client.Call(ctx, "verifyReceipt", token, receipt, nil), client.Call(ctx, "spendCoins", token, spend, nil)); err != nil {
				return 0, err
			}
		}
	}
	counted := meter.New(database, 0)
	_, err = books.Build(ctx, books.Source{DB: counted, Catalog: l.cfg.Catalog, Now: now}, books.Period{From: now.AddDate(0, 0, -14), Until: now.AddDate(0, 0, 14)}, func(int64) {})
	return counted.Snapshot().Reads, err
}
