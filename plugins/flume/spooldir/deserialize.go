package spooldir

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
)

const blockSize = 256 << 10

// A deserializer turns one file into events.
type deserializer interface {
	// read fills blk from an offset, and returns the next one. After the last block that is the file's size.
	read(blk *block, offset int64) (next int64, err error)
	// split calls add with the body of each event in a block. It may run on any goroutine.
	split(b *event.Batch, blk *block, add func(body []byte))
	// headers returns a new record with those that all the events get.
	headers() event.Record
}

// A block is a piece of a file that holds whole events.
type block struct {
	data  []byte
	count int64 // of the values, with Avro
}

var blocks sync.Pool

func newBlock() *block {
	if blk, ok := blocks.Get().(*block); ok {
		return blk
	}
	return new(block)
}

func (blk *block) recycle() {
	if cap(blk.data) <= 4*blockSize {
		blocks.Put(blk)
	}
}

// fill reads so many bytes, which the file is known to have.
func (blk *block) fill(from io.ReaderAt, offset, size int64) error {
	blk.data = slices.Grow(blk.data[:0], int(size))[:size]
	if _, err := from.ReadAt(blk.data, offset); !errors.Is(err, io.EOF) {
		return err
	}
	return errChanged
}

// deserializerFor reads a file through once if some of it may be undecodable, so that it gives all its events or none.
func (s *source) deserializerFor(ctx context.Context, from io.ReaderAt, size, offset int64) (d deserializer, err error) {
	switch s.Format {
	case blobFormat:
		return &blobs{from, size, s.MaxBlob}, nil
	case avroFormat:
		d, err = newValues(from, size, s.SchemaType == "literal")
	default:
		d, err = newLines(&s.Config, from, size)
		if s.OnError != "fail" {
			return d, err
		}
	}
	blk := newBlock()
	defer blk.recycle()
	for err == nil && offset < size && ctx.Err() == nil {
		offset, err = d.read(blk, offset)
	}
	return d, err
}

// blobs makes an event of a whole file.
type blobs struct {
	from        io.ReaderAt
	size, limit int64
}

func (d *blobs) read(blk *block, offset int64) (int64, error) {
	size := min(d.size-offset, d.limit)
	return offset + size, blk.fill(d.from, offset, size)
}

func (*blobs) split(_ *event.Batch, blk *block, add func([]byte)) { add(blk.data) }

func (*blobs) headers() event.Record { return nil }

// values makes an event of each value in an Avro container file.
type values struct {
	file    *avro.File
	schema  *avro.Schema
	literal bool
}

func newValues(from io.ReaderAt, size int64, literal bool) (*values, error) {
	file, err := avro.OpenFile(from, size)
	if err != nil {
		return nil, err
	}
	schema, err := avro.ParseSchema(file.Schema())
	return &values{file, schema, literal}, err
}

func (d *values) read(blk *block, offset int64) (next int64, err error) {
	if blk.data, blk.count, next, err = d.file.Block(blk.data[:0], offset); err != nil {
		return 0, err
	}
	return next, d.schema.Split(blk.data, blk.count, func([]byte) {})
}

func (d *values) split(_ *event.Batch, blk *block, add func([]byte)) {
	_ = d.schema.Split(blk.data, blk.count, add) // read has checked it
}

func (d *values) headers() event.Record {
	if d.literal {
		return event.Record{{Key: event.NewKey("flume.avro.schema.literal"), Value: event.String(d.file.Schema())}}
	}
	return event.Record{{Key: event.NewKey("flume.avro.schema.hash"), Value: event.String(hex.EncodeToString(d.schema.Fingerprint()))}}
}
