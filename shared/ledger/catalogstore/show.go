package catalogstore

import (
	"context"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/publish"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const historyPage = 20

// Shown is the answer to the action show.
type Shown struct {
	Version int64           `json:"version"`
	Catalog publish.Content `json:"catalog"`
}

func (s store) show(ctx context.Context, number *api.Int) (none Shown, err error) {
	v, err := s.find(ctx, number)
	if err != nil {
		return none, err
	}
	c, err := s.load(ctx, v)
	if err != nil {
		return none, err
	}
	return Shown{v.Version, publish.ContentOf(c)}, nil
}

// History is the answer to the action history.
type History struct {
	Versions []Publication `json:"versions"` // newest first
}

// Publication describes one version.
type Publication struct {
	Version     int64     `json:"version"`
	Fingerprint string    `json:"fingerprint"`
	PublishedAt time.Time `json:"publishedAt"`
	By          string    `json:"by"`
	Reason      string    `json:"reason"`
	Summary     string    `json:"summary"`
}

func (s store) history(ctx context.Context, from *api.Int) (History, error) {
	newest, err := s.find(ctx, from)
	if err != nil {
		return History{}, err
	}
	return db.Preview(ctx, s.Loop, func(tx *doc.Tx) (History, error) {
		page := History{Versions: []Publication{}}
		for number := newest.Version; number > max(newest.Version-historyPage, 0); number-- {
			v := doc.Open[version](tx, versionPath(number))
			page.Versions = append(page.Versions, Publication{number, v.Fingerprint, v.PublishedAt, v.By, v.Reason, v.Summary})
		}
		return page, nil
	})
}
