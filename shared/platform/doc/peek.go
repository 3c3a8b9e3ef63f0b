package doc

// Peek returns a document's value if the decision has opened it, and otherwise
// nil. Unlike Open, it never causes a read.
func Peek[T any](tx *Tx, path Path) *T {
	if o, ok := tx.opened[path]; ok {
		return o.value.(*T)
	}
	return nil
}
