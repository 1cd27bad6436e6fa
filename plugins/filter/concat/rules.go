package concat

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
)

// A rule is one way of telling where messages end.
type rule struct {
	// take decides what becomes of an event. After an error, it has changed nothing.
	take     func(s *step) error
	needs    *event.Key  // events without this field pass
	identity *event.Key  // tells streams apart, besides stream_identity_key
	marker   *event.Key  // comes from a message's last piece, not its first
	removes  []event.Key // from a message
}

func (f *filter) takeLine(s *step) error {
	f.add(s, 0)
	if s.message.Pieces() >= *f.Lines {
		f.finish(s)
	}
	return nil
}

type patterns struct{ start, end, continuation *regex.Regexp }

// matches returns absent for a pattern that was not given.
func matches(re *regex.Regexp, line event.Value, absent bool) (bool, error) {
	switch {
	case re == nil:
		return absent, nil
	case line.IsNil():
		return false, nil
	case line.Kind() != event.KindString:
		return false, fmt.Errorf("the field to join is no text, but a value of type %s", line.Kind())
	}
	return re.Match(line.Bytes())
}

func (f *filter) takeByPattern(s *step, p *patterns) error {
	first, err := matches(p.start, s.piece, false)
	if err != nil {
		return err
	}
	last, err := matches(p.end, s.piece, false)
	if err != nil {
		return err
	}
	belongs := first || last || p.start == nil
	if s.message != nil && !first && !last {
		if belongs, err = matches(p.continuation, s.piece, true); err != nil {
			return err
		}
	}
	if s.message != nil && (first || !belongs) {
		f.finish(s)
	}
	if !belongs {
		f.out = append(f.out, *s.event)
		return nil
	}
	f.add(s, 0)
	if last {
		f.finish(s)
	}
	return nil
}

func isText(r event.Record, key event.Key, text string) bool {
	v, _ := r.Get(key)
	return v.Kind() == event.KindString && string(v.Bytes()) == text
}

// recordSize is what a record counts for towards buffer_limit_size.
func recordSize(e *event.Event) (size int) {
	for _, field := range e.Record() {
		size += len(field.Key.Bytes()) + len(field.Value.Text(e.Arena()))
	}
	return size
}

func (f *filter) takePartial(s *step) error {
	r, size := s.event.Record(), 0
	if f.Overflow != "ignore" {
		size = recordSize(s.event)
	}
	overflows := f.Overflow != "ignore" && s.message != nil && int64(s.message.Size+size) > int64(f.LimitSize)
	switch {
	case overflows && f.Overflow == "new":
		f.finish(s)
	case overflows && f.Overflow == "truncate":
		f.finish(s)
		f.env.CountDropped(1)
		return nil
	case overflows && f.Overflow == "drop":
		f.discard(s)
		f.env.CountDropped(1)
		return nil
	case int64(size) > int64(f.LimitSize) && f.Overflow != "new":
		return fmt.Errorf("the record has %d bytes, more than buffer_limit_size", size)
	}
	f.add(s, 0)
	s.message.Size += size
	if !isText(r, *f.PartialKey, *f.PartialValue) {
		f.finish(s)
	}
	return nil
}

func (f *filter) takeCRI(s *step) error {
	tags, _ := s.event.Record().Get(*f.CRITagKey)
	if tags.Kind() != event.KindString {
		return fmt.Errorf("the field %q holds no CRI log tag", f.CRITagKey)
	}
	f.add(s, 0)
	if tag, _, _ := bytes.Cut(tags.Bytes(), []byte(":")); string(tag) == "F" {
		f.finish(s)
	}
	return nil
}

func (f *filter) dockerRule() rule {
	key := func(name string) event.Key {
		switch f.MetadataFormat {
		case "docker-journald":
			name = "CONTAINER_" + strings.ToUpper(name)
		case "docker-journald-lowercase":
			name = "container_" + name
		}
		return event.NewKey(name)
	}
	partial, id, ordinal, last := key("partial_message"), key("partial_id"), key("partial_ordinal"), key("partial_last")
	r := rule{needs: &id, identity: &id, take: func(s *step) error {
		record := s.event.Record()
		place, _ := record.Get(ordinal)
		f.add(s, place.ToInt(s.event.Arena()).Int())
		if isText(record, last, "true") {
			f.finish(s)
		}
		return nil
	}}
	if f.MetadataFormat == "docker-fluentd" { // journald leaves this mark off the last fragment
		r.needs = &partial
	}
	if !f.KeepMetadata {
		r.removes = []event.Key{partial, id, ordinal, last}
	}
	return r
}
