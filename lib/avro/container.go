package avro

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"

	"github.com/runnel-log/runnel/lib/compress"
)

const eventSchema = `{"type":"record","name":"Event","fields":[{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`

// A Codec is how the blocks of a container file are compressed.
type Codec string

// The codecs that can be written.
const (
	Uncompressed Codec = "null"
	Deflate      Codec = "deflate"
	Snappy       Codec = "snappy"
	Zstandard    Codec = "zstandard"
)

// A Container frames one file of events.
type Container struct {
	codec  Codec
	marker [16]byte
	packed []byte
}

// NewContainer starts a file.
func NewContainer(codec Codec) *Container {
	c := &Container{codec: codec}
	rand.Read(c.marker[:])
	return c
}

// AppendHeader appends what the file starts with.
func (c *Container) AppendHeader(dst []byte) []byte {
	dst = appendLong(append(dst, "Obj\x01"...), 2)
	dst = appendBytes(appendBytes(dst, "avro.schema"), eventSchema)
	dst = appendBytes(appendBytes(dst, "avro.codec"), string(c.codec))
	return append(append(dst, 0), c.marker[:]...)
}

// AppendBlock appends a block of so many events, each from [AppendEvent].
func (c *Container) AppendBlock(dst []byte, count int, events []byte) []byte {
	return append(appendBytes(appendLong(dst, count), c.pack(events)), c.marker[:]...)
}

func (c *Container) pack(events []byte) []byte {
	switch c.codec {
	case Deflate:
		c.packed = appendDeflated(c.packed[:0], events)
	case Snappy:
		c.packed = binary.BigEndian.AppendUint32(snappy.Encode(c.packed[:cap(c.packed)], events), crc32.ChecksumIEEE(events))
	case Zstandard:
		c.packed = compress.Append(c.packed[:0], compress.Zstd, events)
	default:
		return events
	}
	return c.packed
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // only a level can be refused
	return w
}}

func appendDeflated(dst, src []byte) []byte {
	w, out := deflaters.Get().(*flate.Writer), bytes.NewBuffer(dst)
	defer deflaters.Put(w)
	w.Reset(out)
	_, _ = w.Write(src) // writing to memory cannot fail
	w.Close()
	return out.Bytes()
}
