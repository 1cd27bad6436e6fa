// Package placeholder fills ${tag}, ${tag[1]}, ${key}, ${chunk_id} and strftime
// directives in a parameter from the key of a chunk.
package placeholder

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

// A Template is a compiled parameter. It is safe for concurrent use.
type Template struct {
	text   string
	parts  []part
	guard  Guard
	buffer *plugin.Buffering

	// What the text asks for, whether or not the buffer provides it.
	namesTag    bool
	namesFields []string
}

type part struct {
	kind   kind
	text   string // as it was written
	field  string
	index  int
	layout *timefmt.Layout
}

type kind uint8

const (
	literal kind = iota
	timeSlice
	chunkID
	// The rest come from events, and are guarded.
	wholeTag
	tagPart
	field
)

// Compile reads text for an output with the given <buffer>. As in Fluentd, a placeholder
// that the buffer has no key for stays as it is written: see [Template.Check].
func Compile(text string, buffer *plugin.Buffering, guard Guard) *Template {
	t := &Template{text: text, guard: guard, buffer: buffer}
	done := 0
	for at := range len(text) {
		if !strings.HasPrefix(text[at:], "${") || at < done {
			continue
		}
		name, _, closed := strings.Cut(text[at+len("${"):], "}")
		if !closed {
			break
		}
		if p := t.placeholder(name); p.kind != literal {
			p.text = "${" + name + "}"
			t.addText(text[done:at])
			t.parts = append(t.parts, p)
			done = at + len(p.text)
		}
	}
	t.addText(text[done:])
	return t
}

func (t *Template) addText(text string) {
	switch {
	case t.buffer.ByTime && strings.Contains(text, "%"):
		layout := timefmt.NewLayout(text).WithoutZoneName() // Fluentd's slices know only their offset
		t.parts = append(t.parts, part{kind: timeSlice, text: text, layout: layout})
	case text != "":
		t.parts = append(t.parts, part{kind: literal, text: text})
	}
}

// placeholder notes what name asks for, and returns a literal part if it cannot be filled.
func (t *Template) placeholder(name string) part {
	if name == "chunk_id" {
		return part{kind: chunkID}
	}
	if p, ok := tagPlaceholder(name); ok {
		t.namesTag = true
		if t.buffer.ByTag {
			return p
		}
	} else if t.isFieldName(name) {
		t.namesFields = append(t.namesFields, name)
		if len(t.buffer.ByFields) > 0 {
			return part{kind: field, field: name}
		}
	}
	return part{}
}

func (t *Template) isFieldName(name string) bool {
	const nameBytes = "-_.@$abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return name != "" && strings.Trim(name, nameBytes) == "" || slices.Contains(t.chunkFields(), name)
}

func tagPlaceholder(name string) (part, bool) {
	if name == "tag" {
		return part{kind: wholeTag}, true
	}
	number, opened := strings.CutPrefix(name, "tag[")
	number, closed := strings.CutSuffix(number, "]")
	index, err := strconv.Atoi(number)
	return part{kind: tagPart, index: index}, opened && closed && err == nil
}

func (t *Template) chunkFields() []string {
	names := make([]string, len(t.buffer.ByFields))
	for i, path := range t.buffer.ByFields {
		names[i] = path.String()
	}
	return names
}

// String returns the text as it was written.
func (t *Template) String() string { return t.text }

// IsConstant reports whether the text is the same for every chunk.
func (t *Template) IsConstant() bool {
	return !slices.ContainsFunc(t.parts, func(p part) bool { return p.kind != literal })
}

// UsesChunkID reports whether the text differs between chunks that have the same key.
func (t *Template) UsesChunkID() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.kind == chunkID })
}

// UsesEvents reports whether tags or records have a say in the text.
func (t *Template) UsesEvents() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.kind >= wholeTag })
}

// Expand returns the text for a chunk. A value that the guard refuses is a [plugin.Permanent] error.
func (t *Template) Expand(key *plugin.ChunkKey, id string) (string, error) {
	if t.IsConstant() {
		return t.text, nil
	}
	text, err := t.Append(make([]byte, 0, 128), key, id)
	return string(text), err
}

// Append is Expand without allocating. After an error dst is as it was.
func (t *Template) Append(dst []byte, key *plugin.ChunkKey, id string) ([]byte, error) {
	start, fixed := len(dst), -1
	for i := range t.parts {
		switch p := &t.parts[i]; p.kind {
		case literal:
			dst = append(dst, p.text...)
		case timeSlice:
			dst = p.layout.Append(dst, time.Unix(key.Time, 0).In(t.buffer.Location()))
		case chunkID:
			dst = append(dst, id...)
		default:
			if fixed < 0 {
				fixed = len(dst) - start
			}
			var err error
			if dst, err = t.guard.Append(dst, p.value(key)); err != nil {
				return dst[:start], plugin.Permanent(fmt.Errorf("cannot fill %s: %w", p.text, err))
			}
		}
	}
	if fixed >= 0 {
		if err := t.guard.checkWhole(dst[start:], fixed); err != nil {
			return dst[:start], plugin.Permanent(err)
		}
	}
	return dst, nil
}

func (p *part) value(key *plugin.ChunkKey) string {
	switch p.kind {
	case wholeTag:
		return key.Tag
	case tagPart:
		return partOfTag(key.Tag, p.index)
	}
	for _, f := range key.Fields {
		if f.Name == p.field {
			return f.Value
		}
	}
	return ""
}

// partOfTag counts from the end if index is negative. Like Ruby's split, it ignores trailing dots.
func partOfTag(tag string, index int) string {
	tag = strings.TrimRight(tag, ".")
	if index < 0 {
		index += strings.Count(tag, ".") + 1
	}
	for part := range strings.SplitSeq(tag, ".") {
		if index == 0 {
			return part
		}
		index--
	}
	return ""
}
