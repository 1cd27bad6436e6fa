package kafka

import (
	"bytes"
	"errors"
	"strings"

	"github.com/runnel-log/runnel/event"
)

// Fluentd's Kafka plugins have an LTSV of their own, in which these characters are escaped.
const ltsvSpecial, ltsvEscaped = "\n\r\t\\", `nrt\`

// AppendLTSV appends r in that form. As there, a backslash is written as it is.
func AppendLTSV(dst []byte, a *event.Arena, r event.Record) []byte {
	for i := range r {
		if i > 0 {
			dst = append(dst, '\t')
		}
		dst = append(append(dst, r[i].Key.Bytes()...), ':')
		for _, c := range r[i].Value.Text(a) {
			if c == '\n' || c == '\r' || c == '\t' {
				dst = append(dst, '\\', ltsvEscaped[strings.IndexByte(ltsvSpecial, c)])
			} else {
				dst = append(dst, c)
			}
		}
	}
	return dst
}

// ParseLTSV reads one line in that form. An empty value is nil.
func ParseLTSV(a *event.Arena, text []byte) (event.Record, error) {
	line := bytes.TrimRight(text, "\r\n")
	if len(line) == 0 || bytes.IndexByte(line, '\n') >= 0 {
		return nil, errors.New("the message is not one line of LTSV")
	}
	r := a.Record(bytes.Count(line, []byte{'\t'}) + 1)
	for field := range bytes.SplitSeq(line, []byte{'\t'}) {
		if name, value, _ := bytes.Cut(field, []byte{':'}); len(value) > 0 {
			r = r.Add(a, event.KeyOf(name), event.Bytes(unescapeLTSV(a, value)))
		} else if len(field) > 0 {
			r = r.Add(a, event.KeyOf(name), event.Value{})
		}
	}
	return r.Dedupe(), nil
}

func unescapeLTSV(a *event.Arena, text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	plain := a.Scratch()
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) {
			if at := strings.IndexByte(ltsvEscaped, text[i+1]); at >= 0 {
				c, i = ltsvSpecial[at], i+1
			}
		}
		plain = append(plain, c)
	}
	return a.Keep(plain)
}
