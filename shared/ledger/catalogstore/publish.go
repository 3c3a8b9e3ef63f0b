package catalogstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/configfile"
	"github.com/coinledger/coinledger/shared/ledger/livecatalog"
	"github.com/coinledger/coinledger/shared/ledger/operator"
	"github.com/coinledger/coinledger/shared/ledger/publish"
	"github.com/coinledger/coinledger/shared/ledger/wallet"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/logs"
)

const maxAttempts = 10

var errOvertaken = errors.New("another publication came first")

// Published is the answer to the action publish.
type Published struct {
	Version int64    `json:"version"` // in force after the call
	Changes []string `json:"changes"`
}

func (s store) publish(ctx context.Context, r Request, by string) (none Published, err error) {
	if err := wallet.CheckNote("reason", r.Reason, false); err != nil {
		return none, err
	}
	next, err := s.requested(ctx, r)
	if err != nil {
		return none, err
	}
	for range maxAttempts {
		published, err := s.replace(ctx, r, by, next)
		if !errors.Is(err, errOvertaken) {
			logs.Add(ctx, slog.String("by", by), slog.Bool("dryRun", r.DryRun), slog.Int64("catalogVersion", published.Version))
			return published, err
		}
	}
	return none, fault.New(fault.Busy, "too many publications at once; try again")
}

// requested returns the catalog that a request wants in force.
func (s store) requested(ctx context.Context, r Request) (*catalog.Catalog, error) {
	if (r.Catalog == "") == (r.Version == nil) {
		return nil, invalid("send either catalog, the text of a YAML or JSON file, or version, to go back to")
	}
	if r.Version != nil {
		v, err := s.find(ctx, r.Version)
		if err != nil {
			return nil, err
		}
		c, err := s.load(ctx, v)
		if err != nil {
			return nil, err
		}
		// An earlier release may have stored it, with fewer checks.
		content := publish.ContentOf(c)
		c = &catalog.Catalog{Currencies: c.Currencies, Products: c.Products, Items: content.Items, Sales: content.Sales, TimeZone: c.TimeZone}
		if m := catalog.Check(c, s.Now()); m != nil {
			return nil, r.refusal(m)
		}
		return c, nil
	}
	c, err := configfile.ParseCatalog([]byte(r.Catalog), s.Now())
	if err != nil {
		return nil, invalid("%v", err)
	}
	return c, nil
}

// refusal says where in the requested catalog a mistake is.
func (r Request) refusal(m *catalog.Mistake) error {
	if r.Version != nil {
		return invalid("version %d can't be published again as it is: %v", *r.Version, m)
	}
	return invalid("%v", configfile.WithLine([]byte(r.Catalog), m))
}

// holders asks the wallets themselves, since no catalog says what an import brought in.
func (s store) holders(ctx context.Context, currencies []string) (map[string]publish.Holders, error) {
	holders := map[string]publish.Holders{}
	for _, currency := range currencies {
		isHeld := func(part string) (bool, error) {
			q := doc.Where(wallet.Collection, "balances."+currency+"."+part, doc.Above, int64(0))
			q.Limit = 1
			found, err := s.DB.Query(ctx, q)
			return len(found) > 0, err
		}
		paid, paidErr := isHeld("paid")
		free, freeErr := isHeld("free")
		if err := errors.Join(paidErr, freeErr); err != nil {
			return nil, err
		}
		holders[currency] = publish.Holders{Paid: paid, Free: free}
	}
	return holders, nil
}

// replace makes next the successor of the version in force.
func (s store) replace(ctx context.Context, r Request, by string, next *catalog.Catalog) (none Published, err error) {
	base, err := s.find(ctx, nil)
	if err != nil {
		return none, err
	}
	v := version{Fingerprint: publish.Fingerprint(next), By: by, Reason: r.Reason}
	previous, err := s.loadNewestReadable(ctx, base)
	switch {
	case err != nil:
		return none, err
	case v.Fingerprint == base.Fingerprint && previous.Version == base.Version: // so a call whose answer was lost can be repeated
		return Published{base.Version, []string{}}, nil
	case r.ExpectedVersion != nil && int64(*r.ExpectedVersion) != base.Version:
		return none, invalid("version %d is in force, not %d; look at the changes again", base.Version, *r.ExpectedVersion)
	}

	// History must stay in order even if this instance's clock is behind the last publisher's.
	now := slices.MaxFunc([]time.Time{s.Now().UTC().Truncate(time.Millisecond), base.PublishedAt}, time.Time.Compare)
	v.Version, v.PublishedAt, v.Currencies = base.Version+1, now, base.After(previous)
	holders, err := s.holders(ctx, v.NewEnds(next))
	if err != nil {
		return none, err
	}
	if m := v.Check(previous, next, holders, now); m != nil {
		return none, r.refusal(m)
	}
	history, forgottenUntil := publish.History(previous, next, now)
	changes := publish.Changes(previous, next)
	if !forgottenUntil.IsZero() {
		changes = slices.Insert(changes, 0, fmt.Sprintf("Warning: the products' history is full. A purchase made before %s "+
			"and not yet credited will be valued by a later version.", forgottenUntil.Format(time.RFC3339)))
	}
	if previous.Version != base.Version {
		changes = slices.Insert(changes, 0, fmt.Sprintf("Warning: version %d is damaged, so these changes and the products' history start from version %d.", base.Version, previous.Version))
	}
	if r.DryRun {
		return Published{base.Version, changes}, nil
	}

	v.Summary = fmt.Sprintf("currencies: %d, products: %d, items: %d, sales: %d", len(next.CurrencyIDs()), len(next.Products), len(next.ItemIDs()), len(next.Sales))
	if r.Version != nil {
		v.Summary = fmt.Sprintf("the same as version %d; %s", *r.Version, v.Summary)
	}
	if v.Chunks, err = s.writeChunks(ctx, &catalog.Catalog{
		Currencies: next.Currencies, Products: next.Products, Sales: next.Sales, TimeZone: next.TimeZone, History: history, Removed: v.RemovedFrom(next),
		PastRefills: publish.PastRefills(previous, next, now),
	}, publish.ContentOf(next).Items); err != nil {
		return none, err
	}
	if err := s.commit(ctx, v); err != nil {
		return none, err
	}
	_, _ = s.LatestCatalog(ctx) // the sandbox serves every function from this instance, and so follows at once
	return Published{v.Version, changes}, nil
}

// commit puts a version in force, with its audit row, if none has come between.
func (s store) commit(ctx context.Context, v version) error {
	action := operator.Action{ID: fmt.Sprint("catalog-", v.Version), Name: "publishCatalog", Operator: v.By, Reason: v.Reason, Attempt: s.NewID()}
	_, err := db.Run(ctx, s.Loop, string(livecatalog.HeadPath), func(tx *doc.Tx) (any, error) {
		head, stored := doc.Open[livecatalog.Head](tx, livecatalog.HeadPath), doc.Open[version](tx, versionPath(v.Version))
		switch {
		case operator.Open(tx, action.ID).Attempt == action.Attempt: // a commit that reported failure had landed
		case head.Version != v.Version-1 || stored.Version != 0:
			return nil, errOvertaken
		default:
			*head, *stored = v.Head, v
			operator.Record(tx, action, nil)
		}
		return nil, nil
	})
	return err
}
