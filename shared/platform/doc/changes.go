package doc

import "reflect"

// AsRead returns a view of the same documents at the same time, without the changes made so far.
func (tx *Tx) AsRead() *Tx { return &Tx{Now: tx.Now, read: tx.read, opened: map[Path]*opened{}} }

// Version is an open document as it was read, and as it is now.
type Version[T any] struct {
	Path          Path
	Before, After T
}

// Versions lists the open documents whose value is a T, which is a pointer or an interface.
func Versions[T any](tx *Tx) (versions []Version[T]) {
	for _, o := range tx.order {
		if after, ok := o.value.(T); ok {
			before := reflect.New(reflect.TypeOf(o.value).Elem()).Interface()
			tx.decode(o.path, before)
			versions = append(versions, Version[T]{o.path, before.(T), after})
		}
	}
	return versions
}
