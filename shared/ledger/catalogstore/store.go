package catalogstore

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/coinledger/coinledger/shared/ledger/api"
	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/ledger/catalog"
	"github.com/coinledger/coinledger/shared/ledger/livecatalog"
	"github.com/coinledger/coinledger/shared/ledger/publish"
	"github.com/coinledger/coinledger/shared/platform/db"
	"github.com/coinledger/coinledger/shared/platform/doc"
)

const chunkSize = 900_000 // a document holds 1 MiB

// version is stored once for each publication, and never changes.
type version struct {
	livecatalog.Head
	publish.Currencies
	Fingerprint string `firestore:"fingerprint"`
	By          string `firestore:"by"`
	Reason      string `firestore:"reason,omitempty"`
	Summary     string `firestore:"summary"`
}

func versionPath(number int64) doc.Path {
	return doc.Path(fmt.Sprintf("coinCatalogVersions/%d", number))
}

// store reads and writes versions. It doesn't use the instance's cached
// catalog, which may be half a minute old.
type store struct{ *boot.Env }

// find returns a version, or with nil the one in force. The zero version stands
// for the deployed file's catalog.
func (s store) find(ctx context.Context, number *api.Int) (version, error) {
	return db.Preview(ctx, s.Loop, func(tx *doc.Tx) (version, error) {
		inForce := doc.Open[livecatalog.Head](tx, livecatalog.HeadPath).Version
		wanted := inForce
		if number != nil {
			wanted = int64(*number)
		}
		switch {
		case wanted < 0 || wanted > inForce:
			return version{}, invalid("there is no version %d; the newest is %d", wanted, inForce)
		case wanted == 0:
			return version{}, nil
		}
		v := *doc.Open[version](tx, versionPath(wanted))
		if v.Version != wanted {
			return v, fmt.Errorf("%s is missing", versionPath(wanted))
		}
		return v, nil
	})
}

func (s store) load(ctx context.Context, v version) (*catalog.Catalog, error) {
	if v.Version == 0 {
		return s.Config.Catalog, nil
	}
	return livecatalog.Load(ctx, s.DB, v.Head)
}

// loadNewestReadable passes over damaged versions, so that a publication can replace them.
func (s store) loadNewestReadable(ctx context.Context, v version) (*catalog.Catalog, error) {
	c, err := s.load(ctx, v)
	if !errors.Is(err, livecatalog.ErrDamaged) {
		return c, err
	}
	if v, err = s.find(ctx, new(api.Int(v.Version-1))); err != nil {
		return nil, err
	}
	return s.loadNewestReadable(ctx, v)
}

// writeChunks stores a catalog and its items where nothing reads them until a head names them.
func (s store) writeChunks(ctx context.Context, c *catalog.Catalog, items map[string]catalog.Item) (paths []doc.Path, err error) {
	text, err := encode(c, items)
	for ; err == nil && text != ""; text = text[min(chunkSize, len(text)):] {
		chunk := livecatalog.Chunk{Data: text[:min(chunkSize, len(text))]}
		path := doc.Path("coinCatalogChunks/" + doc.Key(chunk.Data))
		paths = append(paths, path)
		_, err = db.Run(ctx, s.Loop, string(path), func(tx *doc.Tx) (any, error) {
			*doc.Open[livecatalog.Chunk](tx, path) = chunk
			return nil, nil
		})
	}
	return paths, err
}

// encode is the reverse of livecatalog.Load.
func encode(c *catalog.Catalog, items map[string]catalog.Item) (string, error) {
	var text strings.Builder
	armor := base64.NewEncoder(base64.StdEncoding, &text)
	compressor := gzip.NewWriter(armor)
	values := json.NewEncoder(compressor)
	err := values.Encode(c)
	for _, id := range slices.Sorted(maps.Keys(items)) {
		_, unwritten := io.WriteString(compressor, id+" ")
		err = errors.Join(err, unwritten, values.Encode(items[id]))
	}
	err = errors.Join(err, compressor.Close(), armor.Close())
	return text.String(), err
}
