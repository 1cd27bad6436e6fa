package elasticsearch

import (
	"bytes"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin/flume"
)

// A logstashForm makes the documents of Flume's ElasticSearchLogStashEventSerializer.
type logstashForm struct {
	message, fields event.Key
	promoted        [][2]event.Key // a header, and the field that it is copied to
	iso             *timefmt.Layout
	times           event.Local[timefmt.LayoutCache]
}

func newLogstashForm() *logstashForm {
	f := &logstashForm{message: event.NewKey("@message"), fields: event.NewKey("@fields"), iso: timefmt.ISO8601(3)}
	for _, names := range [][2]string{{"source", "@source"}, {"type", "@type"}, {"host", "@source_host"}, {"src_path", "@source_path"}} {
		f.promoted = append(f.promoted, [2]event.Key{event.NewKey(names[0]), event.NewKey(names[1])})
	}
	return f
}

func (f *logstashForm) document(e *event.Event) event.Record {
	a, headers := e.Arena(), flume.Headers(e)
	has := func(name event.Key) bool {
		v, _ := headers.Get(name)
		return len(bytes.TrimSpace(v.Bytes())) > 0
	}
	doc := append(a.Record(3+len(f.promoted)), event.Field{Key: f.message, Value: structured(a, flume.Body(e))})
	if _, stamped := flume.Timestamp(e); stamped && !has(timestampKey) {
		doc = append(doc, event.Field{Key: timestampKey, Value: event.Bytes(a.Keep(f.iso.AppendCached(a.Scratch(), f.times.In(a), e.Time, time.UTC)))})
	}
	for _, keys := range f.promoted {
		if v, _ := headers.Get(keys[0]); has(keys[0]) && !has(keys[1]) {
			doc = append(doc, event.Field{Key: keys[1], Value: structured(a, v.Bytes())})
		}
	}
	return append(doc, event.Field{Key: f.fields, Value: event.Map(appendStructured(a.Record(len(headers)), a, headers))})
}

// dynamicDocument makes the document of Flume's ElasticSearchDynamicSerializer. A header named body gives way to the body.
func dynamicDocument(e *event.Event) event.Record {
	a, key := e.Arena(), event.NewKey("body")
	headers := flume.Headers(e).Without(a, key)
	return appendStructured(append(a.Record(1+len(headers)), event.Field{Key: key, Value: structured(a, flume.Body(e))}), a, headers)
}

func appendStructured(doc event.Record, a *event.Arena, headers event.Record) event.Record {
	for _, h := range headers {
		doc = append(doc, event.Field{Key: h.Key, Value: structured(a, h.Value.Bytes())})
	}
	return doc
}

// structured returns text as an object if it is one in JSON, and else as a string.
func structured(a *event.Arena, text []byte) event.Value {
	if trimmed := bytes.TrimSpace(text); len(trimmed) > 0 && trimmed[0] == '{' {
		if v, err := event.ParseJSON(a, trimmed); err == nil {
			return v
		}
	}
	return event.Bytes(text)
}
