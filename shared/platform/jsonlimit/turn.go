package jsonlimit

import "runtime"

var turns = make(chan struct{}, runtime.GOMAXPROCS(0))

// TakeTurn waits until fewer decodings are under way than there are CPUs.
// Decoding holds several copies of its input, and more at once would only take
// more memory. Until it calls done, the caller must not wait for anything else.
func TakeTurn() (done func()) {
	turns <- struct{}{}
	return func() { <-turns }
}
