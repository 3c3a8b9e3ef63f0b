package adminlookup

import (
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

const maxQueryLength = 512

// What a search's text can be. An order number's kind is its store's name and orderSuffix.
const (
	kindUID         = "uid"
	kindEmail       = "email"
	kindReceiptID   = "receipt_id"
	kindTransaction = "transaction_id"
	orderSuffix     = "_order"
)

var (
	emailPattern = regexp.MustCompile(`^[^@]{1,64}@[^@]{1,189}$`)
	// How an email program copies an address: Jane <jane@mail.test>, or mailto:jane@mail.test?subject=Hi.
	wrappedEmail = regexp.MustCompile(`(?i)(?:<(?:mailto:)?|mailto:)([^<>?]+@[^<>?]+)`)
)

// Found is the answer to a search.
type Found struct {
	Kind    string  `json:"kind,omitempty"` // of the first match, or else what the text looks like
	Matches []Match `json:"matches"`
}

// Match holds the fields of the request that looks it up.
type Match struct {
	Kind      string `json:"kind"`
	UID       string `json:"uid,omitempty"`
	ReceiptID string `json:"receiptId,omitempty"`
	Store     string `json:"store,omitempty"`
	OrderID   string `json:"orderId,omitempty"`
}

// invisible reports whether r is a space, or one of the unprinted marks that
// text picks up when it is copied from an email.
func invisible(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// bare removes what comes along when a name is copied out of a sentence.
func bare(query string) string {
	text := strings.Join(strings.FieldsFunc(query, invisible), "")
	if match := wrappedEmail.FindStringSubmatch(text); match != nil {
		text = match[1]
	}
	return strings.TrimFunc(text, func(r rune) bool { return r == '<' || r == '>' || unicode.IsPunct(r) && r != '_' && r != '-' })
}

func search(p *pager, s *service.Service, query string) (Found, error) {
	// A uid or an external store's order number may have spaces and punctuation of its own, so it is also tried as it was typed.
	typed, text := strings.TrimFunc(query, invisible), bare(query)
	if typed == "" || len(query) > maxQueryLength {
		return Found{}, fault.New(fault.InvalidRequest, "query must have 1 to %d characters", maxQueryLength)
	}
	found, uid, isPlayer := Found{Kind: kindOf(s, text)}, typed, false
	var asTyped []Match
	p.together(func(p *pager) { found.Matches = findRecorded(p, text) }, func(p *pager) {
		if typed != text {
			asTyped = findRecorded(p, typed)
		}
	}, func(p *pager) {
		var paths []doc.Path
		for _, id := range slices.Compact([]string{typed, text}) {
			if callable.CheckUID("uid", id) == nil {
				paths = append(paths, wallet.Path(id))
			}
		}
		if wallets := getAll[WalletRow](p, paths); len(wallets) > 0 {
			uid, isPlayer = wallets[0].ID, true
		}
	})
	if len(asTyped) > 0 {
		found.Matches = asTyped
	}

	// A uid can look like anything, so it hides no other match, except one that only a store could rule out.
	if len(found.Matches) == 0 && (!isPlayer || !strings.HasSuffix(found.Kind, orderSuffix)) {
		matches, err := findByKind(p, s, found.Kind, text)
		if err != nil {
			return found, err
		}
		found.Matches = append(found.Matches, matches...)
	}
	if !isPlayer && len(found.Matches) == 0 && callable.CheckUID("uid", uid) == nil {
		account, err := s.Users.Find(p.ctx, uid)
		if err != nil {
			return found, err
		}
		// Text that looks like something else is a uid only if somebody uses that account.
		isPlayer = account.Exists && (found.Kind == "" || !account.LastSignIn.IsZero())
	}
	if isPlayer {
		found.Matches = append(found.Matches, Match{Kind: kindUID, UID: uid})
	}
	if len(found.Matches) > 0 {
		found.Kind = found.Matches[0].Kind
		logs.Add(p.ctx, slog.String("target", found.Matches[0].UID)) // and never the email address
	}
	return found, nil
}

func kindOf(s *service.Service, text string) string {
	switch {
	case doc.IsKey(strings.ToLower(text)):
		return kindReceiptID
	case emailPattern.MatchString(text):
		return kindEmail
	}
	for _, store := range s.Stores {
		if store.OrderNumber != nil && store.OrderNumber.MatchString(text) {
			return string(store.Name) + orderSuffix
		}
	}
	return ""
}

// findRecorded finds purchases by the numbers that their pages show, whichever store they are from.
func findRecorded(p *pager, text string) []Match {
	matches := []Match{}
	if text == "" {
		return matches
	}
	var byOrder, byTransaction []Purchase
	p.together(
		func(p *pager) { byOrder = fetch[Purchase](p, credit.RecordsOfOrder(text)) },
		func(p *pager) { byTransaction = fetch[Purchase](p, credit.RecordsOfTransaction(text)) },
	)
	for _, r := range byOrder {
		matches = append(matches, Match{Kind: r.Store + orderSuffix, Store: r.Store, OrderID: r.OrderID})
	}
	for _, r := range byTransaction {
		if r.OrderID != text {
			matches = append(matches, Match{Kind: kindTransaction, ReceiptID: r.ID})
		}
	}
	return slices.Compact(matches)
}

func findByKind(p *pager, s *service.Service, kind, text string) (matches []Match, err error) {
	switch {
	case kind == kindEmail:
		uids, err := s.Users.FindByEmail(p.ctx, text)
		for _, uid := range uids {
			matches = append(matches, Match{Kind: kind, UID: uid})
		}
		return matches, err
	case kind == kindReceiptID:
		if id := strings.ToLower(text); isStored(p, id) {
			return []Match{{Kind: kind, ReceiptID: id}}, nil
		}
	case strings.HasSuffix(kind, orderSuffix):
		return findOrder(p, s, text)
	}
	return nil, nil
}

// findOrder asks each store whose numbers look like the text. One that is down doesn't hide another's order.
func findOrder(p *pager, s *service.Service, text string) (_ []Match, failure error) {
	for _, store := range s.Stores {
		if store.OrderNumber == nil || !store.OrderNumber.MatchString(text) {
			continue
		}
		// A number that was retyped may have lost its capitals.
		for _, id := range slices.Compact([]string{text, strings.ToUpper(text)}) {
			order := service.Subject{OrderID: id}
			order.Store = string(store.Name)
			if _, err := findRefs(p, s, order); err == nil {
				return []Match{{Kind: order.Store + orderSuffix, Store: order.Store, OrderID: id}}, nil
			} else if !fault.Is(err, fault.UnknownOrder, fault.AppNotAllowed) {
				failure = err
				break
			}
		}
	}
	return nil, failure
}

// isStored reports whether a lookup of a receiptId would show anything.
func isStored(p *pager, id string) bool {
	type row struct{}
	related := credit.OfLicenses([]string{id})
	return get[row](p, credit.RecordPath(id)) != nil || get[row](p, credit.LicensePath(id)) != nil ||
		len(fetch[row](p, related.Rejections)) > 0 || len(fetch[row](p, related.Inbox)) > 0
}
