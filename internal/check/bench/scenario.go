package bench

import (
	"context"
	"fmt"
	"slices"

	"github.com/coinledger/coinledger/internal/fake/playsim"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

// burst is how many requests a round sends at once.
const burst = 20

// round is requests to send at once, and what must come of them.
type round struct {
	function string
	requests []request
	change   holdings     // to the callers' wallets together
	refusal  fault.Reason // the right answer for those who lose
}

type request struct {
	uid  string
	data map[string]any
}

// scenario makes an account's rounds: two for each of Options.Rounds.
type scenario struct {
	name    string
	prepare func(ctx context.Context, l *lab, account string, n int) (round, error)
}

var (
	loneSpend       = scenario{"1 spend", unlock(1)}
	identicalSpends = scenario{"20 identical spends", unlock(burst)}
	distinctSpends  = scenario{"20 distinct spends, funds for 10", overspend}
	receiptCopies   = scenario{"20 copies of a receipt", copyReceipt}
	promoRace       = scenario{"20 players, one promo code", sharePromoCode}
)

// unlock buys a theme or a story by turns, with coins enough to be charged for every copy.
func unlock(copies int) func(context.Context, *lab, string, int) (round, error) {
	return func(ctx context.Context, l *lab, uid string, n int) (round, error) {
		item, price := fmt.Sprint("theme_", n/2+1), themePrice
		if n%2 == 1 {
			item, price = fmt.Sprint("story_", n/2+1), storyPrice
		}
		return round{
			function: "spendCoins",
			requests: slices.Repeat([]request{{uid, order(l.name(), item)}}, copies),
			change:   holdings{coins: -int64(price), entries: 1, entitlements: 1},
		}, l.fund(ctx, uid, price*copies)
	}
}

func overspend(ctx context.Context, l *lab, uid string, _ int) (round, error) {
	const affordable = burst / 2
	r := round{function: "spendCoins", change: holdings{coins: -affordable * hintPrice, entries: affordable}, refusal: fault.InsufficientFunds}
	for range burst {
		r.requests = append(r.requests, request{uid, order(l.name(), "hint")})
	}
	return r, l.fund(ctx, uid, affordable*hintPrice)
}

func copyReceipt(_ context.Context, l *lab, uid string, _ int) (round, error) {
	return l.present(playsim.BuyOptions{AccountToken: purchase.AccountToken(l.cfg.AccountNamespace, uid)}, slices.Repeat([]string{uid}, burst))
}

func sharePromoCode(_ context.Context, l *lab, _ string, _ int) (round, error) {
	players := make([]string, burst)
	for i := range players {
		players[i] = l.name()
	}
	r, err := l.present(playsim.BuyOptions{Promo: true}, players)
	r.refusal = fault.AlreadyClaimed
	return r, err
}

// present buys 100 coins once, for all the uids to show the receipt.
func (l *lab) present(o playsim.BuyOptions, uids []string) (round, error) {
	o.App, o.Product = app, "coins_100"
	p, err := l.google.play.Buy(o)
	r := round{function: "verifyReceipt", change: holdings{coins: 100, entries: 1}}
	for _, uid := range uids {
		r.requests = append(r.requests, request{uid, map[string]any{"store": "google_play", "receipt": p.Receipt, "productId": o.Product}})
	}
	return r, err
}
