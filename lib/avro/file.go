package avro

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"

	"github.com/runnel-log/runnel/lib/decompress"
)

// Limits on a container file that is read.
const (
	maxFileHeader = 1 << 20
	// MaxBlock is the most bytes in a block, packed or unpacked.
	MaxBlock = 64 << 20
)

var errBlockTooLarge = fmt.Errorf("%w: a block exceeds %d bytes", ErrTooLarge, MaxBlock)

// A File is a container file that is being read. An offset in it is that of the marker before a block.
type File struct {
	// Meta holds the entries of the header.
	Meta map[string]string

	from        io.ReaderAt
	size, first int64
	marker      []byte
	packed      []byte
}

// OpenFile reads the header of a file with so many bytes.
func OpenFile(from io.ReaderAt, size int64) (*File, error) {
	head := make([]byte, min(size, maxFileHeader))
	if _, err := from.ReadAt(head, 0); err != nil {
		return nil, err
	}
	f, d := &File{Meta: map[string]string{}, from: from, size: size}, decoder{data: head}
	if string(d.fixed(int64(len(magic)))) != magic {
		return nil, errors.New("it is not an Avro container file")
	}
	for range d.items {
		name := d.bytes()
		f.Meta[string(name)] = string(d.bytes())
	}
	f.first = int64(len(head) - len(d.data))
	f.marker = bytes.Clone(d.fixed(markerSize))
	return f, d.err
}

// Schema returns the text of the values' schema.
func (f *File) Schema() string { return f.Meta[schemaKey] }

// Block appends to dst the values of the block at an offset, or of the first if that is 0.
// It returns their number and the next offset, which after the last block is the file's size.
func (f *File) Block(dst []byte, offset int64) (values []byte, count, next int64, err error) {
	var head [markerSize + 2*binary.MaxVarintLen64]byte
	offset = max(offset, f.first)
	n, err := f.from.ReadAt(head[:], offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return dst, 0, 0, err
	}
	d := decoder{data: head[:n]}
	if !bytes.Equal(d.fixed(markerSize), f.marker) {
		return dst, 0, 0, fmt.Errorf("%w: no block starts at byte %d", ErrMalformed, offset)
	}
	if len(d.data) == 0 {
		return dst, 0, f.size, nil
	}
	count, size := d.long(), d.long()
	start := offset + int64(n-len(d.data))
	switch {
	case d.err != nil || count < 0 || size < 0:
		return dst, 0, 0, cmp.Or(d.err, ErrMalformed)
	case size > MaxBlock:
		return dst, 0, 0, errBlockTooLarge
	case start+size+markerSize > f.size:
		return dst, 0, 0, ErrTruncated
	}
	f.packed = append(f.packed[:0], make([]byte, size)...)
	if _, err := f.from.ReadAt(f.packed, start); err != nil {
		return dst, 0, 0, err
	}
	next = start + size
	if next+markerSize == f.size {
		next = f.size
	}
	values, err = unpack(dst, Codec(cmp.Or(f.Meta[codecKey], string(Uncompressed))), f.packed)
	return values, count, next, err
}

func unpack(dst []byte, codec Codec, packed []byte) ([]byte, error) {
	var stream io.Reader
	switch codec {
	case Uncompressed:
		return append(dst, packed...), nil
	case Snappy:
		return appendUnsnapped(dst, packed)
	case Zstandard:
		return decompress.Append(dst, decompress.Zstd, packed, MaxBlock)
	case Deflate:
		stream = flate.NewReader(bytes.NewReader(packed))
	case Bzip2:
		stream = bzip2.NewReader(bytes.NewReader(packed))
	default:
		return dst, fmt.Errorf("the codec %.40q is not supported", codec)
	}
	out := bytes.NewBuffer(dst)
	n, err := out.ReadFrom(io.LimitReader(stream, MaxBlock+1))
	if n > MaxBlock {
		err = errBlockTooLarge
	}
	return out.Bytes(), err
}

func appendUnsnapped(dst, packed []byte) ([]byte, error) {
	end := len(packed) - crc32.Size
	if end < 0 {
		return dst, ErrTruncated
	}
	if size, err := snappy.DecodedLen(packed[:end]); err != nil || size > MaxBlock {
		return dst, cmp.Or(err, errBlockTooLarge)
	}
	values, err := snappy.Decode(nil, packed[:end])
	if err == nil && crc32.ChecksumIEEE(values) != binary.BigEndian.Uint32(packed[end:]) {
		err = fmt.Errorf("%w: a block's checksum is wrong", ErrMalformed)
	}
	return append(dst, values...), err
}
