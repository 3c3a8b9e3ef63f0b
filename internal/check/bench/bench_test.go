package bench

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coinledger/coinledger/internal/fake/dbtest"
	"github.com/coinledger/coinledger/internal/fake/emulator"
	"github.com/coinledger/coinledger/internal/sandbox"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// small returns the options of a quick run, on the tests' emulator.
func small(t *testing.T, parts ...string) Options {
	t.Setenv(emulator.HostVariable, dbtest.EmulatorHost(t))
	return Options{
		Progress: t.Output(), Parts: parts, Instances: []int{1, 2, 4}, Accounts: 1, Rounds: 1, RPCDelay: 10 * time.Millisecond,
		Entries: 300, Spends: 16, Starts: 1, UIDs: 50, Items: 200, Purchases: 300, Guests: 8, ClockSpeed: 10,
	}
}

func TestOnSandboxes(t *testing.T) {
	base := small(t)
	base.Program = filepath.Join(t.TempDir(), "coinledger")
	must(t, build(t.Context(), "cmd/coinledger", base.Program))
	for name, test := range map[string]func(*testing.T, Options){
		"exactly once":               testExactlyOnce,
		"a burst's cost":             testBurstCost,
		"cost stays flat":            testScale,
		"a published catalog":        testCatalogCost,
		"a double charge is counted": testDoubleCharge,
		"children die":               testChildrenDie,
	} {
		t.Run(name, func(t *testing.T) {
			o := base
			o.Progress = t.Output()
			test(t, o)
		})
	}
}

func testExactlyOnce(t *testing.T, o Options) {
	o.Parts = []string{"race"}
	report, err := Run(t.Context(), o)
	must(t, err)
	if len(report.Races) != 3*5+3 {
		t.Errorf("%d races ran", len(report.Races))
	}
	for _, r := range report.Races {
		if r.ExactlyOnce != 2 || r.Rounds != 2 || r.Doubles != 0 || r.Errors != 0 {
			t.Errorf("%+v", r)
		}
		if r.Servers == "baseline" && (r.RPCs != 3*r.Requests || r.Conflicts != 0) {
			t.Errorf("the baseline should take 3 RPCs a request, and never conflict: %+v", r)
		}
	}
	if audit := report.Figures[len(report.Figures)-1]; !audit.Met {
		t.Errorf("%+v", audit)
	}
}

func testLab(t *testing.T, o Options) *lab {
	firestore, err := emulator.Start(t.Context())
	must(t, err)
	l, err := newLab(t.Context(), o, new(Report), firestore, t.TempDir())
	must(t, err)
	t.Cleanup(l.close)
	return l
}

func wantCountsMet(t *testing.T, r *Report, counts int) {
	t.Helper()
	for _, f := range r.Figures {
		if !f.Timed && f.Met {
			counts--
		} else if !f.Timed {
			t.Errorf("%+v", f)
		}
	}
	if counts != 0 {
		t.Errorf("%d counts are missing:\n%s", counts, r)
	}
}

func testBurstCost(t *testing.T, o Options) {
	o.RPCDelay = 300 * time.Millisecond // so that even a loaded machine delivers a burst within one RPC
	l := testLab(t, o)
	s, err := l.startSandboxes(t.Context(), 1, o.RPCDelay)
	must(t, err)
	got, err := l.raceAll(t.Context(), s, loneSpend, identicalSpends, distinctSpends, receiptCopies, promoRace)
	must(t, err)
	if lone := got[0]; lone.RPCs != 2*2 || lone.Reads != 2*3 || lone.Writes != 2*3 {
		t.Errorf("a lone spend should take 2 RPCs, 3 reads and 3 writes: %+v", lone)
	}
	for _, r := range got[1:] {
		l.judgeExactness(r, r.Scenario != promoRace.name)
	}
	l.judgeCost(got[0], got[1], got[2], got[3], Race{})
	wantCountsMet(t, l.Report, 7)
}

func testCatalogCost(t *testing.T, o Options) {
	l := testLab(t, o)
	must(t, l.publish(t.Context(), 1))
	must(t, l.countCatalogRPCs(t.Context()))
	wantCountsMet(t, l.Report, 1)
}

func testScale(t *testing.T, o Options) {
	counts := 9
	if o.Parts = []string{"history", "memory", "books", "calls", "prices"}; runtime.GOOS != "linux" {
		o.Parts, counts = o.Parts[:1], 1
	}
	report, err := Run(t.Context(), o)
	must(t, err)
	wantCountsMet(t, report, counts)
}

// The server ignores idempotency keys, and answers as if it honoured them.
func testDoubleCharge(t *testing.T, o Options) {
	l := testLab(t, o)
	c, err := l.startSandbox(t.Context(), 0)
	must(t, err)
	defer c.stop()
	var first sync.Once
	careless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := l.buyHint(r.Context(), c.url, "ann"); err != nil {
			t.Error(err)
		}
		replayed := true
		first.Do(func() { replayed = false })
		_, _ = fmt.Fprintf(w, `{"result": {"replayed": %t}}`, replayed)
	}))
	defer careless.Close()

	r, err := identicalSpends.prepare(t.Context(), l, "ann", 0)
	must(t, err)
	var race Race
	_, err = l.play(t.Context(), &servers{urls: []string{careless.URL}, take: func(ctx context.Context) (sandbox.Stats, error) {
		return l.takeStats(ctx, c.url)
	}}, r, &race)
	must(t, err)
	if race.ExactlyOnce != 0 || race.Doubles != burst-1 || race.Errors != 1 {
		t.Errorf("%+v", race)
	}
}

type lines chan string

func (c lines) Write(p []byte) (int, error) {
	select {
	case c <- string(p):
	default:
	}
	return len(p), nil
}

func testChildrenDie(t *testing.T, o Options) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ends the children of a killed process")
	}
	progress, check := make(lines, 1), filepath.Join(t.TempDir(), "check")
	must(t, build(t.Context(), "internal/check", check))
	cmd := exec.CommandContext(t.Context(), check, "bench", "--program", o.Program, "--parts", "history", "--entries", "1000000")
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "TMPDIR="+t.TempDir()), progress
	must(t, cmd.Start())
	if line := <-progress; !strings.HasPrefix(line, "history:") {
		t.Fatal(line)
	}
	sandboxes := func() (n int) {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if args, _ := os.ReadFile(file); strings.HasPrefix(string(args), o.Program+"\x00sandbox") {
				n++
			}
		}
		return n
	}
	if n := sandboxes(); n != 1 {
		t.Errorf("%d sandboxes are running", n)
	}
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	for tries := 0; sandboxes() > 0; tries++ {
		if time.Sleep(50 * time.Millisecond); tries == 600 {
			t.Fatal("a sandbox outlived the benchmark")
		}
	}
}

func TestAgainstNode(t *testing.T) {
	if _, err := os.Stat("node/node_modules"); err != nil || runtime.GOOS != "linux" {
		t.Skip("this needs Linux and the Node baseline, which check.sh installs")
	}
	report, err := Run(t.Context(), small(t, "node"))
	must(t, err)
	wantCountsMet(t, report, 2)
}

func TestVerdicts(t *testing.T) {
	sound := Race{Rounds: 60, ExactlyOnce: 60, Overlap: burst}
	for name, c := range map[string]struct {
		change    func(*Race)
		oneServer bool
		missed    int
	}{
		"sound":                {func(*Race) {}, true, 0},
		"a wrong round":        {func(r *Race) { r.ExactlyOnce-- }, false, 1},
		"an error":             {func(r *Race) { r.Errors++ }, false, 1},
		"no overlap":           {func(r *Race) { r.Overlap = 1 }, false, 1},
		"spread over servers":  {func(r *Race) { r.Overlap = 5 }, false, 0},
		"spread on one server": {func(r *Race) { r.Overlap = 19 }, true, 1},
	} {
		l, r := &lab{Report: new(Report)}, sound
		c.change(&r)
		if l.judgeExactness(r, c.oneServer); l.Missed() != c.missed || strings.Count(l.String(), "MISSED") != c.missed {
			t.Errorf("%s:\n%s", name, l.Report)
		}
	}
	for over, missed := range []int{0, 6} {
		l, d := &lab{Report: new(Report)}, time.Duration(over)
		l.judgeCost(Race{P95: 100}, Race{MostRPCs: 4 + over, P95: 200 + d}, Race{MostRPCs: 6 + over, P95: 300 + d}, Race{MostLookups: 1 + over}, Race{P95: 2400})
		if l.Missed() != missed {
			t.Errorf("%d over each target:\n%s", over, l.Report)
		}
	}
}

func TestPercentile(t *testing.T) {
	times := []time.Duration{9, 1, 8, 2, 7, 3, 6, 4, 5, 10}
	if p50, p95 := percentile(times, 50), percentile(times, 95); p50 != 5 || p95 != 10 {
		t.Errorf("got %d and %d", p50, p95)
	}
}

func TestBadOptionsAreRefusedAtOnce(t *testing.T) {
	for want, change := range map[string]func(*Options){
		`no part "speed"`:   func(o *Options) { o.Parts = []string{"speed"} },
		"can't be empty":    func(o *Options) { o.Instances = nil },
		"instances must be": func(o *Options) { o.Instances = []int{1, 11} },
		"accounts must be":  func(o *Options) { o.Accounts = 0 },
		"spends must be":    func(o *Options) { o.Spends = 1 },
		"delay must be":     func(o *Options) { o.RPCDelay = -1 },
	} {
		o := Defaults()
		change(&o)
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
