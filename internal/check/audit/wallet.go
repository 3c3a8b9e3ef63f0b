package audit

import (
	"iter"
	"maps"
	"slices"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// checkLedger replays a wallet's entries.
//
// Entries never change, so those up to the wallet's seq must give its balance
// however many are added meanwhile. A busy wallet therefore needn't hold still.
// Only an erasure takes entries away, and the first one's staying rules that out.
func checkLedger(v *view, path doc.Path) {
	uid := path.ID()
	var first doc.Path
	if v.confirming {
		for e := range v.entries(uid, doc.Query{OrderBy: "seq", Limit: 1}) {
			if get[entryFields](v, e.path) != nil {
				first = e.path
			}
			break
		}
	}
	w := get[wallet](v, path)
	if w == nil || nameless(w.MovingTo) {
		return // its entries count in the nameless wallet
	}
	if w.Format < 1 || w.Format > newestFormat {
		v.report("malformed", path, "its format is %d, and this version audits formats 1 to %d", w.Format, newestFormat)
		return
	}

	stream := v.entries(uid, doc.Query{OrderBy: "seq"})
	if nameless(uid) && len(w.Incoming) > 0 {
		stream = merged(stream, v.entries(w.Incoming[0], doc.Query{OrderBy: "seq"}))
	} else if first != "" {
		delete(v.read, path)
	}
	beyond := replay(v, path, w, stream)
	if len(v.findings) == 0 && beyond.Seq == 0 {
		return
	}
	if now := decode[wallet](v, v.fetch(path)[0]); now == nil || nameless(now.MovingTo) {
		v.findings = nil
	} else if beyond.Seq > now.Seq {
		v.report("seq", beyond.path, "its seq is %d, past the wallet's last", beyond.Seq)
	}
}

// merged yields two streams of entries as one, in order of seq.
func merged(a, b iter.Seq[entry]) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		next, stop := iter.Pull(b)
		defer stop()
		other, more := next()
		for e := range a {
			for ; more && other.Seq < e.Seq; other, more = next() {
				if !yield(other) {
					return
				}
			}
			if !yield(e) {
				return
			}
		}
		for more && yield(other) {
			other, more = next()
		}
	}
}

// checkMove checks that both ends of an unfinished move know of it.
func checkMove(v *view, path doc.Path) {
	uid, w := path.ID(), get[wallet](v, path)
	if w == nil {
		v.findings = nil // checkLedger reports one that is malformed
		return
	}
	for _, other := range w.Incoming {
		if from := get[wallet](v, walletPath(other)); from == nil || from.MovingTo != uid {
			v.report("move", path, "it awaits %q, which is not moving to it", other)
		}
	}
	if w.MovingTo == "" {
		return
	}
	for _, currency := range slices.Sorted(maps.Keys(w.Balances)) {
		if left := w.Balances[currency]; left != (coins{}) {
			v.report("move", path, "it is moving, and still holds %v of %q", left, currency)
		}
	}
	if to := get[wallet](v, walletPath(w.MovingTo)); to != nil && slices.Contains(to.Incoming, uid) {
		return
	}
	awaited := !nameless(w.MovingTo)
	for range v.entries(uid, doc.Query{Limit: 1}) {
		awaited = true // an erasure announces itself only if there are entries to carry
		break
	}
	if awaited {
		v.report("move", path, "it is moving to %q, which does not await it", w.MovingTo)
	}
}

// checkHasWallet checks that a document under a wallet has one.
func checkHasWallet(v *view, path doc.Path) {
	if get[struct{}](v, path) != nil && get[struct{}](v, path.Parent()) == nil {
		v.report("orphan", path, "there is no wallet above it")
	}
}
