package syslog

import (
	"bytes"
	"errors"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/message"
)

var (
	// The last facility stands for all that have no name.
	facilities = [...]string{
		"kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp", "ntp", "audit", "alert", "at",
		"local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7", "",
	}
	severities = [...]string{"emerg", "alert", "crit", "err", "warn", "notice", "info", "debug"}
)

var errNoPriority = errors.New("the message does not start with a priority, such as <13>")

// A priority is what the number that starts a message stands for.
type priority struct {
	tag                string
	facility, severity event.Value
}

type decoder struct {
	Config
	priorities   [len(facilities)][len(severities)]priority
	priorityKey  *event.Key // where the parser puts the priority, if it reads that itself
	unmatchedTag string
}

func newDecoder(c Config) *decoder {
	d := &decoder{Config: c, unmatchedTag: c.Tag + ".unmatched"}
	if p, ok := c.Parser.(interface{ ReadsPriority() bool }); ok && p.ReadsPriority() {
		d.priorityKey = new(event.NewKey("pri"))
	}
	for f, facility := range facilities {
		for s, severity := range severities {
			p := priority{tag: c.Tag + "." + facility + "." + severity, severity: event.String(severity)}
			if facility != "" {
				p.facility = event.String(facility)
			}
			d.priorities[f][s] = p
		}
	}
	return d
}

func (d *decoder) decode(b *event.Batch, text []byte, from *message.Sender) {
	first := len(b.Events)
	err := d.parse(b, text, from)
	if err == nil {
		return
	}
	b.Events = b.Events[:first]
	if !d.EmitUnmatchedLines {
		message.Unparsed(b, text, err)
		return
	}
	e := b.Add(b.Now(), append(b.Arena.Record(1), event.Field{Key: event.UnparsedKey, Value: event.Bytes(text)}))
	e.Tag = d.unmatchedTag
	d.Note(e, from)
}

func (d *decoder) parse(b *event.Batch, text []byte, from *message.Sender) (err error) {
	var number uint64
	if d.priorityKey == nil {
		if number, text, err = cutPriority(text); err != nil {
			return err
		}
	}
	first := len(b.Events)
	if err := plugin.Parse(d.Parser, b, text); err != nil {
		return err
	}
	for i := first; i < len(b.Events); i++ {
		e := &b.Events[i]
		if e.Err() != nil {
			continue
		}
		if d.priorityKey != nil {
			v, _ := e.Record().Get(*d.priorityKey)
			if v.Kind() != event.KindInt {
				return errNoPriority
			}
			number = uint64(v.Int())
			e.Delete(*d.priorityKey)
		}
		d.classify(e, number)
		d.Note(e, from)
	}
	return nil
}

func (d *decoder) classify(e *event.Event, number uint64) {
	p := &d.priorities[min(number/8, uint64(len(facilities)-1))][number%8]
	e.Tag = p.tag
	if d.SeverityKey != nil {
		e.Set(*d.SeverityKey, p.severity)
	}
	if d.FacilityKey != nil {
		e.Set(*d.FacilityKey, p.facility)
	}
}

func cutPriority(text []byte) (number uint64, rest []byte, err error) {
	const maxDigits = 18
	rest, opened := bytes.CutPrefix(text, []byte("<"))
	digits := 0
	for ; digits < min(len(rest), maxDigits) && rest[digits]-'0' < 10; digits++ {
		number = number*10 + uint64(rest[digits]-'0')
	}
	rest, closed := bytes.CutPrefix(rest[digits:], []byte(">"))
	if !opened || digits == 0 || !closed {
		return 0, nil, errNoPriority
	}
	return number, rest, nil
}
