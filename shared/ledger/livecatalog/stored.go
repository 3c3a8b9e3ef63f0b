// Package livecatalog keeps an instance's catalog up to date with the one that
// is published. Package catalogstore writes what is read here.
package livecatalog

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

// HeadPath is the document that names the version in force.
const HeadPath doc.Path = "coinCatalog/head"

// ErrDamaged means that a version was read, and can't be understood.
var ErrDamaged = errors.New("the stored catalog is damaged")

// Head locates a version. Its chunks, joined, are base64 of gzip of lines:
// the catalog without its items as JSON, and then each item's id, a space and its JSON.
type Head struct {
	Version     int64      `firestore:"version"`
	PublishedAt time.Time  `firestore:"publishedAt"`
	Chunks      []doc.Path `firestore:"chunks"`
}

// Chunk is named by the hash of its data, and never changes.
type Chunk struct {
	Data string `firestore:"data"`
}

// Load reads a version, and leaves its items encoded.
func Load(ctx context.Context, d db.DB, head Head) (*catalog.Catalog, error) {
	snapshots, err := d.Get(ctx, head.Chunks)
	if err != nil {
		return nil, err
	}
	var parts []io.Reader
	for _, s := range snapshots {
		var chunk Chunk
		if !s.Exists() || s.Decode(&chunk) != nil {
			return nil, fmt.Errorf("%w: %s is missing", ErrDamaged, s.Path)
		}
		parts = append(parts, strings.NewReader(chunk.Data))
	}
	var text strings.Builder
	plain, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, io.MultiReader(parts...)))
	if err == nil {
		_, err = io.Copy(&text, plain) // this checks gzip's sum
	}
	first, items, _ := strings.Cut(text.String(), "\n")
	c, decoder := &catalog.Catalog{}, json.NewDecoder(strings.NewReader(first))
	decoder.DisallowUnknownFields() // a later release's rule must not be ignored
	if err = cmp.Or(err, decoder.Decode(c)); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	c.Version, c.EncodedItems = head.Version, make(map[string]string, strings.Count(items, "\n"))
	for line := range strings.Lines(items) {
		id, item, _ := strings.Cut(line, " ")
		c.EncodedItems[id] = item
	}
	return c, nil
}
