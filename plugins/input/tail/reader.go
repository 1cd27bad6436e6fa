package tail

import (
	"bytes"
	"errors"
	"strings"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
)

var (
	errUnfinished  = errors.New("the file was rotated or deleted before its last line had a newline")
	errNoFirstLine = errors.New("these lines follow no line that matches format_firstline")
)

// A reader turns the text of files into events.
type reader struct {
	*Config
	env         plugin.Env
	newline     follow.Newline
	maxLine     int
	multiline   plugin.MultilineParser // nil for a parser of single lines
	byFirstLine bool
}

func newReader(env plugin.Env, c *Config) *reader {
	r := &reader{Config: c, env: env, newline: c.FromEncoding.encode("\n"), maxLine: int(c.MaxLineSize)}
	r.multiline, _ = c.Parser.(plugin.MultilineParser)
	r.byFirstLine = r.multiline != nil && r.multiline.HasFirstLine()
	return r
}

// A fileReader is a reader for one path.
type fileReader struct {
	*reader
	path event.Value
	tag  string
}

func (r *reader) consumer(path string) follow.Consumer {
	return (&fileReader{r, event.String(path), expandTag(r.Tag, path)}).consume
}

func expandTag(tag, path string) string {
	prefix, rest, found := strings.Cut(tag, "*")
	if !found {
		return tag
	}
	suffix, _, _ := strings.Cut(rest, "*")
	dotted := strings.ReplaceAll(path, "/", ".")
	for strings.Contains(dotted, "..") {
		dotted = strings.ReplaceAll(dotted, "..", ".")
	}
	return prefix + strings.TrimPrefix(dotted, ".") + suffix
}

var decodeBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (r *fileReader) consume(b *event.Batch, pass func(), c follow.Chunk) {
	b.Tag = r.tag
	buf := decodeBuffers.Get().(*[]byte)
	defer decodeBuffers.Put(buf)
	text := r.FromEncoding.decode(buf, r.withoutLongLines(c.Data))
	for len(text) > 0 {
		first, length := len(b.Events), len(text)
		switch {
		case c.Unfinished:
			r.addUnparsed(b, text, errUnfinished)
		case r.multiline == nil:
			length = r.addLines(b, text)
		case r.byFirstLine:
			length = r.addByFirstLine(b, text)
		default:
			length = r.addByMatch(b, text)
		}
		r.complete(b, b.Events[first:])
		text = text[length:]
		if len(b.Events) >= plugin.EventsPerPass || len(text) == 0 {
			pass()
		}
	}
}

// withoutLongLines removes, in place, the lines over max_line_size.
func (r *fileReader) withoutLongLines(raw []byte) []byte {
	kept := 0
	for rest := raw; ; {
		length := len(rest)
		if length > r.maxLine {
			length = r.newline.LastEnd(rest[:r.maxLine])
		}
		switch {
		case len(rest) == 0:
			return raw[:kept]
		case length == 0:
			length = r.newline.End(rest)
			if length == 0 {
				length = len(rest)
			}
			r.env.Log().Warn("skipped a line that is longer than the limit", "path", r.path.String(), "bytes", length, "limit", r.maxLine)
			r.env.CountDropped(1)
		case kept+len(rest) < len(raw):
			kept += copy(raw[kept:], rest[:length])
		default:
			kept += length
		}
		rest = rest[length:]
	}
}

// addLines parses one pass's worth of lines, and returns their length.
func (r *fileReader) addLines(b *event.Batch, text []byte) int {
	done := 0
	for n := 0; n < plugin.EventsPerPass && done < len(text); n++ {
		line := firstLine(text[done:])
		r.add(b, line)
		done += len(line)
	}
	return done
}

func firstLine(text []byte) []byte {
	if i := bytes.IndexByte(text, '\n'); i >= 0 {
		return text[:i+1]
	}
	return text
}

func chomp(record []byte) []byte {
	n := len(record)
	if n > 0 && record[n-1] == '\n' {
		n--
		if n > 0 && record[n-1] == '\r' {
			n--
		}
	}
	return record[:n:n]
}

func (r *fileReader) add(b *event.Batch, record []byte) {
	record = chomp(record)
	if err := plugin.Parse(r.Parser, b, record); err != nil {
		r.addUnparsed(b, record, err)
	}
}

func (r *fileReader) addUnparsed(b *event.Batch, text []byte, err error) {
	if r.isEmitted(err) || len(bytes.TrimSpace(text)) > 0 {
		b.AddUnparsed(text, err)
	}
}

// isEmitted reports whether text that failed with err goes on as an ordinary event.
func (r *reader) isEmitted(err error) bool {
	return r.EmitUnmatchedLines && errors.Is(err, plugin.ErrNoMatch)
}

// complete applies emit_unmatched_lines and path_key to new events.
func (r *fileReader) complete(b *event.Batch, events []event.Event) {
	if r.PathKey == nil && !r.EmitUnmatchedLines {
		return
	}
	for i := range events {
		e := &events[i]
		if e.Err() != nil && r.isEmitted(e.Err()) {
			e.Fail(nil)
			e.Time = b.Now()
		}
		if r.PathKey != nil {
			if own, _ := e.Record().Get(*r.PathKey); !own.Truthy() {
				e.Set(*r.PathKey, r.path)
			}
		}
	}
}
