// Package cri parses the log files that containerd and CRI-O write.
package cri

import (
	"encoding/binary"
	"math/bits"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() {
	plugin.RegisterParser("cri", "Parses the container logs of containerd and CRI-O into stream, logtag, message and time. The concat filter joins partial lines.", New)
}

// Config is the parser's parameters.
type Config struct {
	Message         plugin.Parser `section:"parse" doc:"A parser for the message, which then gives the record and the time."`
	Merge           bool          `param:"merge_cri_fields" default:"true" doc:"Add stream and logtag to what the inner <parse> gives."`
	parsing.Options `defaults:"time_key=time;keep_time_key=true;time_format=%Y-%m-%dT%H:%M:%S.%L%z"`
}

type parser struct {
	Config
	stream, logtag, message event.Key
}

// New returns the parser.
func New(env plugin.Env, c Config) (plugin.Parser, error) {
	parsing.WarnUnused(env, "types", "null_value_pattern", "null_empty_string")
	return &parser{c, event.NewKey("stream"), event.NewKey("logtag"), event.NewKey("message")}, nil
}

func (p *parser) Parse(b *event.Batch, text []byte) error {
	stamp, rest, _ := cutBlank(text)
	stream, rest, _ := cutBlank(rest)
	logtag, message, whole := cutBlank(rest)
	if !whole {
		return plugin.ErrNoMatch
	}
	if p.Message != nil {
		return p.parseMessage(b, stream, logtag, message)
	}
	t, err := p.TimeParser.ParseText(b.Arena, stamp)
	if err != nil {
		return err
	}
	r := b.Arena.Record(4)[:3]
	r[0].Key, r[0].Value = p.stream, event.Bytes(stream)
	r[1].Key, r[1].Value = p.logtag, event.Bytes(logtag)
	r[2].Key, r[2].Value = p.message, event.Bytes(message)
	if p.KeepTimeKey && p.TimeKey != nil {
		r = r.Set(b.Arena, *p.TimeKey, event.Bytes(stamp))
	}
	b.Add(t, r)
	return nil
}

func (p *parser) parseMessage(b *event.Batch, stream, logtag, message []byte) error {
	before := len(b.Events)
	if err := p.Message.Parse(b, message); err != nil || !p.Merge {
		return err
	}
	for i := before; i < len(b.Events); i++ {
		if e := &b.Events[i]; e.Err() == nil {
			e.Set(p.stream, event.Bytes(stream))
			e.Set(p.logtag, event.Bytes(logtag))
		}
	}
	return nil
}

// cutBlank cuts text at its first white space.
func cutBlank(text []byte) (before, after []byte, found bool) {
	const ones = 0x0101010101010101
	i := 0
	for ; i+8 <= len(text); i += 8 { // eight bytes at a time, up to the first that is a space or less
		word := binary.LittleEndian.Uint64(text[i:])
		if low := (word - ones*(' '+1)) &^ word & (ones * 0x80); low != 0 {
			i += bits.TrailingZeros64(low) / 8
			break
		}
	}
	for ; i < len(text); i++ {
		if c := text[i]; c == ' ' || '\t' <= c && c <= '\r' {
			return text[:i], text[i+1:], true
		}
	}
	return text, nil, false
}
