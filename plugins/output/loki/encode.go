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
	w.Bytes = append(o.appendLine(w.Bytes, a, rest), ']')
	return nil
}

func nanoseconds(t event.Time) int64 { return t.Sec*1e9 + int64(t.Nsec) }

// split returns the labels of a record, and the fields that remain for the line.
func (o *output) split(a *event.Arena, r event.Record) (labels, rest event.Record) {
	rest = r
	if len(o.fields)+len(o.RemoveKeys) > 0 {
		rest = r.Clone(a)
	}
	labels = a.Record(len(o.fields) + len(o.extra))
	for _, field := range o.fields {
		v, _ := field.path.Get(a, rest)
		labels = labels.Set(a, field.name, v)
		rest = field.path.Delete(a, rest)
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
			present = present.Add(a, label.Key, labelValue(a, label.Value))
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
	case !v.KnownPlain() && bytes.IndexByte(text, '"') >= 0:
		return event.Bytes(a.Keep(appendEscaped(a.Scratch(), text, false)))
	case v.Kind() != event.KindString:
		return event.Bytes(text)
	}
	return v
}
