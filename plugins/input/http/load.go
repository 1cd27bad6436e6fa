package http

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

const blanks = " \t\r\n"

var errNotObject = errors.New("a record must be an object")

// A load turns the content of one request into events.
//
// What is not a record fails alone and becomes a dead letter, unless the request holds nothing else. Broken
// syntax or a bad time refuses the request, as in Fluentd; once events have left, those too fail alone.
type load struct {
	in      *input
	tag     string
	content []byte
	form    form
	extra   event.Record

	batch    *event.Batch
	pass     func()
	time     event.Time // from the time parameter
	accepted bool       // some record is good
	passed   bool
	flaw     error // the first
	refusal  error
}

func (l *load) produce(b *event.Batch, pass func()) {
	b.Tag, l.batch, l.pass = l.tag, b, pass
	l.refusal = l.readTime()
	switch {
	case l.refusal != nil:
	case l.in.times == nil:
		l.parse(l.content)
	case l.form.msgpack != nil:
		l.readMessagePack(l.form.msgpack)
	case l.form.json != nil:
		l.readJSON(withoutBOM(l.form.json))
	default:
		l.eachLine(l.form.ndjson, l.readJSONLine)
	}
	if !l.accepted && l.refusal == nil {
		l.refusal = l.flaw
	}
	if l.refusal != nil {
		b.Events = b.Events[:0]
	}
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

func (l *load) readTime() (err error) {
	l.time = event.NoTime
	if l.form.time == nil {
		return nil
	}
	seconds := event.Float(event.Bytes(l.form.time).ToFloat())
	if _, ok := event.TimeOfNumber(seconds); !ok {
		return fmt.Errorf("the time parameter, %.100q, is beyond any calendar", l.form.time)
	}
	if seconds.Float() != 0 { // zero, or no number, means now
		l.time, err = l.in.seconds.Parse(l.batch.Arena, seconds)
	}
	return err
}

func (l *load) eachLine(text []byte, read func(line []byte)) {
	for line := range bytes.Lines(withoutBOM(text)) {
		line = bytes.Trim(line, blanks)
		if len(line) > 0 {
			read(line)
		}
		if !l.proceed() {
			return
		}
	}
}

// parse gives the whole content to the <parse> section's parser. One that reads
// a stream of values gets an array in pieces, and the lines if the whole does not parse.
func (l *load) parse(content []byte) {
	_, readsValues := l.in.config.Parser.(plugin.SplitParser)
	if readsValues && bytes.HasPrefix(bytes.TrimLeft(content, blanks), []byte("[")) {
		l.readJSON(content)
		return
	}
	err := l.tryParse(content)
	if err == nil {
		return
	}
	if readsValues {
		l.eachLine(content, func(line []byte) {
			if err := l.tryParse(line); err != nil {
				l.fail(line, err)
			}
		})
	}
	if !l.accepted {
		l.refusal = err
	}
}

func (l *load) tryParse(text []byte) error {
	first := len(l.batch.Events)
	err := plugin.Parse(l.in.config.Parser, l.batch, text)
	for i := range l.batch.Events[first:] {
		if e := &l.batch.Events[first+i]; e.Err() == nil {
			l.accept(e)
		} else {
			l.flaw = cmp.Or(l.flaw, e.Err())
		}
	}
	return err
}

func (l *load) readJSONLine(line []byte) {
	r, v, err := event.ParseJSONRecord(l.batch.Arena, line)
	switch {
	case err != nil:
		l.fail(line, err)
	case v.Kind() == event.KindMap:
		l.add(l.batch.Add(event.NoTime, r))
	default:
		l.readJSON(line)
	}
}

// readJSON reads a series of values. The elements of an array are decoded one at a time.
func (l *load) readJSON(text []byte) {
	text = bytes.TrimLeft(text, blanks)
	if len(text) == 0 {
		l.fail(text, errors.New("the JSON is empty"))
	}
	for len(text) > 0 && l.proceed() {
		if text[0] == '[' {
			text = l.readJSONArray(text[1:])
		} else {
			text = l.readJSONValue(text)
		}
		text = bytes.TrimLeft(text, blanks)
	}
}

func (l *load) readJSONArray(text []byte) (rest []byte) {
	if rest, empty := bytes.CutPrefix(bytes.TrimLeft(text, blanks), []byte("]")); empty {
		return rest
	}
	for l.proceed() {
		text = l.readJSONValue(text)
		if text == nil {
			break
		}
		text = bytes.TrimLeft(text, blanks)
		switch {
		case bytes.HasPrefix(text, []byte("]")):
			return text[1:]
		case !bytes.HasPrefix(text, []byte(",")):
			l.reject(text, errors.New("invalid JSON: expected a comma or ] after a record"))
			return nil
		}
		text = text[1:]
	}
	return nil
}

// readJSONValue returns the text after the value, or nil if there can be no telling where that starts.
func (l *load) readJSONValue(text []byte) (rest []byte) {
	a := l.batch.Arena
	v, size, err := event.ReadJSON(a, text)
	switch {
	case err != nil:
		l.reject(text, err)
		return nil
	case v.Kind() != event.KindMap:
		l.fail(text[:size], errNotObject)
	case l.in.times == nil:
		if err := l.tryParse(text[:size]); err != nil {
			l.reject(text[:size], err)
		}
	default:
		l.add(l.batch.Add(event.NoTime, v.Map(a).Clone(a)))
	}
	return text[size:]
}

// readMessagePack reads a series of maps, or of arrays of maps.
func (l *load) readMessagePack(data []byte) {
	var elements uint32 // left in the array that is being read
	for (len(data) > 0 || elements > 0) && l.proceed() {
		if elements > 0 {
			elements--
		} else if msgp.NextType(data) == msgp.ArrayType {
			if n, rest, err := msgp.ReadArrayHeaderBytes(data); err == nil {
				elements, data = n, rest
				continue
			}
		}
		size, err := event.MessagePackSize(data)
		switch {
		case err != nil:
			l.reject(data, fmt.Errorf("invalid MessagePack: %w", err))
			return
		case msgp.NextType(data) != msgp.MapType:
			l.fail(data[:size], errNotObject)
		default:
			l.add(l.batch.AddPacked(event.NoTime, data[:size]))
		}
		data = data[size:]
	}
}

// add finishes an event that the input decoded itself.
func (l *load) add(e *event.Event) {
	if l.form.time == nil {
		if err := l.in.times.apply(e); err != nil {
			e.Fail(err)
			l.refuse(err)
			return
		}
	}
	l.accept(e)
}

func (l *load) accept(e *event.Event) {
	l.accepted = true
	if l.form.time != nil {
		e.Time = l.time
	}
	if e.Time == event.NoTime {
		e.Time = l.batch.Now()
	}
	if len(l.extra) > 0 {
		r := append(e.Arena().Record(len(e.Record())+len(l.extra)), e.Record()...)
		e.SetRecord(r.Merge(l.extra))
	}
}

func (l *load) fail(text []byte, err error) {
	l.batch.AddUnparsed(text, err)
	l.flaw = cmp.Or(l.flaw, err)
}

func (l *load) reject(text []byte, err error) {
	l.fail(text, err)
	l.refuse(err)
}

func (l *load) refuse(err error) {
	if !l.passed {
		l.refusal = cmp.Or(l.refusal, err)
	}
}

// proceed passes the events on when there are enough, and reports whether to read further.
func (l *load) proceed() bool {
	switch {
	case l.refusal != nil, len(l.batch.Events) < plugin.EventsPerPass:
	case l.accepted:
		l.pass()
		l.passed = true
	default:
		l.refusal = l.flaw
	}
	return l.refusal == nil
}
