package elasticsearch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

const (
	// Without @ERROR, notices are dead letters, and must not crowd out the rejected documents.
	maxNotices   = 1000
	noticePeriod = time.Hour

	// retagPatience ends the wait for a route that leads back into this output's full buffer.
	retagPatience = 10 * time.Second
)

// relay emits notices and retagged documents until ctx ends.
func (o *output) relay(ctx context.Context, stream plugin.Stream) {
	var sent int
	var since time.Time
	for {
		select {
		case r := <-o.retries:
			stream.Emit(plugin.Ack{Source: plugin.Waiting, Done: func(err error) { r.safe <- err }}, func(b *event.Batch, _ func()) {
				b.Tag = o.RetryTag
				for _, e := range r.documents.Events {
					b.Add(e.Time, e.Record())
				}
			})
		case n := <-o.notices:
			if time.Since(since) > noticePeriod {
				sent, since = 0, time.Now()
			}
			sent++
			if sent <= maxNotices {
				stream.Emit(plugin.Ack{}, func(b *event.Batch, _ func()) {
					b.Tag = o.TimeErrorTag
					b.Add(b.Now(), n.record).Fail(n.cause)
				})
			}
		case <-ctx.Done():
			return
		}
	}
}

// A notice tells @ERROR of a time that could not be read.
type notice struct {
	record event.Record
	cause  error
}

func (enc *encoder) notify(e *event.Event, field event.Value, cause error) {
	const maxExcerpt = 1 << 10
	if text := field.Text(e.Arena()); len(text) > maxExcerpt {
		field = event.Bytes(text[:maxExcerpt])
	}
	var format event.Value
	if enc.c.TimeKeyFormat != "" {
		format = event.String(enc.c.TimeKeyFormat)
	}
	record := event.Record{
		{Key: event.NewKey("tag"), Value: event.String(e.Tag)},
		{Key: event.NewKey("time"), Value: event.Timestamp(e.Time)},
		{Key: event.NewKey("format"), Value: format},
		{Key: event.NewKey("value"), Value: field.Clone(new(event.Arena))},
	}
	select {
	case enc.notices <- notice{record, fmt.Errorf("an event was sent with its own time: %w", cause)}:
	default: // a notice is not worth holding events up for
	}
}

// A retry is documents on their way to retry_tag.
type retry struct {
	documents *event.Batch
	safe      chan error
}

// retag routes the documents that may be tried again under retry_tag, and returns
// the failures that remain. Unless the documents are safe elsewhere, all do.
func (o *output) retag(ctx context.Context, c plugin.Chunk, failures plugin.Partial) (remaining plugin.Partial) {
	r := &retry{event.NewBatch(), make(chan error, 1)}
	position, pending := 0, failures
	for entry, err := range c.Entries() {
		if err != nil {
			return failures
		}
		if len(pending) > 0 && pending[0].Index == position {
			if !o.addDocument(r.documents, entry, pending[0].Err) {
				remaining = append(remaining, pending[0])
			}
			pending = pending[1:]
		}
		position++
	}
	ctx, cancel := context.WithTimeout(ctx, retagPatience)
	defer cancel()
	if len(remaining) == len(failures) || o.route(ctx, r) != nil {
		return failures
	}
	return remaining
}

func (o *output) route(ctx context.Context, r *retry) error {
	select {
	case o.retries <- r:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-r.safe:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// addDocument adds an entry's document to b, if its failure is one for retry_tag.
func (o *output) addDocument(b *event.Batch, entry plugin.Entry, failure error) bool {
	r, ok := errors.AsType[*refusal](failure)
	if !ok || plugin.IsPermanent(failure) || slices.Contains(o.NeverRetagged, r.kind) {
		return false
	}
	action, document, _ := bytes.Cut(entry.Bytes, []byte("\n"))
	record, _, _ := event.ParseJSONRecord(b.Arena, b.Arena.Copy(document))
	if bytes.HasPrefix(action, []byte(`{"update"`)) && !o.SuppressDocWrap {
		whole, ok := record.Get(upsertKey)
		if !ok {
			whole, _ = record.Get(docKey)
		}
		record = whole.Map(b.Arena).Clone(b.Arena)
	}
	if record != nil {
		b.Add(entry.Time, record)
	}
	return record != nil
}
