package loki

import (
	"bytes"
	"strconv"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// Encode writes the stream's labels as a JSON object, a newline, and the entry as Loki takes it: ["time","line"].
func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	a := e.Arena()
	labels, rest := o.split(a, e.Record())
	w.Bytes = append(labels.AppendJSON(w.Bytes, a), "\n[\""...)
	w.Bytes = append(strconv.AppendInt(w.Bytes, nanoseconds(e.Time), 10), `",`...)
	line := o.appendLine(a.Scratch(), a, rest)
	w.Bytes = append(event.AppendJSONString(w.Bytes, line), ']')
	a.Discard(line)
	return nil
}

func nanoseconds(t event.Time) int64 { return t.Sec*1e9 + int64(t.Nsec) }

// split returns the labels of a record, and the fields that remain for the line.
func (o *output) split(a *event.Arena, r event.Record) (labels, rest event.Record) {
	if rest = r; len(o.fields)+len(o.RemoveKeys) > 0 {
		rest = r.Clone(a)
	}
	labels = a.Record(len(o.fields) + len(o.extra))
	for _, field := range o.fields {
		v, _ := field.path.Get(a, rest)
		labels, rest = labels.Set(a, field.name, v), field.path.Delete(a, rest)
	}
	if o.KubernetesLabels {
		v, _ := o.podLabels.Get(a, rest)
		for _, field := range v.Map(a) {
			labels = labels.Set(a, labelName(a, field.Key), field.Value)
		}
	}
	for _, field := range o.extra {
		labels = labels.Set(a, field.Key, field.Value)
	}
	for _, path := range o.RemoveKeys {
		rest = path.Delete(a, rest)
	}
	present := labels[:0]
	for _, label := range labels {
		if !label.Value.IsNil() {
			present = append(present, event.Field{Key: label.Key, Value: labelValue(a, label.Value)})
		}
	}
	return present, rest
}

// labelName replaces the punctuation that is common in names and that Loki refuses.
func labelName(a *event.Arena, key event.Key) event.Key {
	if !bytes.ContainsAny(key.Bytes(), ".-/") {
		return key
	}
	name := a.Copy(key.Bytes())
	for i, c := range name {
		if c == '.' || c == '-' || c == '/' {
			name[i] = '_'
		}
	}
	return event.KeyOf(name)
}

// labelValue returns v as text. A quote gets a backslash, as it does in the streams that Fluentd has written.
func labelValue(a *event.Arena, v event.Value) event.Value {
	text := v.Text(a)
	switch {
	case bytes.IndexByte(text, '"') >= 0:
		return event.Bytes(a.Keep(appendEscaped(a.Scratch(), text, '"')))
	case v.Kind() != event.KindString:
		return event.Bytes(text)
	}
	return v
}

func (o *output) appendLine(dst []byte, a *event.Arena, r event.Record) []byte {
	switch {
	case o.DropSingleKey && len(r) == 1 && r[0].Value.Kind() == event.KindString:
		return append(dst, r[0].Value.Bytes()...)
	case o.DropSingleKey && len(r) == 1:
		return r[0].Value.AppendJSON(dst, a)
	case o.json:
		return r.AppendJSON(dst, a)
	}
	for i, field := range r {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = append(append(dst, field.Key.Bytes()...), '=')
		text := field.Value.Text(a)
		if bytes.IndexByte(text, ' ') >= 0 || bytes.IndexByte(text, '=') >= 0 {
			dst = append(appendEscaped(append(dst, '"'), text, '\\'), '"')
		} else {
			dst = appendEscaped(dst, text, '\\')
		}
	}
	return dst
}

// appendEscaped appends text with a backslash before each quote, and before each of one other byte.
func appendEscaped(dst, text []byte, other byte) []byte {
	if bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, other) < 0 {
		return append(dst, text...)
	}
	for _, c := range text {
		if c == '"' || c == other {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return dst
}
