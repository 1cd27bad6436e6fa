package feed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
)

const (
	readSize = 256 << 10
	// LargestRecord is the most bytes that one line or MessagePack value may have.
	LargestRecord = 16 << 20
)

var errTooLarge = fmt.Errorf("it is longer than %d bytes", LargestRecord)

// A reader turns a stream into blocks.
type reader struct {
	*Feed
	key   event.Key
	batch *event.Batch

	block    block
	number   int  // of the last record
	skipping bool // the rest of a line that is too long
}

func (r *reader) readAll(ctx context.Context, input io.Reader, blocks chan<- block) error {
	take := r.takeLines
	if r.Format == "msgpack" {
		take = r.takeValues
	}
	for text := []byte(nil); ; {
		text = slices.Grow(text, readSize)
		n, readErr := input.Read(text[len(text):cap(text)])
		text = text[:len(text)+n]
		r.block = block{entries: make([]byte, 0, 2*n)}
		r.batch.Reset()
		rest, err := take(text, errors.Is(readErr, io.EOF))
		if r.block.count > 0 {
			select {
			case blocks <- r.block:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err != nil || errors.Is(readErr, io.EOF) {
			return err
		} else if readErr != nil {
			return readErr
		}
		if len(rest) < len(text) {
			text = append(text[:0], rest...)
		}
	}
}

func (r *reader) takeLines(text []byte, last bool) (rest []byte, err error) {
	for len(text) > 0 {
		line, after, whole := bytes.Cut(text, []byte("\n"))
		if !whole && !last && !r.skipping && len(line) <= LargestRecord {
			break
		}
		if !r.skipping {
			r.number++
			if r.number == 1 {
				line = bytes.TrimPrefix(line, []byte("\uFEFF"))
			}
			if err := r.addLine(bytes.TrimSuffix(line, []byte("\r"))); err != nil {
				r.Skipped(fmt.Errorf("line %d is left out: %w", r.number, err))
			}
		}
		text, r.skipping = after, !whole
	}
	return text, nil
}

func (r *reader) addLine(line []byte) error {
	a := r.batch.Arena
	switch {
	case len(line) > LargestRecord:
		return errTooLarge
	case r.Format == "none":
		return r.add(event.Map(a.Record(1).Set(a, r.key, event.Bytes(line))))
	case len(bytes.TrimSpace(line)) == 0:
		return nil
	}
	value, err := event.ParseJSON(a, line)
	if err != nil {
		return fmt.Errorf("%w; for plain text, add --none", err)
	}
	return r.add(value)
}

func (r *reader) takeValues(data []byte, last bool) (rest []byte, err error) {
	a := r.batch.Arena
	for len(data) > 0 {
		value, size, err := event.ReadMessagePack(a, data)
		if size > LargestRecord {
			err = errTooLarge
		}
		if errors.Is(err, event.ErrTruncated) && !last {
			break
		}
		r.number++
		if err != nil {
			return nil, fmt.Errorf("value %d and all after it are left out: %w", r.number, err)
		}
		// secondary_file writes pairs of a time and a record. As in fluent-cat, that time is not kept.
		if pair := value.Array(a); len(pair) == 2 && pair[1].Kind() == event.KindMap {
			value = pair[1]
		}
		if err := r.add(value); err != nil {
			r.Skipped(fmt.Errorf("value %d is left out: %w", r.number, err))
		}
		data = data[size:]
	}
	return data, nil
}

func (r *reader) add(record event.Value) error {
	if record.Kind() != event.KindMap {
		return fmt.Errorf("a record must be an object, but this is of the kind %s", record.Kind())
	}
	at, entries := r.batch.Now(), msgp.AppendArrayHeader(r.block.entries, 2)
	if !r.Time.IsZero() {
		at = event.TimeOf(r.Time)
	}
	if r.WholeSeconds {
		entries = msgp.AppendInt64(entries, at.Sec)
	} else {
		entries = at.AppendMessagePack(entries)
	}
	r.block = block{record.AppendMessagePack(entries, r.batch.Arena), r.block.count + 1}
	return nil
}
