package callable

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"regexp"
	"sync"
)

// A shorter answer fits in a packet or two as it is.
const compressFrom = 2 << 10

// Text is part of an answer's JSON.
type Text struct {
	plain, deflated []byte
}

// NewText returns a Text for one answer.
func NewText(plain []byte) Text { return Text{plain: plain} }

// SharedText returns a Text for many answers, which is compressed only once.
func SharedText(plain []byte) Text { return Text{plain, deflate(plain)} }

// Prefixed is a result whose first members are too long to encode for each call.
// Together, the texts are `"name":value,` any number of times.
type Prefixed interface {
	Prefix() []Text
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for an unknown level
	return w
}}

// deflate returns blocks that end on a whole byte and refer to nothing before them, so that they can be joined to others.
func deflate(plain []byte) []byte {
	var blocks bytes.Buffer
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(&blocks)
	_, _ = w.Write(plain) // a buffer takes everything
	_ = w.Flush()
	return blocks.Bytes()
}

var gzipOffered = regexp.MustCompile(`(?i)(^|,)\s*gzip\s*($|,|;\s*q=(1|0\.0*[1-9]))`)

// encodeBody returns the pieces to send, as gzip if the answer is long and the caller takes that.
// Package gzip can't reuse compressed blocks, so the framing of RFC 1952 is written here.
func encodeBody(header http.Header, accepted string, texts []Text) (pieces [][]byte) {
	size := 0
	for _, t := range texts {
		pieces, size = append(pieces, t.plain), size+len(t.plain)
	}
	if size < compressFrom || !gzipOffered.MatchString(accepted) {
		return pieces
	}
	header.Set("Content-Encoding", "gzip")
	pieces = [][]byte{{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff}}
	var sum uint32
	for _, t := range texts {
		if t.deflated == nil {
			t.deflated = deflate(t.plain)
		}
		pieces, sum = append(pieces, t.deflated), crc32.Update(sum, crc32.IEEETable, t.plain)
	}
	emptyLastBlock := []byte{1, 0, 0, 0xff, 0xff}
	return append(pieces, binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(emptyLastBlock, sum), uint32(size)))
}
