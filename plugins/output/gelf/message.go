package gelf

import (
	"bytes"
	"strconv"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// Fields are the parameters that shape a message.
type Fields struct {
	UseRecordHost bool `param:"use_record_host" doc:"Send the field host as the message's host, rather than as _host."`
	AddMsecTime   bool `param:"add_msec_time" doc:"Take the fraction of the time from the field msec."`
}

// A composer makes GELF messages of events.
type composer struct {
	Fields
	defaults event.Record // what a message starts with, unless the event replaces it
	trailer  event.Record

	tag, timestamp, shortMessage event.Key
	standIns                     []event.Key // for short_message
	noMessage                    event.Value
}

func newComposer(f Fields) *composer {
	key := event.NewKey
	return &composer{
		Fields: f, tag: key("_tag"), timestamp: key("timestamp"), shortMessage: key("short_message"),
		standIns: []event.Key{key("_message"), key("_msg"), key("_log"), key("_record")}, noMessage: event.String("(no message)"),
	}
}

func field(name string, v event.Value) event.Field {
	return event.Field{Key: event.NewKey(name), Value: v}
}

// Format appends the message and the zero byte that ends it in a stream.
func (c *composer) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	a := e.Arena()
	m := append(a.Record(len(c.defaults)+len(r)+len(c.trailer)+3), c.defaults...)
	m = m.Add(a, c.tag, event.String(e.Tag)).Add(a, c.timestamp, seconds(e.Time))
	for i := range r {
		if !r[i].Value.IsNil() {
			key, v := c.translate(e, r[i].Key, r[i].Value)
			m = m.Add(a, key, v)
		}
	}
	m = append(c.summarize(a, m.Dedupe()), c.trailer...)
	w.Bytes = append(m.AppendJSON(w.Bytes, a), 0)
	return nil
}

// seconds rounds t to the millisecond.
func seconds(t event.Time) event.Value {
	return event.Float(float64(t.Sec) + float64((t.Nsec+500_000)/1e6)/1e3)
}

// translate returns a field as GELF has it. Those that the format does not define start with an underscore.
func (c *composer) translate(e *event.Event, key event.Key, v event.Value) (event.Key, event.Value) {
	a, name := e.Arena(), key.Bytes()
	switch string(name) {
	case "short_message", "full_message", "facility", "line", "file":
		return key, v
	case "host":
		if c.UseRecordHost && len(v.Text(a)) > 0 {
			return key, v
		}
	case "level":
		if level, ok := severity(v.Text(a)); ok {
			return key, event.Int(level)
		}
	case "msec":
		if c.AddMsecTime {
			text := v.AppendText(append(strconv.AppendInt(a.Scratch(), e.Time.Sec, 10), '.'), a)
			return c.timestamp, event.Float(event.Bytes(a.Keep(text)).ToFloat())
		}
	}
	if bytes.HasPrefix(name, []byte("_")) {
		return key, v
	}
	marked := a.Alloc(1 + len(name))
	marked[0] = '_'
	copy(marked[1:], name)
	return event.KeyOf(marked), v
}

// The severities of syslog that Fluentd's plugin sends. It has no emergency and no notice.
const (
	alert    = 1
	critical = 2
	failure  = 3
	warning  = 4
	info     = 6
	debug    = 7
)

// severity reads a level by its first digit or letter.
func severity(text []byte) (level int64, ok bool) {
	if len(text) == 0 {
		return 0, false
	}
	switch text[0] {
	case '0', '1', 'a', 'A':
		return alert, true
	case '2', 'c', 'C':
		return critical, true
	case 'e', 'E':
		if len(text) > 1 && text[1] != 'r' && text[1] != 'R' {
			return alert, true // an emergency
		}
		return failure, true
	case '3':
		return failure, true
	case '4', 'w', 'W':
		return warning, true
	case '5', '6', 'n', 'N', 'i', 'I':
		return info, true
	case '7', 'd', 'D':
		return debug, true
	}
	return 0, false
}

// summarize makes sure that m has the short_message which GELF demands.
func (c *composer) summarize(a *event.Arena, m event.Record) event.Record {
	if v, _ := m.Get(c.shortMessage); len(v.Text(a)) > 0 {
		return m
	}
	for _, key := range c.standIns {
		if v, _ := m.Get(key); len(v.Text(a)) > 0 {
			return m.Delete(key).Set(a, c.shortMessage, v)
		}
	}
	return m.Set(a, c.shortMessage, c.noMessage)
}
