package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coinledger/coinledger/internal/sandbox/backend"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

const (
	bodiesAtOnce = 80 // a deployed instance's concurrency
	appleConfig  = "appStore: {issuerId: 57246542-96fe-1a63-e053-0824d011072a, keyId: 2X9R4HXF34, apps: [{bundleId: " + app + ", appAppleId: 1}]}\n"
)

// withEveryFunction adds the settings that the optional functions need to a configuration that ends with its items.
func withEveryFunction(config []byte) []byte {
	return append(config, `  ad: {price: 0, gives: 1, repeatable: true, serverOnly: true, limit: {count: 1, per: day}}
admob: {rewards: {"4815162342": ad}}
stripe: {successUrl: "https://game.example/thanks", cancelUrl: "https://game.example/shop"}
externalStores: [shop]
events: {}
`+appleConfig...)
}

// bodies measures each function's peak memory under its worst requests, in a
// new process with one CPU. Firebase's own library reads the ID tokens.
func bodies(ctx context.Context, l *lab) error {
	text, err := os.ReadFile(l.configFile)
	if err != nil {
		return err
	}
	configFile := filepath.Join(l.dir, "every-function.yaml")
	if err := os.WriteFile(configFile, withEveryFunction(text), 0o600); err != nil {
		return err
	}
	all := heavyRequests()
	for _, function := range slices.Sorted(maps.Keys(all)) {
		if err := l.measureBodies(ctx, configFile, function, all[function]); err != nil {
			return fmt.Errorf("%s: %w", function, err)
		}
	}
	return nil
}

func (l *lab) measureBodies(ctx context.Context, configFile, function string, requests []heavyRequest) error {
	c, err := l.start(ctx, func(port string) (args, env []string) {
		// The delay keeps a whole burst in memory while it waits for the database.
		return []string{l.Program, "sandbox", "--listen", "127.0.0.1:" + port, "--config", configFile, "--rpc-delay", "200ms"},
			[]string{"GOMAXPROCS=1", "FIREBASE_AUTH_EMULATOR_HOST=" + l.google.host()}
	})
	if err != nil {
		return err
	}
	defer c.stop()
	operator := backend.IDToken(l.cfg.Project, auth.Caller{UID: "operator", Operator: true}, time.Now())
	var peak int64
	for _, r := range requests {
		r.idToken = cmp.Or(r.idToken, operator)
		if err := l.sendTogether(ctx, c.url+"/"+function, r); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		if _, peak, err = c.usage(); err != nil {
			return err
		}
		l.say("bodies: %s, %s: %d MiB so far", function, r.name, peak/mebibyte)
	}
	l.timed(fmt.Sprintf("%s: peak memory under %d worst requests at once", function, bodiesAtOnce),
		peak < 128*mebibyte, "under 128 MiB", "%d MiB", peak/mebibyte)
	return nil
}

// sendTogether holds back the end of each copy until all of them have been
// sent that far, so that the server has them all in memory at once.
func (l *lab) sendTogether(ctx context.Context, url string, r heavyRequest) error {
	var sending sync.WaitGroup
	sending.Add(bodiesAtOnce)
	errs := make([]error, bodiesAtOnce)
	var copies sync.WaitGroup
	for i := range errs {
		copies.Go(func() {
			sent := sync.OnceFunc(sending.Done)
			defer sent() // also after a failure, or an answer that came early
			last := len(r.body) - 1
			wait := pause(func() { sent(); sending.Wait() })
			errs[i] = l.postHeavy(ctx, url, r, io.MultiReader(strings.NewReader(r.body[:last]), wait, strings.NewReader(r.body[last:])))
		})
	}
	copies.Wait()
	return cmp.Or(errs...)
}

// pause is an empty reader that takes as long as its function does.
type pause func()

func (p pause) Read([]byte) (int, error) {
	p()
	return 0, io.EOF
}

func (l *lab) postHeavy(ctx context.Context, url string, r heavyRequest, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	if err != nil {
		return err
	}
	request.ContentLength = int64(len(r.body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+r.idToken)
	response, err := l.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("it answered %d %.200s", response.StatusCode, answer)
	}
	return err
}
