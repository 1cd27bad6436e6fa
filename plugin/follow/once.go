package follow

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// ReadOnce emits the records that content holds as a [Follower] would for a file at path, and returns once they have been routed.
// Of the options, it uses those that say what a record is. A last line needs no newline, unless reading fails after it.
func ReadOnce(ctx context.Context, o Options, out plugin.Emitter, path string, content io.Reader) error {
	o.fillDefaults()
	r := onceReader{Options: o, path: path, stream: out.Stream(), consume: o.NewConsumer(path)}
	err := r.readAll(ctx, content)
	r.stream.Wait()
	if failure := r.failure.Load(); failure != nil {
		return errors.Join(err, *failure)
	}
	return err
}

type onceReader struct {
	Options
	path    string
	stream  plugin.Stream
	consume Consumer
	failure atomic.Pointer[error]

	pooled   *block // that text lies in, unless it has outgrown one
	text     []byte // an open record, and then the start of a line
	open     int    // the length of that record
	offset   int64  // of text
	skipping bool   // the rest of a line that is too long
}

func (r *onceReader) readAll(ctx context.Context, content io.Reader) error {
	r.moveTo(nil)
	for first := true; ctx.Err() == nil; first = false {
		n, err := fill(content, r.text[len(r.text):cap(r.text)-len(r.Newline)])
		r.text = r.text[:len(r.text)+n]
		if first && bytes.HasPrefix(r.text, r.BOM) {
			r.text, r.offset = r.text[len(r.BOM):], int64(len(r.BOM))
		}
		if r.skipping {
			r.skipLine()
		}
		if errors.Is(err, io.EOF) && r.Newline.LastEnd(r.text) < len(r.text) && !r.skipping {
			r.text = append(r.text, r.Newline...)
		}
		r.sendRecords(err != nil)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(r.text)-r.open > r.MaxLine:
			r.Log.Warn("skipped a line that is longer than the limit", "path", r.path, "limit", r.MaxLine)
			r.CountDropped(1)
			r.skipLine()
		}
	}
	return context.Cause(ctx)
}

// fill is [io.ReadFull], but tells the end of the content from content that is cut short.
func fill(from io.Reader, room []byte) (n int, err error) {
	for n < len(room) && err == nil {
		var more int
		more, err = from.Read(room[n:])
		n += more
	}
	return n, err
}

// skipLine removes the line after the open record, or as much of it as has been read.
func (r *onceReader) skipLine() {
	line := r.text[r.open:]
	length := r.Newline.End(line)
	r.skipping = length == 0
	if r.skipping {
		length = len(line) - len(line)%len(r.Newline)
	}
	r.text = append(r.text[:r.open], line[length:]...)
	r.offset += int64(length)
}

// sendRecords emits the complete records, and moves the rest to a place with room behind it.
func (r *onceReader) sendRecords(last bool) {
	lines := r.open + r.Newline.LastEnd(r.text[r.open:])
	complete := lines
	if r.Joiner != nil && !last {
		complete = r.Joiner.Complete(r.text[:lines], r.open)
	}
	if lines-complete > r.tuning.maxRecord {
		r.Log.Warn("a record of several lines was cut at the size limit", "path", r.path, "limit", r.tuning.maxRecord)
		complete = lines
	}
	chunk, pooled := Chunk{Data: r.text[:complete], Offset: r.offset}, r.pooled
	r.open = lines - complete
	r.offset += int64(complete)
	r.moveTo(r.text[complete:])
	r.stream.Go(plugin.Ack{Source: plugin.Rereadable, Done: r.note}, func(b *event.Batch, pass func()) {
		r.consume(b, pass, chunk)
		pass()
		if pooled != nil {
			blocks.Put(pooled)
		}
	})
}

func (r *onceReader) moveTo(rest []byte) {
	if len(rest) > blockSize/2 {
		r.pooled, r.text = nil, append(make([]byte, 0, 2*len(rest)), rest...)
		return
	}
	r.pooled = blocks.Get().(*block)
	r.text = r.pooled[:copy(r.pooled[:], rest):min(len(rest)+r.tuning.block, len(r.pooled))]
}

func (r *onceReader) note(err error) {
	if err != nil {
		r.failure.CompareAndSwap(nil, new(err))
	}
}
