package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/callable"
	"github.com/coinledger/coinledger/shared/platform/sheet"
	"github.com/coinledger/coinledger/shared/purchases/purchase"
)

var (
	entitlementWithEnd = regexp.MustCompile(`^(.+?)[=@:](\d{1,4}[-/.]\d.*)$`)
	// An end that has come apart from its entitlement, which would then never end.
	strayEnd = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:|^\d\d?:\d\d`)
)

func checkUID(uid string) error {
	switch err := sheet.CheckKey(uid); {
	case uid == "":
		return errNoUID
	case err != nil:
		return err
	case strings.HasPrefix(uid, "$RCAnonymousID:"):
		return errors.New("this is RevenueCat's anonymous id, and not a Firebase uid; use the customer's other id, or leave the row out")
	case callable.CheckUID(uidField, uid) != nil:
		return errors.New(`a uid has up to 128 characters, and no "/"`)
	}
	return nil
}

var errNoUID = errors.New("every row needs a uid; remove any row of totals")

// parseEntitlements reads a list such as "episode_1 pass=2027-02-01T00:00:00Z". The zero time is forever.
func parseEntitlements(text string) (map[string]time.Time, error) {
	const most = 5000 // in one commit and one document
	ends := map[string]time.Time{}
	for _, value := range sheet.List(text, ",;|") {
		id, end, err := parseEntitlement(value)
		if err != nil {
			return nil, err
		}
		if earlier, twice := ends[id]; !twice || end.IsZero() || !earlier.IsZero() && end.After(earlier) {
			ends[id] = end
		}
	}
	if len(ends) > most {
		return nil, errors.New("a player can have at most 5,000")
	}
	return ends, nil
}

func parseEntitlement(value string) (id string, end time.Time, err error) {
	id, endText := value, ""
	if object, ok := sheet.Object(value); ok {
		id, endText = object["id"], object["expiresAt"]
		delete(object, "expiresAt")
		if id == "" || len(object) > 1 { // any other key could be the end under another name
			return "", end, errors.New(`an entitlement needs an "id", and may have an end as "expiresAt", but no other key`)
		}
	} else if match := entitlementWithEnd.FindStringSubmatch(value); match != nil {
		id, endText = match[1], match[2]
	}
	if endText != "" {
		end, err = sheet.Time(endText)
	}
	if err != nil || strings.Contains(id, "=") || strayEnd.MatchString(id) {
		return "", end, errors.New("write an end with its time and zone, as in pass=2027-02-01T00:00:00Z")
	}
	if err := sheet.CheckID(id); err != nil {
		return "", end, err
	}
	if mistake := catalog.CheckID(id); mistake != nil {
		return "", end, mistake.In("an entitlement")
	}
	return id, end, nil
}

func parseTokens(text string) (tokens []string, err error) {
	const most = 10
	for _, id := range sheet.List(text, ",;") { // not at bars, since account ids such as auth0|17 have them
		tokens, err = append(tokens, purchase.ParseAccountToken(id)), cmp.Or(err, sheet.CheckID(id))
	}
	if tokens = slices.Compact(slices.Sorted(slices.Values(tokens))); len(tokens) > most {
		return nil, fmt.Errorf("a player can have at most %d", most)
	}
	return tokens, err
}

// parseCountry returns the two letters that purchases use too.
func parseCountry(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	region, err := language.ParseRegion(purchase.CountryCode(text))
	if region = region.Canonicalize(); err != nil || !region.IsCountry() {
		return "", errors.New("write an ISO 3166 code, such as JP, or leave it empty")
	}
	return region.String(), nil
}
