package adminlookup

import (
	"log/slog"
	"regexp"
	"strings"
	"unicode"

	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
	"github.com/coinledger/coinledger/shared/purchases/credit"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
	"github.com/coinledger/coinledger/shared/purchases/service"
)

const maxQueryLength = 512

// What a search's text can be.
const (
	kindUID        = "uid"
	kindEmail      = "email"
	kindReceiptID  = "receipt_id"
	kindPlayOrder  = "google_play_order"
	kindAppleOrder = "app_store_order"
)

var (
	emailPattern     = regexp.MustCompile(`^[^@]{1,64}@[^@]{1,189}$`)
	playOrderPattern = regexp.MustCompile(`^(?i:GPA\.[0-9.-]+|\d{10,}\.\d{10,}[0-9.]*)$`)
	// Apple documents no form. Its numbers are shorter than Firebase's uids, which have 28 characters.
	appleOrderPattern = regexp.MustCompile(`^[A-Za-z0-9]{8,20}$`)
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

func search(p *pager, s *service.Service, query string) (Found, error) {
	// Only a uid can have a space inside it.
	uid, text := strings.TrimFunc(query, invisible), strings.Join(strings.FieldsFunc(query, invisible), "")
	if text == "" || len(query) > maxQueryLength {
		return Found{}, fault.New(fault.InvalidRequest, "query must have 1 to %d characters", maxQueryLength)
	}
	validUID := callable.CheckUID("uid", uid) == nil
	hasWallet := validUID && get[Wallet](p, wallet.Path(uid)) != nil

	// A uid can look like anything, so it hides no other match, except one that only Apple could rule out.
	found := Found{Kind: kindOf(text), Matches: []Match{}}
	if !hasWallet || found.Kind != kindAppleOrder {
		matches, err := findByKind(p, s, found.Kind, text)
		if err != nil {
			return found, err
		}
		found.Matches = append(found.Matches, matches...)
	}
	isPlayer := hasWallet
	if validUID && !hasWallet && len(found.Matches) == 0 {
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

func kindOf(text string) string {
	switch {
	case doc.IsKey(strings.ToLower(text)):
		return kindReceiptID
	case emailPattern.MatchString(text):
		return kindEmail
	case playOrderPattern.MatchString(text):
		return kindPlayOrder
	case appleOrderPattern.MatchString(text):
		return kindAppleOrder
	}
	return ""
}

func findByKind(p *pager, s *service.Service, kind, text string) (matches []Match, err error) {
	switch kind {
	case kindEmail:
		uids, err := s.Users.FindByEmail(p.ctx, text)
		for _, uid := range uids {
			matches = append(matches, Match{Kind: kind, UID: uid})
		}
		return matches, err
	case kindReceiptID:
		if id := strings.ToLower(text); isStored(p, id) {
			return []Match{{Kind: kind, ReceiptID: id}}, nil
		}
	case kindPlayOrder, kindAppleOrder:
		order := service.Subject{OrderID: strings.ToUpper(text)}
		order.Store = strings.TrimSuffix(kind, "_order")
		if s.Stores[purchase.Store(order.Store)] == nil {
			return nil, nil
		}
		if _, err = findRefs(p, s, order); err == nil {
			return []Match{{Kind: kind, Store: order.Store, OrderID: order.OrderID}}, nil
		} else if !fault.Is(err, fault.UnknownOrder) {
			return nil, err
		}
	}
	return nil, nil
}

// isStored reports whether a lookup of a receiptId would show anything.
func isStored(p *pager, id string) bool {
	type row struct{}
	related := credit.OfLicenses([]string{id})
	return get[row](p, credit.RecordPath(id)) != nil || get[row](p, credit.LicensePath(id)) != nil ||
		len(fetch[row](p, related.Rejections)) > 0 || len(fetch[row](p, related.Inbox)) > 0
}
