package adminlookup

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
	"github.com/coinledger/coinledger/shared/platform/fault"
	"github.com/coinledger/coinledger/shared/platform/jsonlimit"
)

// maxRows bounds a list that is read whole.
const maxRows = 2000

// Page is one page of a view that is a single list.
type Page[T any] struct {
	Rows          []T    `json:"rows"`
	Incomplete    bool   `json:"incomplete,omitempty"` // a list behind it was cut at maxRows
	NextPageToken string `json:"nextPageToken,omitempty"`
}

func newPage[T any](p *pager, rows []T) Page[T] { return Page[T]{rows, p.incomplete, p.nextToken()} }

// position is the last row that a list showed, with the number or the time that it is ordered by.
type position struct {
	ID     string      `json:"id"`
	Seq    int64       `json:"seq,omitempty"`
	At     time.Time   `json:"at,omitzero"`
	Totals api.Amounts `json:"totals,omitempty"` // in a wallet's entries: the balances before that row
}

func positionOf(s doc.Snapshot, orderBy string) (position, error) {
	var fields map[string]any
	err := s.Decode(&fields)
	value, _ := db.Field(fields, orderBy)
	at := position{ID: s.Path.ID()}
	at.Seq, _ = value.(int64)
	at.At, _ = value.(time.Time)
	return at, err
}

func (at position) value() any {
	if at.At.IsZero() {
		return at.Seq
	}
	return at.At
}

// pager reads a page of several lists at once. Its token names the lists that
// have more. It keeps the first error, so that its callers needn't, and reads
// nothing after it: in a stall, each read would wait out its own deadline.
type pager struct {
	ctx      context.Context
	loop     *db.Loop
	size     int
	from, to map[string]position // from is nil on the first page
	err      error

	incomplete bool // fetchAll left rows out
}

func newPager(ctx context.Context, loop *db.Loop, size int, token string) (*pager, error) {
	if size < 1 || size > maxPageSize {
		return nil, fault.New(fault.InvalidRequest, "pageSize must be 1 to %d", maxPageSize)
	}
	p := &pager{ctx: ctx, loop: loop, size: size, to: map[string]position{}}
	if token == "" {
		return p, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(token)
	valid := err == nil && jsonlimit.Check("pageToken", text) == nil && json.Unmarshal(text, &p.from) == nil && len(p.from) > 0
	for _, at := range p.from {
		valid = valid && doc.ValidID(at.ID) && !at.At.Before(time.Time{}) && at.At.UTC().Year() < 10_000
	}
	if !valid {
		return nil, fault.New(fault.InvalidRequest, "pageToken is not one that adminLookup gave")
	}
	return p, nil
}

// together does reads that don't depend on each other at the same time. Each has a pager of its own.
func (p *pager) together(reads ...func(*pager)) {
	own, tasks := make([]pager, len(reads)), make([]func() error, len(reads))
	for i, read := range reads {
		own[i] = *p
		own[i].to = map[string]position{}
		tasks[i] = func() error {
			read(&own[i])
			return own[i].err
		}
	}
	p.err = cmp.Or(p.err, p.loop.Together(tasks...))
	for _, done := range own {
		maps.Copy(p.to, done.to)
		p.incomplete = p.incomplete || done.incomplete
	}
}

func (p *pager) first() bool { return p.from == nil }

func (p *pager) nextToken() string {
	if len(p.to) == 0 {
		return ""
	}
	text, _ := json.Marshal(p.to) // strings and numbers always marshal
	return base64.RawURLEncoding.EncodeToString(text)
}

// list returns the next page of a named list.
func list[T any](p *pager, name string, q doc.Query) []T {
	if p.err != nil {
		return nil
	}
	if at, more := p.from[name]; more {
		if q.After = doc.PathOf(q.Collection, at.ID); q.OrderBy != "" {
			q.AfterValue = at.value()
		}
	} else if !p.first() {
		return []T{}
	}
	q.Limit = p.size + 1
	page, err := p.loop.DB.Query(p.ctx, q)
	if len(page) > p.size {
		page = page[:p.size]
		p.to[name], err = positionOf(page[p.size-1], q.OrderBy)
	}
	return convert[T](p, page, err)
}

func fetch[T any](p *pager, q doc.Query) []T {
	if p.err != nil {
		return nil
	}
	page, err := p.loop.DB.Query(p.ctx, q)
	return convert[T](p, page, err)
}

// fetchAll returns all that a query finds, up to maxRows.
func fetchAll[T any](p *pager, q doc.Query) []T {
	q.Limit = maxRows + 1
	rows := fetch[T](p, q)
	p.incomplete = p.incomplete || len(rows) > maxRows
	return rows[:min(len(rows), maxRows)]
}

// get returns a document, or nil if there is none.
func get[T any](p *pager, path doc.Path) *T {
	if found := getAll[T](p, []doc.Path{path}); len(found) > 0 {
		return &found[0]
	}
	return nil
}

// getAll returns those of the documents that exist.
func getAll[T any](p *pager, paths []doc.Path) []T {
	if p.err != nil || len(paths) == 0 {
		return nil
	}
	read, err := p.loop.DB.Get(p.ctx, paths)
	return convert[T](p, slices.DeleteFunc(read, func(s doc.Snapshot) bool { return !s.Exists() }), err)
}

func convert[T any](p *pager, page []doc.Snapshot, err error) []T {
	rows, undecodable := api.FromStored[T](page)
	if p.err = cmp.Or(p.err, err, undecodable); undecodable != nil {
		return make([]T, len(page))
	}
	return rows
}
