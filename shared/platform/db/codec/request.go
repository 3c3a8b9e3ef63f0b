package codec

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/platform/doc"
)

// Write is a doc.Write with its value encoded.
type Write struct {
	Path       doc.Path
	UpdateTime time.Time
	Fields     map[string]any // nil for a deletion
	Omitted    []string       // top-level fields to remove
}

// CheckPaths refuses a path that names no document, or comes twice.
func CheckPaths(paths []doc.Path) error {
	seen := make(map[doc.Path]bool, len(paths))
	for _, path := range paths {
		if !validPath(string(path)) {
			return fmt.Errorf("%.200q is not a document's path", path)
		}
		if seen[path] {
			return fmt.Errorf("%s is named twice", path)
		}
		seen[path] = true
	}
	return nil
}

func validPath(path string) bool {
	isDocument := true
	for id := range strings.SplitSeq(path, "/") {
		if !doc.ValidID(id) {
			return false
		}
		isDocument = !isDocument
	}
	return isDocument
}

// Writes checks and encodes the writes of one commit.
func Writes(writes []doc.Write) ([]Write, error) {
	paths := make([]doc.Path, len(writes))
	for i, w := range writes {
		paths[i] = w.Path
	}
	err := CheckPaths(paths)
	if err != nil {
		return nil, err
	}
	encoded := make([]Write, len(writes))
	for i, w := range writes {
		out := &encoded[i]
		out.Path, out.UpdateTime = w.Path, w.UpdateTime
		if w.Value != nil {
			const overhead = 1 + 16 + 32
			e := encoder{size: len(w.Path) + overhead}
			out.Fields, out.Omitted, err = e.document(w.Value)
		} else if w.UpdateTime.IsZero() {
			err = errors.New("a deletion needs the time at which the document was updated")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.Path, err)
		}
	}
	return encoded, nil
}

// Value returns the stored form of one value.
func Value(value any) (any, error) {
	if value == nil {
		return nil, nil
	}
	return new(encoder).value(reflect.ValueOf(value), 0)
}
