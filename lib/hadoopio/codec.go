// Package hadoopio writes Hadoop's compressed streams and SequenceFiles.
package hadoopio

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"

	"github.com/runnel-log/runnel/lib/compress"
)

const codecPackage = "org.apache.hadoop.io.compress."

// A Codec is one of Hadoop's. The zero Codec is none.
type Codec struct {
	Name      string // of its class, without "Codec"
	Extension string
	// Append appends src as a whole compressed stream. Such streams may follow one another in a file.
	Append func(dst, src []byte) []byte
}

var codecs = []Codec{
	{"Gzip", ".gz", func(dst, src []byte) []byte { return compress.Append(dst, compress.Gzip, src) }},
	{"ZStandard", ".zst", func(dst, src []byte) []byte { return compress.Append(dst, compress.Zstd, src) }},
	{"BZip2", ".bz2", appendBzip2},
	{"Default", ".deflate", appendZlib},
	{"Deflate", ".deflate", appendZlib},
	{"Snappy", ".snappy", AppendSnappy},
	{"Lz4", ".lz4", appendLZ4},
}

// UnmarshalText finds a codec by its short name or its class, in any case.
func (c *Codec) UnmarshalText(text []byte) error {
	name := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(string(text)), codecPackage), "codec")
	i := slices.IndexFunc(codecs, func(c Codec) bool { return strings.EqualFold(c.Name, name) })
	switch {
	case i >= 0:
		*c = codecs[i]
	case name != "none":
		return fmt.Errorf("%q is none of gzip, bzip2, default, deflate, snappy, lz4 and zstandard", text)
	}
	return nil
}

// through appends src by way of a compressor, which cannot fail when it writes to memory.
func through(dst, src []byte, start func(io.Writer) io.WriteCloser) []byte {
	out := bytes.NewBuffer(dst)
	w := start(out)
	_, _ = w.Write(src)
	_ = w.Close()
	return out.Bytes()
}

var (
	zlibWriters  = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}
	bzip2Writers = sync.Pool{New: func() any {
		w, _ := bzip2.NewWriter(nil, nil) // the default options are valid
		return w
	}}
)

func appendZlib(dst, src []byte) []byte {
	w := zlibWriters.Get().(*zlib.Writer)
	defer zlibWriters.Put(w)
	return through(dst, src, func(out io.Writer) io.WriteCloser { w.Reset(out); return w })
}

func appendBzip2(dst, src []byte) []byte {
	w := bzip2Writers.Get().(*bzip2.Writer)
	defer bzip2Writers.Put(w)
	return through(dst, src, func(out io.Writer) io.WriteCloser { _ = w.Reset(out); return w })
}

// AppendSnappy appends src in the blocks of Hadoop's SnappyCodec.
func AppendSnappy(dst, src []byte) []byte {
	return appendBlocks(dst, src, s2.MaxEncodedLen, func(room, block []byte) int { return len(s2.EncodeSnappy(room, block)) })
}

func appendLZ4(dst, src []byte) []byte {
	return appendBlocks(dst, src, lz4.CompressBlockBound, func(room, block []byte) int {
		n, _ := lz4.CompressBlock(block, room, nil) // it fails only for want of room
		return n
	})
}

// appendBlocks frames blocks with their sizes before and after compression.
func appendBlocks(dst, src []byte, bound func(int) int, pack func(room, block []byte) int) []byte {
	const blockSize = 128 << 10 // a reader's buffer holds twice that
	for block := range slices.Chunk(src, blockSize) {
		at, room := len(dst)+8, bound(len(block))
		dst = slices.Grow(dst, 8+room)
		n := pack(dst[at:at+room], block)
		dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(len(block))), uint32(n))[:at+n]
	}
	return dst
}
