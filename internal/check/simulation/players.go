package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/coinledger/coinledger/internal/fake/applesim"
	"github.com/coinledger/coinledger/shared/platform/auth"
)

// phone is a device and its store account. Players come and go on it.
type phone struct {
	store         string
	consumesEarly bool // as Flutter does by default
	user          *account
	unfinished    []*receipt // what the store hands the app at every launch
	seen          []*receipt
}

type account struct {
	uid, token string
	phone      *phone
	guest      bool
	signedUpAt time.Time
	deleted    bool // from Auth
	erased     bool
}

// receipt is an app's proof. A forgery is of no purchase.
type receipt struct {
	name, store, proof, product string
	of                          *purchase
	payment                     *payment // the one that it was issued for
	misnamed                    bool     // sent with another product's id
}

func (r *receipt) fields() object {
	return object{"store": r.store, "receipt": r.proof, "productId": r.product}
}

func (w *world) newAccount(on *phone) *account {
	a := &account{uid: w.newID("uid"), phone: on, guest: w.percent(45)}
	a.token = uuid.NewSHA1(uuid.MustParse(namespace), []byte(a.uid)).String()
	w.accounts, w.tokenOwners[a.token] = append(w.accounts, a), a.uid
	return a
}

func (w *world) account(uid string) *account {
	if i := slices.IndexFunc(w.accounts, func(a *account) bool { return a.uid == uid }); i >= 0 {
		return w.accounts[i]
	}
	return nil
}

func (w *world) alive(uid string) bool {
	a := w.account(uid)
	return a != nil && !a.deleted
}

// someone picks an account that exists, as a rule from the phone in focus.
func (w *world) someone() *account {
	anywhere := w.percent(30)
	return pick(w.dice, slices.DeleteFunc(slices.Clone(w.accounts), func(a *account) bool {
		return a.deleted || !anywhere && a.phone != w.focus && a != w.focus.user
	})...)
}

func (a *account) caller() auth.Caller { return auth.Caller{UID: a.uid, Anonymous: a.guest} }

func (w *world) signIn(on *phone, a *account) {
	on.user = a
	w.trace("%s signs in on phone %d, a guest: %t", a.uid, slices.Index(w.phones, on), a.guest)
}

func (w *world) switchAccount() bool {
	if w.percent(30) {
		w.signIn(w.focus, w.newAccount(w.focus))
	} else {
		w.signIn(w.focus, w.someone())
	}
	return true
}

func (w *world) signUp() bool {
	a := w.focus.user
	if !a.guest {
		return false
	}
	w.trace("%s signs up", a.uid)
	a.guest, a.signedUpAt = false, w.now()
	return true
}

func (w *world) newReceipt(p *purchase, proof, productID string) *receipt {
	r := &receipt{name: p.latest().name, store: p.store, proof: proof, product: productID, of: p, payment: p.latest()}
	p.phone.seen = append(p.phone.seen, r)
	return r
}

// handOver gives the app a new purchase, which it presents unless it is shut first.
func (w *world) handOver(p *purchase, proof, productID string) {
	r := w.newReceipt(p, proof, productID)
	p.phone.unfinished = append(p.phone.unfinished, r)
	if w.percent(75) {
		w.presentAndFinish(p.phone, r)
	}
}

func (w *world) launch() bool {
	on := w.focus
	w.getWallet(on.user)
	for _, r := range slices.Clone(on.unfinished) {
		w.presentAndFinish(on, r)
	}
	return true
}

func (w *world) getWallet(user *account) {
	if user.deleted {
		return
	}
	r := &request{function: "getWallet", caller: user.caller(), uid: user.uid, again: func() { w.getWallet(user) }}
	// One at most, since the handler reads several in no fixed order.
	include := pick(w.dice, "entitlements", "history", "prices")
	a := w.call(r, user.uid, object{"include": []string{include}})
	if a.ok() && include == "prices" {
		w.judgePrices(r, a)
	}
	if a.terminal || a.ok() && a.AccountToken != user.token {
		w.fail("getWallet of %s answered %s, with the account token %q", user.uid, a.reason, a.AccountToken)
	}
	w.judgeBalance(r, a, r.began)
	w.judgeReserved(r, a)
	if books := w.wallet(user.uid); a.ok() && !r.overtaken && books.movingTo == "" {
		books.hasOwnToken = true
	}
}

// presentAndFinish obeys the flags, as a real app does.
func (w *world) presentAndFinish(on *phone, r *receipt) {
	a := w.present(on.user, r)
	if !a.settled() && w.percent(30) {
		a = w.present(on.user, r)
	}
	if a.finish {
		r.of.appFinished = true
		_ = w.seller(r.of).Finish(r.of.id) // Play refuses for what was cancelled or revoked
	}
	// Play stops handing over what the server consumed, but not at once.
	if w.learn(r.of); a.finish || r.of.finished && (a.settled() || !w.beganBefore(r.of)) {
		on.unfinished = slices.DeleteFunc(on.unfinished, func(other *receipt) bool { return other == r })
	}
}

func (w *world) present(user *account, proof *receipt) answer {
	a, _ := w.presentCounting(user, proof)
	return a
}

func (w *world) presentCounting(user *account, proof *receipt) (a answer, storeCalls int) {
	if user.deleted {
		return answer{reason: "lost"}, 0
	}
	r := &request{function: "verifyReceipt", caller: user.caller(), uid: user.uid, receipt: proof, again: func() { w.present(user, proof) }}
	if proof.of != nil {
		proof.payment.shownBy[user.uid] = true
	}
	a = w.call(r, proof.name+" as "+proof.product+" by "+user.uid, proof.fields())
	w.judgeVerification(r, a)
	return a, r.storeCalls
}

// resend presents an old receipt: as its buyer, as a stranger, or with the wrong product.
func (w *world) resend() bool {
	r := pick(w.dice, w.focus.seen...)
	if r == nil {
		return false
	}
	if r.of.kind == consumable && r.product != "coins_500" && len(r.payment.products) == 1 && w.percent(40) {
		wrong := *r
		wrong.product, wrong.misnamed = "coins_500", true
		r = &wrong
	}
	w.present(pick(w.dice, w.focus.user, w.someone()), r)
	return true
}

// restore presents what the store account still owns, as Restore Purchases does.
func (w *world) restore() bool {
	on, found := w.focus, false
	for _, p := range w.purchases {
		if p.phone != on || p.kind == consumable || len(p.payments) == 0 || p.ended || p.revoked || w.percent(30) {
			continue
		}
		found = true
		proof := p.id
		if p.store == appStore {
			restored, err := w.stores.Apple.Restore(p.id)
			w.must(err)
			proof = restored.Receipt
		}
		w.present(on.user, w.newReceipt(p, proof, p.latest().products[0]))
	}
	return found
}

// forge makes a receipt that no store issued.
func (w *world) forge() *receipt {
	r := &receipt{name: w.newID("forgery"), store: w.focus.store, product: "coins_500"}
	if r.proof = r.name + ".AO-J1O" + strings.Repeat("x", 40); r.store == appStore {
		if w.forger == nil {
			w.forger = applesim.New(applesim.Options{Now: w.now, Seed: w.Uint64()})
		}
		bought, err := w.forger.Buy(applesim.BuyOptions{App: app, Product: r.product})
		w.must(err)
		r.proof = bought.Receipt
	}
	return r
}

func (w *world) presentForgery() bool {
	w.present(w.focus.user, w.forge())
	return true
}
