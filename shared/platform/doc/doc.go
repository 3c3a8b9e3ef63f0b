// Package doc describes documents, writes and queries without touching a
// database, so that decisions about them can be pure.
//
// A document's value is a struct with `firestore` tags. Its fields may be
// strings, int64s, bools, time.Time, and structs (embedded ones are
// flattened), pointers, slices and string-keyed maps of those.
package doc

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Path names a document, such as "coinWallets/u1/ledger/e1".
type Path string

// ID returns the last segment.
func (p Path) ID() string { return string(p[strings.LastIndexByte(string(p), '/')+1:]) }

// PathOf names a document in a collection.
func PathOf(collection, id string) Path { return Path(collection + "/" + id) }

// Collection returns the path without the last segment.
func (p Path) Collection() string { return string(p[:max(strings.LastIndexByte(string(p), '/'), 0)]) }

// Parent returns the document that p lies under, or "" at the top level.
func (p Path) Parent() Path { return Path(Path(p.Collection()).Collection()) }

// ErasedPrefix starts the id of what is left of an erased wallet. No caller's uid has it.
const ErasedPrefix = "erased:"

// ValidID reports whether id can stand as one segment of a path.
func ValidID(id string) bool {
	reserved := id == "." || id == ".." || len(id) >= 4 && strings.HasPrefix(id, "__") && strings.HasSuffix(id, "__")
	return id != "" && len(id) <= 1500 && !reserved && utf8.ValidString(id) &&
		!strings.ContainsFunc(id, func(r rune) bool { return r == '/' || unicode.IsControl(r) })
}

// Snapshot is a document as it was read.
type Snapshot struct {
	Path       Path
	UpdateTime time.Time // zero if the document doesn't exist
	ReadTime   time.Time
	// Decode fills a pointer to a struct or to a map[string]any with a fresh
	// copy, times in UTC. It is nil if the document doesn't exist.
	Decode func(into any) error
}

// Exists reports whether there was a document.
func (s Snapshot) Exists() bool { return s.Decode != nil }

// Write changes one document, on condition that it is as it was read.
type Write struct {
	Path Path
	// Value points to the new struct. Its fields replace the stored ones, and
	// those that omitempty leaves out are removed. Nil deletes the document.
	Value any
	// UpdateTime is the snapshot's. Zero requires that the document is absent,
	// and can't go with a deletion.
	UpdateTime time.Time
	// Committed is set by a successful commit, to the document's new update time.
	Committed time.Time
}

// Op compares a field with a value. A document without the field never matches.
type Op string

// The comparisons.
const (
	Equal    Op = "=="
	Below    Op = "<"
	AtMost   Op = "<="
	AtLeast  Op = ">="
	Above    Op = ">"
	In       Op = "in" // Value is a []string of at most MaxIn
	Contains Op = "array-contains"
)

// IsRange reports whether a query that uses op is ordered by its field.
func (op Op) IsRange() bool { return op != "" && (op[0] == '<' || op[0] == '>') }

// MaxIn is how many values Firestore lets one query match.
const MaxIn = 30

// Query selects documents by at most one field. Results come in order of OrderBy,
// if set, and then of path. To order by another field needs a composite index.
type Query struct {
	Collection string // a path such as "coinWallets/u1/ledger"
	Group      bool   // Collection is an id, and matches at any depth

	Field string // empty: every document
	Op    Op
	Value any

	OrderBy    string // must be Field for a range
	Descending bool

	After      Path // start after this document,
	AfterValue any  // whose OrderBy field had this value
	Limit      int  // required
}

// All selects a whole collection, 100 documents a page.
func All(collection string) Query { return Query{Collection: collection, Limit: 100} }

// Where selects by one field.
func Where(collection, field string, op Op, value any) Query {
	q := All(collection)
	q.Field, q.Op, q.Value = field, op, value
	if op.IsRange() {
		q.OrderBy = field
	}
	return q
}
