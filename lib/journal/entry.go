package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz/lzma"

	"github.com/runnel-log/runnel/lib/decompress"
)

// MaxEntry is the most bytes in the fields of an entry. A field that does not fit is left out.
const MaxEntry = 16 << 20

var errTooLarge = fmt.Errorf("a field would take the entry beyond %d bytes", MaxEntry)

// The flags of a data object.
const (
	compressedXZ   = 1
	compressedLZ4  = 2
	compressedZstd = 4
)

// An Entry is one record of the journal.
type Entry struct {
	Cursor
	// Text is the fields, end to end, each as NAME=value.
	Text []byte

	fields []span
}

type span struct{ start, equals, end int }

// Fields yields the names and values, as parts of text, which is e.Text or a copy of it. A name may repeat.
func (e *Entry) Fields(text []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for _, f := range e.fields {
			if !yield(text[f.start:f.equals], text[f.equals+1:f.end]) {
				return
			}
		}
	}
}

// Len returns the number of fields.
func (e *Entry) Len() int { return len(e.fields) }

// Has reports whether e has a field, given as NAME=value.
func (e *Entry) Has(field string) bool {
	for _, f := range e.fields {
		if string(e.Text[f.start:f.end]) == field {
			return true
		}
	}
	return false
}

func (e *Entry) reset(c Cursor) {
	const mostKept = 1 << 20
	if cap(e.Text) > mostKept {
		e.Text = nil
	}
	e.Cursor, e.Text, e.fields = c, e.Text[:0], e.fields[:0]
}

// add appends the content of a data object.
func (e *Entry) add(flags byte, stored []byte) error {
	start := len(e.Text)
	text, err := appendUnpacked(e.Text, flags, stored, MaxEntry-start)
	if err != nil {
		return err
	}
	equals := bytes.IndexByte(text[start:], '=')
	if equals < 1 {
		return errors.New("a field has no name")
	}
	e.Text = text
	e.fields = append(e.fields, span{start, start + equals, len(text)})
	return nil
}

func appendUnpacked(dst []byte, flags byte, stored []byte, limit int) ([]byte, error) {
	switch flags {
	case 0:
		if len(stored) > limit {
			return nil, errTooLarge
		}
		return append(dst, stored...), nil
	case compressedZstd:
		return decompress.Append(dst, decompress.Zstd, stored, int64(limit))
	case compressedLZ4:
		return appendLZ4(dst, stored, limit)
	case compressedXZ:
		return appendXZ(dst, stored, limit)
	}
	return nil, fmt.Errorf("a field has an unknown compression (flags %#x)", flags)
}

// appendLZ4 unpacks a block that follows its unpacked size.
func appendLZ4(dst, stored []byte, limit int) ([]byte, error) {
	const sizeSize = 8
	if len(stored) < sizeSize || le.Uint64(stored) > uint64(limit) {
		return nil, errTooLarge
	}
	start, size := len(dst), int(le.Uint64(stored))
	dst = slices.Grow(dst, size)[:start+size]
	n, err := lz4.UncompressBlock(stored[sizeSize:], dst[start:])
	return dst[:start+n], err
}

// appendXZ unpacks the one block, of LZMA2 alone and with no checksum, that systemd puts in a stream. A reader
// of the whole format would allocate any dictionary that a file asks for, and build tables at every start.
func appendXZ(dst, stored []byte, limit int) ([]byte, error) {
	const (
		atBlock     = 12
		blockHeader = "\x02\x00\x21\x01" // its size, no options, the filter, and one byte for the dictionary's size
		atData      = atBlock + 12
	)
	if len(stored) < atData || !bytes.HasPrefix(stored[atBlock:], []byte(blockHeader)) {
		return nil, errors.New("a field is not compressed as systemd uses xz")
	}
	dictionary, err := lzma.DecodeDictCap(stored[atBlock+len(blockHeader)])
	if err != nil {
		return nil, err
	}
	config := lzma.Reader2Config{DictCap: max(int(min(dictionary, int64(limit))), lzma.MinDictCap)}
	r, err := config.NewReader2(bytes.NewReader(stored[atData:]))
	if err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(dst)
	n, err := out.ReadFrom(io.LimitReader(r, int64(limit)+1))
	if n > int64(limit) {
		err = errTooLarge
	}
	return out.Bytes(), err
}
