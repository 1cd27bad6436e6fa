package reshape

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

// A plainExpander knows a fixed set of placeholders. Any other stands for nil.
type plainExpander struct {
	env        plugin.Env
	bareFields bool // ${name} is that field
	templates  []piece
	values     event.Local[[]event.Value]
}

// A piece is a part of a template, or all of one.
type piece func(e *event.Event) event.Value

func fixed(v event.Value) piece { return func(*event.Event) event.Value { return v } }

var placeholders = sync.OnceValue(func() *regex.Regexp { return regex.MustCompile(`\$\{[^}]+\}|__[A-Z_]+__`, 0) })

func (x *plainExpander) add(field, template string, typed bool) (*event.Value, error) {
	var pieces []piece
	rest, found := template, make([]int, 2)
	for {
		ok, err := placeholders().Find([]byte(rest), 0, found)
		if err != nil {
			return nil, err
		}
		if !ok {
			break
		}
		if found[0] > 0 {
			pieces = append(pieces, fixed(event.String(rest[:found[0]])))
		}
		pieces = append(pieces, x.placeholder(field, rest[found[0]:found[1]]))
		rest = rest[found[1]:]
	}
	switch {
	case pieces == nil:
		return new(event.String(template)), nil
	case typed && len(pieces) == 1 && rest == "":
		x.templates = append(x.templates, pieces[0])
	default:
		x.templates = append(x.templates, join(append(pieces, fixed(event.String(rest)))))
	}
	return nil, nil
}

func join(pieces []piece) piece {
	return func(e *event.Event) event.Value {
		a := e.Arena()
		text := a.Scratch()
		for _, piece := range pieces {
			text = piece(e).AppendText(text, a)
		}
		return event.Bytes(a.Keep(text))
	}
}

func (x *plainExpander) placeholder(field, text string) piece {
	switch text {
	case "${tag}":
		return func(e *event.Event) event.Value { return event.String(e.Tag) }
	case "${hostname}":
		return fixed(event.String(x.env.System().Hostname))
	case "${time}":
		return timeText()
	}
	if name, ok := between(text, `${record["`, `"]}`); ok && !strings.Contains(name, `"][`) {
		return fieldPiece(name)
	}
	for _, list := range []string{"tag_parts", "tag_prefix", "tag_suffix", "tags"} {
		number, _ := between(text, "${"+list+"[", "]}")
		if i, err := strconv.Atoi(number); err == nil && strconv.Itoa(i) == number && (list != "tags" || x.bareFields) {
			return tagPiece(i, list == "tag_prefix", list == "tag_suffix")
		}
	}
	if name, ok := between(text, "${", "}"); ok && x.bareFields {
		return fieldPiece(name)
	}
	x.env.Warn(field, "%s is an unknown placeholder and stands for nothing; an expression needs enable_ruby", text)
	return fixed(event.Value{})
}

func fieldPiece(name string) piece {
	key := event.NewKey(name)
	return func(e *event.Event) event.Value {
		v, _ := e.Record().Get(key)
		return v
	}
}

func between(text, prefix, suffix string) (string, bool) {
	rest, starts := strings.CutPrefix(text, prefix)
	inner, ends := strings.CutSuffix(rest, suffix)
	return inner, starts && ends
}

func timeText() piece {
	layout, cache := timefmt.NewLayout("%Y-%m-%d %H:%M:%S %z"), new(event.Local[timefmt.LayoutCache])
	return func(e *event.Event) event.Value {
		a := e.Arena()
		return event.Bytes(a.Keep(layout.AppendCached(a.Scratch(), cache.In(a), e.Time, time.Local)))
	}
}

// tagPiece gives one part of the tag, counted from the end if index is negative, with all that is before or after it.
func tagPiece(index int, before, after bool) piece {
	return func(e *event.Event) event.Value {
		tag, skip := strings.TrimRight(e.Tag, "."), index
		parts := strings.Count(tag, ".") + 1
		if skip < 0 {
			skip += parts
		}
		if tag == "" || skip < 0 || skip >= parts {
			return event.Value{}
		}
		start, end := 0, len(tag)
		for range skip {
			start += strings.IndexByte(tag[start:], '.') + 1
		}
		if dot := strings.IndexByte(tag[start:], '.'); dot >= 0 && !after {
			end = start + dot
		}
		if before {
			start = 0
		}
		return event.String(tag[start:end])
	}
}

func (x *plainExpander) expand(e *event.Event) ([]event.Value, event.Record, error) {
	values := x.values.In(e.Arena())
	*values = (*values)[:0]
	for _, template := range x.templates {
		*values = append(*values, template(e))
	}
	return *values, nil, nil
}
