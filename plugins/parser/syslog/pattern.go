package syslog

import (
	"bytes"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

// match3164 reads: <pri>time host ident[pid]: message.
func (p *parser) match3164(b *event.Batch, text []byte) error {
	r := b.Arena.Record(mostFields)
	if p.WithPriority {
		priority, rest, ok := cutPriority(text)
		if !ok {
			return plugin.ErrNoMatch
		}
		r, text = withValue(r, keyPriority, event.Int(priority)), rest
	}
	stamp, text, ok := p.stamp3164.cut(b.Arena, text)
	if !ok {
		return errCutShort
	}
	t, err := p.stamp3164.ParseText(b.Arena, stamp)
	if err != nil {
		return err
	}
	if p.KeepTimeKey {
		r = with(r, keyTime, stamp)
	}
	host, text, ok := cutWord(text)
	if !ok {
		return plugin.ErrNoMatch
	}
	at := 0
	for at < len(text) && text[at] != ' ' && text[at] != ':' && text[at] != '[' {
		at++
	}
	r = with(with(r, keyHost, host), keyIdent, text[:at])
	if at < len(text) && text[at] == '[' {
		if end := skipDigits(text, at+1); end > at+1 && end < len(text) && text[end] == ']' {
			r, at = with(r, keyPID, text[at+1:end]), end+1
		}
	}
	b.Add(t, with(r, keyMessage, message3164(text[at:])))
	return nil
}

// message3164 returns the rest of the line after the first colon, wherever that is, and any spaces.
func message3164(text []byte) []byte {
	colon := 0
	if len(text) == 0 || text[0] != ':' {
		colon = bytes.IndexByte(text, ':')
	}
	text = text[colon+1:]
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		text = text[:end]
	}
	return parsing.Chomp(text)
}

// match5424 reads: <pri>version time host ident pid msgid extradata message.
func (p *parser) match5424(b *event.Batch, text []byte) error {
	r := b.Arena.Record(mostFields)
	if p.WithPriority {
		priority, rest, ok := cutPriority(text)
		version := skipDigits(rest, 0)
		if !ok || version == 0 || version > 3 || version == len(rest) || !isSpace(rest[version]) {
			return plugin.ErrNoMatch
		}
		r, text = withValue(r, keyPriority, event.Int(priority)), rest[version+1:]
	}
	stamp, text, ok := p.stamp5424.cut(b.Arena, text)
	if !ok {
		return errCutShort
	}
	t, err := p.time5424(b.Arena, stamp)
	if err != nil {
		return err
	}
	if p.KeepTimeKey {
		r = with(r, keyTime, stamp)
	}
	r = search5424(r, text)
	if r == nil {
		return plugin.ErrNoMatch
	}
	b.Add(t, r)
	return nil
}

// header5424 is the words between the time and the structured data, and the longest that each may be.
var header5424 = [...]struct {
	key     event.Key
	longest int
}{{keyHost, 255}, {keyIdent, 48}, {keyPID, 128}, {keyMsgID, 32}}

// search5424 appends the fields that follow the time, or returns nil. Fluentd's pattern is
// not anchored, so a header that does not fit at once is looked for further on.
func search5424(r event.Record, text []byte) event.Record {
	mayClose := true // once no end of structured data is found, none will be
	header := r[len(r) : len(r)+len(header5424)]
	for len(text) > 0 {
		hostEnd := skipPrintable(text, 0)
		rest, end := text[readHeader(header, text, hostEnd):], 0
		switch {
		case len(rest) == 0:
		case rest[0] == '-' && endsExtraData(rest, 1):
			end = 1
		case rest[0] == '[' && mayClose:
			end = structuredDataEnd(rest)
			mayClose = end > 0
		}
		if end > 0 {
			r = with(r[:len(r)+len(header)], keyExtra, rest[:end])
			if end < len(rest) {
				r = with(r, keyMessage, parsing.Chomp(rest[end+1:]))
			}
			return r
		}
		text = text[min(hostEnd+1, len(text)):]
	}
	return nil
}

// readHeader fills fields with the header's words, of which the first ends at hostEnd.
// It returns where the next word starts, or the length of text if they do not fit.
func readHeader(fields []event.Field, text []byte, hostEnd int) int {
	start, end := max(hostEnd-header5424[0].longest, 0), hostEnd
	for i := range header5424 {
		word := &header5424[i]
		if i > 0 {
			end = skipPrintable(text, start)
		}
		if end == start || end-start > word.longest || end == len(text) || text[end] != ' ' {
			return len(text)
		}
		fields[i].Key, fields[i].Value = word.key, event.Bytes(text[start:end])
		start = end + 1
	}
	return start
}

// structuredDataEnd returns the position after the first unescaped ] that can end the data, or 0.
func structuredDataEnd(text []byte) int {
	for end := 1; ; {
		n := bytes.IndexByte(text[end:], ']')
		if n < 0 {
			return 0
		}
		end += n + 1
		if text[end-2] != '\\' && endsExtraData(text, end) {
			return end
		}
	}
}

// endsExtraData reports whether text ends at the position, or goes on with a space and a message.
func endsExtraData(text []byte, at int) bool {
	return at == len(text) || text[at] == ' ' && at+1 < len(text)
}
