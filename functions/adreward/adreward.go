// Package adreward is the adReward function: AdMob calls it when a player has
// watched a rewarded ad.
//
// Google signs the callbacks of all publishers with one key, and only repeats the
// user id that the app set. So a signature proves that somebody watched some ad.
// The settings say which ad units count, and the catalog says what one is worth
// and how often.
package adreward

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/google/uuid"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/config"
	"github.com/coinledger/coinledger/shared/ledger/endpoint"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

const name = "adReward"

// Needs is the step that only the studio can take.
var Needs = setup.Needs{ToDo: func(cfg *config.Config) []string {
	return []string{"In AdMob, turn on server-side verification for each ad unit in admob.rewards, with the callback URL " + setup.URL(cfg, name)}
}}

// answer is for whoever reads it in a test. AdMob reads only the status.
type answer struct {
	Rewarded bool         `json:"rewarded"`
	Replayed bool         `json:"replayed"`
	Reason   fault.Reason `json:"reason,omitempty"`
	Message  string       `json:"message,omitempty"`
}

// New returns the handler.
func New(env *boot.Env, source KeySource) http.Handler {
	keys := newKeyring(source, env.Now)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var out answer
		err := endpoint.Logged(r.Context(), env, name, r.Header, func(ctx context.Context) error {
			if r.Method != http.MethodGet {
				return fault.New(fault.InvalidRequest, "the method must be GET")
			}
			c, err := verify(ctx, keys, r.URL.RawQuery)
			if err != nil {
				return err
			}
			posted, err := reward(ctx, env, c)
			out = answer{Rewarded: err == nil, Replayed: posted.Replayed}
			logs.Add(ctx, slog.Bool("replayed", posted.Replayed))
			// AdMob repeats whatever isn't answered with 200, and its console won't save a URL that refuses its test.
			if refusal := fault.From(err); refusal != nil && refusal.Terminal() {
				out.Reason, out.Message = refusal.Reason, refusal.Message
				logs.Add(ctx, slog.String("refused", string(refusal.Reason)), slog.String("error", refusal.Error()))
				return nil
			}
			return err
		})
		if err != nil {
			callable.WriteError(w, err)
			return
		}
		callable.WriteResult(w, out)
	})
}

// reward charges the ad unit's item to the player, once for each of AdMob's transactions.
func reward(ctx context.Context, env *boot.Env, c callback) (none wallet.Posted, err error) {
	logs.Add(ctx, slog.String("adUnit", c.adUnit))
	itemID, ours := env.Config.AdMob.Rewards[c.adUnit]
	if !ours {
		return none, fault.New(fault.UnknownItem, "admob.rewards has no ad unit %.40q", c.adUnit)
	}
	unknownUser := fault.New(fault.UnknownUser, "user_id must be a player's account token, from getWallet")
	token, err := uuid.Parse(c.userID)
	if err != nil {
		return none, unknownUser
	}
	uid, err := viewer(ctx, env, token.String())
	if err != nil {
		return none, err
	}
	if uid == "" {
		return none, unknownUser
	}
	logs.Add(ctx, slog.String("uid", uid))

	request := wallet.Request{UID: uid, Kind: wallet.Charge, Key: "admob:" + c.transactionID, Reason: "rewarded ad", Attempt: env.NewID()}
	posted, err := boot.Decide(ctx, env, uid, func(t wallet.Tx) (wallet.Posted, error) {
		// A published catalog is not checked against the settings.
		if item, _ := t.Catalog.Item(itemID); !item.CanReward() {
			return none, fault.New(fault.UnknownItem, "the catalog has no serverOnly item %q with a limit", itemID)
		}
		return t.Spend(request, wallet.Order{Lines: []wallet.Line{{ItemID: itemID, Quantity: 1}}})
	})
	if errors.Is(err, wallet.ErrNoWallet) { // it was erased a moment ago
		return none, unknownUser
	}
	if fault.Is(err, fault.UnknownItem) {
		logs.Add(ctx, slog.Bool("dropped", true))
	}
	return posted, err
}

// Entry returns the deployed function.
func Entry(configJSON []byte) http.HandlerFunc {
	return New(boot.Must(configJSON), KeySource{URL: "https://www.gstatic.com/admob/reward/verifier-keys.json", HTTP: http.DefaultClient}).ServeHTTP
}
