package elasticsearch

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
)

// A moment is a time with the zone that it is shown in.
type moment struct {
	event.Time
	zone *time.Location
}

func (m moment) std() time.Time { return m.Std().In(m.zone) }

// A clock remembers the times that one goroutine read and wrote last.
type clock struct {
	written timefmt.LayoutCache
	stamp   []byte

	read     timefmt.ParseCache
	second   int64  // as the parser gave it
	zoneText []byte // what followed the fraction
	last     moment // what the two stand for; its zone is nil at first
}

// stamp gives r its @timestamp, and returns the time that it stands for.
func (enc *encoder) stamp(s *state, e *event.Event, r event.Record) (event.Record, moment) {
	c, when := enc.c, moment{e.Time, time.Local}
	if own, ok := r.Get(timestampKey); ok {
		if c.isStream() && !c.openSearch {
			return r, when
		}
		when = enc.readTime(s, e, own)
		if !c.isStream() {
			return r, when
		}
	} else if len(s.texts[timeField]) > 0 && (c.openSearch || !c.isStream()) {
		if own, ok := r.Get(s.timeKey); ok {
			when = enc.readTime(s, e, own)
			switch {
			case c.ExcludeTimestamp:
				return r, when
			case c.dynamic:
				return r.With(e.Arena(), timestampKey, own), when
			}
		}
	}
	s.clock.stamp = enc.times.layout.AppendCached(s.clock.stamp[:0], &s.clock.written, when.Time, when.zone)
	return r.With(e.Arena(), timestampKey, event.Bytes(s.clock.stamp)), when
}

// readTime returns the time in a field, or else the event's own.
func (enc *encoder) readTime(s *state, e *event.Event, field event.Value) moment {
	when, err := enc.times.read(&s.clock, field)
	if err == nil {
		return when
	}
	enc.log.Warn("cannot read a time, so the event's own is used", "tag", e.Tag, "error", err)
	if enc.c.keepRejected && !s.again {
		enc.notify(e, field, err)
	}
	return moment{e.Time, time.Local}
}

// A timeReader reads the times in records, and writes @timestamp.
type timeReader struct {
	layout *timefmt.Layout
	parser *timefmt.Parser
	format *timefmt.Layout // time_key_format, if there is one
	// utcIfBare says that a time without a zone is in UTC, which the parser cannot be told without a format.
	utcIfBare bool
}

func newTimeReader(c *config) *timeReader {
	fraction := ""
	if c.TimePrecision > 0 {
		fraction = ".%" + strconv.Itoa(c.TimePrecision) + "N"
	}
	t := &timeReader{layout: timefmt.NewLayout("%Y-%m-%dT%H:%M:%S" + fraction + "%:z"), utcIfBare: c.TimeKeyFormat == "" && !c.dynamic}
	t.parser = timefmt.NewParser(c.TimeKeyFormat, zoneOfFormat(c.TimeKeyFormat))
	if c.TimeKeyFormat != "" {
		t.format = timefmt.NewLayout(c.TimeKeyFormat)
	}
	return t
}

// zoneOfFormat returns the zone of times in a format that states none. Fluentd reads
// the simplest formats in the local zone, and all others with DateTime, in UTC.
func zoneOfFormat(format string) *time.Location {
	const simple, zoned = "BHMNSYbdehmnyz", ":zZsQ"
	zone := time.Local
	for _, directive := range strings.Split(format, "%")[1:] {
		switch {
		case strings.IndexAny(directive, zoned) == 0:
			return nil
		case strings.IndexAny(directive, simple) != 0:
			zone = time.UTC
		}
	}
	return zone
}

func (t *timeReader) read(c *clock, field event.Value) (moment, error) {
	if field.Kind() == event.KindString {
		return t.parse(c, field.Bytes())
	}
	at, ok := timeOfNumber(field)
	switch {
	case !ok:
		return moment{}, fmt.Errorf("this %v is not a time", field.Kind())
	case t.format == nil:
		return moment{at, time.Local}, nil
	}
	c.stamp = t.format.Append(c.stamp[:0], at.Std())
	return t.parse(c, c.stamp)
}

// timeOfNumber takes a float's fraction from its shortest decimal form, so that .1 is not .099999904.
func timeOfNumber(v event.Value) (event.Time, bool) {
	at, ok := event.TimeOfNumber(v)
	if !ok || v.Float() <= 0 {
		return at, ok
	}
	var space [32]byte
	_, fraction, _ := bytes.Cut(strconv.AppendFloat(space[:0], v.Float(), 'f', -1, 64), []byte("."))
	at.Nsec = 0
	for i := range 9 {
		at.Nsec *= 10
		if i < len(fraction) {
			at.Nsec += int32(fraction[i] - '0')
		}
	}
	return at, true
}

func (t *timeReader) parse(c *clock, text []byte) (moment, error) {
	at, err := t.parser.Parse(&c.read, text)
	if err != nil {
		return moment{}, err
	}
	zoneText := bytes.TrimLeft(text[bytes.LastIndexAny(text, ".,")+1:], "0123456789")
	if c.last.zone == nil || at.Sec != c.second || !bytes.Equal(zoneText, c.zoneText) {
		zoned, err := t.parser.ParseTime(text)
		if err != nil {
			return moment{}, err
		}
		if _, offset := zoned.Zone(); offset != 0 && t.utcIfBare && zoned.Location() == time.Local && t.lacksZone(text) {
			zoned = zoned.Add(time.Duration(offset) * time.Second).UTC()
		}
		c.second, c.zoneText, c.last = at.Sec, append(c.zoneText[:0], zoneText...), moment{event.TimeOf(zoned), zoned.Location()}
	}
	return moment{event.Time{Sec: c.last.Sec, Nsec: at.Nsec}, c.last.zone}, nil
}

// lacksZone tells a time without a zone from one that names the local offset: only the first takes another.
func (t *timeReader) lacksZone(text []byte) bool {
	if !bytes.ContainsAny(text, ":T") {
		return true
	}
	var space [64]byte
	marked, err := t.parser.ParseTime(append(append(space[:0], text...), " UTC"...))
	return err == nil && marked.Location() == time.UTC
}
