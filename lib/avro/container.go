package avro

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"

	"github.com/runnel-log/runnel/lib/compress"
)

const eventSchema = `{"type":"record","name":"Event","fields":[{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`

const (
	magic      = "Obj\x01"
	schemaKey  = "avro.schema"
	codecKey   = "avro.codec"
	markerSize = 16
)

// A Codec is how the blocks of a container file are compressed.
type Codec string

// The codecs.
const (
	Uncompressed Codec = "null"
	Deflate      Codec = "deflate"
	Snappy       Codec = "snappy"
	Bzip2        Codec = "bzip2"
	Zstandard    Codec = "zstandard"
)

// A Container frames one file of events.
type Container struct {
	codec  Codec
	marker [markerSize]byte
	packed []byte
}

// NewContainer starts a file.
func NewContainer(codec Codec) *Container {
	c := &Container{codec: codec}
	rand.Read(c.marker[:])
	return c
}

// AppendHeader appends what the file starts with.
func (c *Container) AppendHeader(dst []byte) []byte { return c.AppendHeaderFor(dst, eventSchema) }

// AppendHeaderFor is AppendHeader for a file of other values than events. Each name in meta is followed by its value.
func (c *Container) AppendHeaderFor(dst []byte, schema string, meta ...string) []byte {
	meta = append([]string{schemaKey, schema, codecKey, string(c.codec)}, meta...)
	dst = appendLong(append(dst, magic...), len(meta)/2)
	for _, text := range meta {
		dst = appendBytes(dst, text)
	}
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
	case Bzip2:
		c.packed = appendBzip2(c.packed[:0], events)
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

func appendBzip2(dst, src []byte) []byte {
	out := bytes.NewBuffer(dst)
	w, _ := bzip2.NewWriter(out, nil) // only a level can be refused
	_, _ = w.Write(src)
	w.Close()
	return out.Bytes()
}
