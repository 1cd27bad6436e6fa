package tail

import (
	"bytes"
	"errors"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
)

// Without a first line to go by, the lines so far are parsed again after each new one.
// These limits on such a record keep that from taking for ever.
const (
	maxMatchedLines = 1000
	maxMatchedBytes = 1 << 20
)

func (r *reader) joiner() follow.Joiner {
	switch {
	case r.multiline == nil:
		return nil
	case r.byFirstLine:
		return &firstLineJoiner{reader: r}
	}
	return &matchJoiner{reader: r, trial: event.NewBatch()}
}

// A firstLineJoiner ends a record where the next begins.
type firstLineJoiner struct {
	*reader
	buf []byte
}

// Complete looks only at the last lines, and leaves the rest to the goroutine that parses them.
func (j *firstLineJoiner) Complete(lines []byte, seen int) int {
	for end := len(lines); end > seen; {
		start := j.newline.LastEnd(lines[:end-len(j.newline)])
		if end-start <= j.maxLine && j.multiline.IsFirstLine(j.FromEncoding.decode(&j.buf, lines[start:end])) {
			return start
		}
		end = start
	}
	if seen > 0 {
		return 0
	}
	return len(lines) // they belong to no record
}

// addByFirstLine parses one pass's worth of records, and returns their length.
func (r *fileReader) addByFirstLine(b *event.Batch, text []byte) int {
	done := r.untilFirstLine(text)
	if r.EmitUnmatchedLines && done > 0 {
		for line := range bytes.Lines(text[:done]) {
			r.add(b, line)
		}
	} else if done > 0 {
		r.addUnparsed(b, chomp(text[:done]), errNoFirstLine)
	}
	for n := 0; n < plugin.EventsPerPass && done < len(text); n++ {
		end := done + len(firstLine(text[done:]))
		end += r.untilFirstLine(text[end:])
		r.add(b, text[done:end])
		done = end
	}
	return done
}

// untilFirstLine returns the length of the lines before the first that starts a record.
func (r *reader) untilFirstLine(text []byte) int {
	length := 0
	for length < len(text) {
		line := firstLine(text[length:])
		if r.multiline.IsFirstLine(line) {
			break
		}
		length += len(line)
	}
	return length
}

// A matchJoiner ends a record as soon as its lines parse.
type matchJoiner struct {
	*reader
	trial *event.Batch
	buf   []byte
}

func (j *matchJoiner) Complete(lines []byte, seen int) int {
	var record []byte
	complete, count := 0, 0
	for at := 0; at < len(lines); {
		line := lines[at : at+j.newline.End(lines[at:])]
		at += len(line)
		if len(line) > j.maxLine {
			continue
		}
		record = append(record, j.FromEncoding.decode(&j.buf, line)...)
		count++
		if at > seen && j.endsRecord(j.trial, record, count) {
			record, complete, count = record[:0], at, 0
		}
		j.trial.Reset()
	}
	return complete
}

// endsRecord reports whether record, of so many lines, takes no more. It adds no event to b.
func (r *reader) endsRecord(b *event.Batch, record []byte, lines int) bool {
	before := len(b.Events)
	err := plugin.Parse(r.Parser, b, record)
	b.Events = b.Events[:before]
	return !errors.Is(err, plugin.ErrNoMatch) || lines >= maxMatchedLines || len(record) >= maxMatchedBytes
}

// addByMatch parses one record, which it finds as the matchJoiner did, and returns its length.
func (r *fileReader) addByMatch(b *event.Batch, text []byte) int {
	length := 0
	for lines := 1; length < len(text); lines++ {
		length += len(firstLine(text[length:]))
		if r.endsRecord(b, text[:length], lines) {
			break
		}
	}
	r.add(b, text[:length])
	return length
}
