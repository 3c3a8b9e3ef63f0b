package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/coinledger/coinledger/internal/cli/call"
	"github.com/coinledger/coinledger/internal/sandbox"
	"github.com/coinledger/coinledger/shared/ledger/api"
)

// stage acts and prints until the first error, and does nothing after it.
type stage struct {
	ctx    context.Context
	out    io.Writer
	server *sandbox.Server
	client call.Client
	doing  string
	err    error
}

// outcome is what a step was told, what it left stored, and what it cost.
type outcome struct {
	answer     string
	paid, free int64
	storeCalls int
}

// action does something to a player's wallet, and words the answer.
type action func() (uid, answer string)

func (s *stage) printf(format string, args ...any) {
	if s.err == nil {
		_, s.err = fmt.Fprintf(s.out, format, args...)
	}
}

func (s *stage) chapter(title string) {
	if s.err == nil {
		s.doing = title
	}
	s.printf("\n%s\n", title)
}

// step prints what happened, never what was expected, and then compares them.
func (s *stage) step(title string, act action, want outcome) {
	if s.err != nil {
		return
	}
	s.doing = title
	s.server.ResetStats()
	uid, answer := act()
	coins := s.wallet(uid).Balances["coins"]
	got := outcome{answer, coins.Paid, coins.Free, s.server.Stats().StoreCalls.Total}
	s.printf("  %s\n      %-43s %5s has %3d, store calls: %d\n", title, answer, uid, got.paid+got.free, got.storeCalls)
	if s.err == nil && got != want {
		s.err = fmt.Errorf("got %+v, want %+v", got, want)
	}
}

// wallet returns what is stored, having checked that the entries add up to it.
func (s *stage) wallet(uid string) sandbox.Wallet {
	wallet, err := s.server.Wallet(s.ctx, uid)
	var sum api.Balance
	for _, e := range wallet.Entries {
		sum.Paid, sum.Free = sum.Paid+e.Paid, sum.Free+e.Free
	}
	if err == nil && sum != wallet.Balances["coins"] {
		err = fmt.Errorf("the entries of %s add up to %+v, but the balance is %+v", uid, sum, wallet.Balances["coins"])
	}
	s.err = cmp.Or(s.err, err)
	return wallet
}

// audit prints a player's stored ledger.
func (s *stage) audit(uid string) {
	s.chapter("The ledger of " + uid + " adds up to the balance")
	wallet := s.wallet(uid)
	s.printf("  %-35s %6s %6s\n", "", "paid", "free")
	for _, e := range slices.Backward(wallet.Entries) {
		s.printf("  %d  %-10s %-13s %-7s %+6d %+6d\n", e.Seq, e.Kind, e.Store, e.Source, e.Paid, e.Free)
	}
	s.printf("     %-32s %6d %6d\n", "balance", wallet.Balances["coins"].Paid, wallet.Balances["coins"].Free)
}

func (s *stage) control(name string, in, out any) {
	if s.err == nil {
		s.err = sandbox.Control(s.ctx, s.client.HTTP, s.server.URL, name, in, out)
	}
}

func (s *stage) notifications(mode string) {
	s.control("notifications", map[string]string{"mode": mode}, nil)
}

func (s *stage) signIn(uid string) string {
	var answer struct{ IDToken string }
	s.control("token", map[string]string{"uid": uid}, &answer)
	return answer.IDToken
}

// buy marks the purchase as an app does, with the token from getWallet.
func (s *stage) buy(o sandbox.Order) (p sandbox.Purchase) {
	if token := s.signIn(o.UID); s.err == nil && !o.Promo {
		var wallet struct{ AccountToken string }
		s.err = s.client.Call(s.ctx, "getWallet", token, nil, &wallet)
		o.AccountToken = &wallet.AccountToken
	}
	s.control("buy", o, &p)
	return p
}

func (s *stage) atStore(name string, p sandbox.Purchase) action {
	return func() (string, string) {
		s.control(name, map[string]string{"id": p.ID}, &p)
		var answers []string
		for _, n := range p.Notifications {
			answers = append(answers, fmt.Sprintf("%s answered %d", n.Function, n.Status))
		}
		return p.UID, strings.Join(answers, "; ")
	}
}

func (s *stage) send(uid string, p sandbox.Purchase, times int) action {
	return s.callAtOnce(uid, "verifyReceipt", times, map[string]string{"store": p.Store, "productId": p.ProductID, "receipt": p.Receipt})
}

func (s *stage) spend(uid, itemID string, times int) action {
	return s.callAtOnce(uid, "spendCoins", times, map[string]string{"itemId": itemID, "idempotencyKey": "one tap"})
}

func (s *stage) callAtOnce(uid, function string, times int, data any) action {
	return func() (string, string) {
		token, answers := s.signIn(uid), make([]string, times)
		var calls sync.WaitGroup
		for i := range answers {
			calls.Go(func() {
				var r result
				err := s.client.Call(s.ctx, function, token, data, &r)
				answers[i] = r.describe(err)
			})
		}
		calls.Wait()
		return uid, tally(answers)
	}
}

// result is the answer of verifyReceipt or of spendCoins.
type result struct {
	Credited, Charged api.Amounts
	Replayed, Finish  bool
}

func (r result) describe(err error) string {
	refusal, refused := errors.AsType[*call.Refusal](err)
	switch {
	case refused:
		flags := refusal.Details
		return flags.Reason + pick(flags.Terminal, ": terminal", ": retry later") + pick(flags.Finish, ", finish", ", don't finish")
	case err != nil:
		return err.Error()
	}
	moved := pick(r.Charged["coins"] != 0, fmt.Sprint("charged ", r.Charged["coins"]), fmt.Sprint("credited ", r.Credited["coins"]))
	return pick(r.Replayed, "a replay", moved) + pick(r.Finish, ", finish", "")
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// tally counts answers that are alike, the rarest first.
func tally(answers []string) string {
	if len(answers) == 1 {
		return answers[0]
	}
	counts := map[string]int{}
	for _, answer := range answers {
		counts[answer]++
	}
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[a]-counts[b], cmp.Compare(a, b)) })
	for i, answer := range kinds {
		kinds[i] = fmt.Sprintf("%d x %s", counts[answer], answer)
	}
	return strings.Join(kinds, "; ")
}
