package syslog

import (
	"bytes"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

// split3164 is the string engine's reading of RFC 3164.
func (p *parser) split3164(b *event.Batch, text []byte) error {
	priority, text, err := p.cutAnyPriority(b.Arena, text)
	if err != nil {
		return err
	}
	stamp, text, err := p.cutStamp3164(b.Arena, text)
	if err != nil {
		return err
	}
	host, text, ok := cutWord(text)
	if !ok {
		return plugin.ErrNoMatch
	}
	r := p.withPriority(with(b.Arena.Record(mostFields), keyHost, host), priority)
	if tag, rest, ok := cutWord(text); ok {
		if tag, colon := bytes.CutSuffix(tag, []byte(":")); colon || p.ColonlessIdent {
			r, text = withTag(r, tag), rest
		}
	}
	t, err := p.stamp3164.ParseText(b.Arena, stamp)
	if err != nil {
		return err
	}
	p.addWithTime(b, t, with(r, keyMessage, parsing.Chomp(text)), stamp)
	return nil
}

func (p *parser) cutStamp3164(a *event.Arena, text []byte) (stamp, rest []byte, err error) {
	const classic = len("Mmm dd hh:mm:ss")
	var ok bool
	switch {
	case !p.stamp3164.classic:
		stamp, rest, ok = p.stamp3164.cut(a, text)
	case len(text) <= classic || text[classic] != ' ' && text[classic] != '.':
		return nil, nil, plugin.ErrNoMatch
	default:
		stamp, rest, ok = cutWord(text[classic:])
		stamp = text[:classic+len(stamp)]
	}
	if !ok {
		return nil, nil, errCutShort
	}
	return stamp, rest, nil
}

// withTag appends the parts of ident or ident[pid].
func withTag(r event.Record, tag []byte) event.Record {
	ident, pid, _ := bytes.Cut(tag, []byte("["))
	if pid, ok := bytes.CutSuffix(pid, []byte("]")); ok {
		return with(with(r, keyIdent, ident), keyPID, pid)
	}
	return with(r, keyIdent, tag)
}

// split5424 is the string engine's reading of RFC 5424.
func (p *parser) split5424(b *event.Batch, text []byte) error {
	priority, text, err := p.cutAnyPriority(b.Arena, text)
	if err != nil {
		return err
	}
	if p.WithPriority {
		_, text, _ = cutWord(text) // the version
	}
	stamp, text, ok := p.stamp5424.cut(b.Arena, text)
	if !ok {
		return errCutShort
	}
	r := b.Arena.Record(mostFields)
	for i := range header5424 {
		var word []byte
		if word, text, ok = cutWord(text); !ok {
			return plugin.ErrNoMatch
		}
		r = with(r, header5424[i].key, word)
	}
	end := len(text)
	if bytes.HasPrefix(text, []byte("-")) {
		end = 1
	} else if i := bytes.Index(text, []byte("] ")); i >= 0 {
		end = i + 1
	}
	r = with(p.withPriority(r, priority), keyExtra, withoutBackslashes(b.Arena, text[:end]))
	if end < len(text) {
		r = with(r, keyMessage, parsing.Chomp(text[end+1:]))
	}
	t, err := p.time5424(b.Arena, stamp)
	if err != nil {
		return err
	}
	p.addWithTime(b, t, r, stamp)
	return nil
}

func withoutBackslashes(a *event.Arena, text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	plain := a.Alloc(len(text))[:0]
	for _, c := range text {
		if c != '\\' {
			plain = append(plain, c)
		}
	}
	return plain
}

// cutAnyPriority takes whatever stands in the angle brackets as a number, if a priority is expected.
func (p *parser) cutAnyPriority(a *event.Arena, text []byte) (priority event.Value, rest []byte, err error) {
	if !p.WithPriority {
		return event.Value{}, text, nil
	}
	end := bytes.IndexByte(text, '>')
	switch {
	case len(text) == 0 || text[0] != '<' || end == 1:
		return event.Value{}, nil, plugin.ErrNoMatch
	case end < 0:
		return event.Value{}, nil, errCutShort
	}
	return event.Bytes(text[1:end]).ToInt(a), text[end+1:], nil
}

func (p *parser) withPriority(r event.Record, priority event.Value) event.Record {
	if !p.WithPriority {
		return r
	}
	return withValue(r, keyPriority, priority)
}

func (p *parser) addWithTime(b *event.Batch, t event.Time, r event.Record, stamp []byte) {
	if p.KeepTimeKey {
		r = with(r, keyTime, stamp)
	}
	b.Add(t, r)
}
