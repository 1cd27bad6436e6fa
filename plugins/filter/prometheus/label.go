package prometheus

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/metrics"
)

// placeholder matches ${name} and ${name[subscript]}.
var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{([^\[}]+)(?:\[([^\]]+)\])?\}`) })

// A label is a name with the way to its value.
type label struct {
	name     string
	constant string // what follows the parts
	parts    []part
	byRecord bool
}

// A part appends a piece of a label's value.
type part func(dst []byte, e *event.Event) []byte

func (l *label) appendValue(dst []byte, e *event.Event) []byte {
	for _, part := range l.parts {
		dst = part(dst, e)
	}
	return append(dst, l.constant...)
}

func compileLabel(env plugin.Env, p plugin.Pair) (label, error) {
	l := label{name: p.Name}
	if metrics.IsAccessor(p.Value) {
		path, err := event.ParsePath(p.Value)
		l.byRecord, l.parts = true, []part{func(dst []byte, e *event.Event) []byte { return append(dst, e.Text(path)...) }}
		return l, err
	}
	system := env.System()
	text := strings.NewReplacer("${hostname}", system.Hostname, "${worker_id}", strconv.Itoa(system.WorkerID)).Replace(p.Value)
	for match := placeholder().FindStringSubmatch(text); match != nil; match = placeholder().FindStringSubmatch(text) {
		before, after, _ := strings.Cut(text, match[0])
		find := tagFinder(match[1], match[2])
		if find == nil {
			find, l.byRecord = fieldFinder(match[1], match[2]), true
		}
		var warned sync.Once
		text, l.parts = after, append(l.parts, func(dst []byte, e *event.Event) []byte {
			dst, found := find(append(dst, before...), e)
			if found {
				return dst
			}
			warned.Do(func() {
				env.Log().Warn("an event has no value for a placeholder, which stays as it is written", "placeholder", match[0])
			})
			return append(dst, match[0]...)
		})
	}
	l.constant = text
	return l, nil
}

// A finder appends the value of a placeholder, if the event has one.
type finder func(dst []byte, e *event.Event) ([]byte, bool)

// tagFinder returns nil for a placeholder that is not about the tag.
func tagFinder(name, subscript string) finder {
	n, err := strconv.Atoi(subscript)
	switch {
	case name == "tag" && subscript == "":
		return func(dst []byte, e *event.Event) ([]byte, bool) { return append(dst, e.Tag...), true }
	case name != "tag" && name != "tag_parts" && name != "tag_prefix" && name != "tag_suffix":
		return nil
	case err != nil || name == "tag" || n < 0 && name != "tag_parts":
		return func(dst []byte, _ *event.Event) ([]byte, bool) { return dst, false }
	}
	return func(dst []byte, e *event.Event) ([]byte, bool) {
		count := strings.Count(e.Tag, ".") + 1
		first, last := n, n
		switch {
		case n < -count || n >= count:
			return dst, false
		case name == "tag_prefix":
			first = 0
		case name == "tag_suffix":
			first, last = count-1-n, count-1
		case n < 0:
			first, last = count+n, count+n
		}
		return append(dst, e.Tag[partStart(e.Tag, first):partStart(e.Tag, last+1)-1]...), true
	}
}

// partStart returns where part n of a tag starts, or would start after its last part.
func partStart(tag string, n int) (at int) {
	for range n {
		dot := strings.IndexByte(tag[at:], '.')
		if dot < 0 {
			return len(tag) + 1
		}
		at += dot + 1
	}
	return at
}

func fieldFinder(name, subscript string) finder {
	key, inner := event.NewKey(name), event.NewKey(strings.Trim(subscript, `"`))
	index, err := strconv.Atoi(subscript)
	isIndex, isKey := err == nil, strings.HasPrefix(subscript, `"`)
	return func(dst []byte, e *event.Event) ([]byte, bool) {
		v, found := e.Record().Get(key)
		switch kind := v.Kind(); {
		case kind == event.KindMap && isKey:
			v, found = v.Map(e.Arena()).Get(inner)
		case kind == event.KindArray && isIndex:
			elements := v.Array(e.Arena())
			found = -len(elements) <= index && index < len(elements)
			if found {
				v = elements[(index+len(elements))%len(elements)]
			}
		case kind == event.KindMap || kind == event.KindArray || subscript != "":
			found = false
		}
		if !found {
			return dst, false
		}
		return v.AppendText(dst, e.Arena()), true
	}
}
