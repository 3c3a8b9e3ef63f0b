package db

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Pages yields the query's results, q.Limit at a time, to their end or to the
// first error.
func Pages(ctx context.Context, d DB, q doc.Query) iter.Seq2[[]doc.Snapshot, error] {
	return func(yield func([]doc.Snapshot, error) bool) {
		for {
			page, err := d.Query(ctx, q)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 || !yield(page, nil) || len(page) < q.Limit {
				return
			}
			last := page[len(page)-1]
			q.After = last.Path
			if q.OrderBy != "" {
				var fields map[string]any
				if err := last.Decode(&fields); err != nil {
					yield(nil, err)
					return
				}
				q.AfterValue, _ = Field(fields, q.OrderBy)
			}
		}
	}
}

// Paths lists the documents of a page.
func Paths(page []doc.Snapshot) []doc.Path {
	paths := make([]doc.Path, len(page))
	for i, s := range page {
		paths[i] = s.Path
	}
	return paths
}

// Decode returns the values of a page's documents.
func Decode[T any](page []doc.Snapshot) ([]T, error) {
	values := make([]T, len(page))
	for i, s := range page {
		if err := s.Decode(&values[i]); err != nil {
			return nil, fmt.Errorf("decoding %s: %w", s.Path, err)
		}
	}
	return values, nil
}

// Each visits every document that a query finds.
func Each[T any](ctx context.Context, d DB, q doc.Query, visit func(id string, value T)) error {
	for page, err := range Pages(ctx, d, q) {
		values, undecodable := Decode[T](page)
		if err := cmp.Or(err, undecodable); err != nil {
			return err
		}
		for i, value := range values {
			visit(page[i].Path.ID(), value)
		}
	}
	return nil
}

// All returns everything that the queries find.
func All[T any](ctx context.Context, d DB, queries ...doc.Query) (values []T, err error) {
	for _, q := range queries {
		if err := Each(ctx, d, q, func(_ string, value T) { values = append(values, value) }); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Field returns the stored value at a dotted path such as "balances.coins.free".
func Field(fields map[string]any, path string) (value any, ok bool) {
	name, rest, nested := strings.Cut(path, ".")
	if value, ok = fields[name]; nested {
		inner, _ := value.(map[string]any)
		return Field(inner, rest)
	}
	return value, ok
}
