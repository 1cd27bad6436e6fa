package kafka

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/kafka"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

// Decoding holds the parameters that turn a message into an event.
type Decoding struct {
	Format     string        `param:"format" default:"json" doc:"What a message is: json, text, ltsv, msgpack, or the name of a parser, whose parameters then stand beside it."`
	Parser     plugin.Parser `section:"parse" doc:"A parser, in place of format."`
	MessageKey event.Key     `param:"message_key" default:"message" doc:"With format text, the field that gets the message."`
	KeyField   *event.Key    `param:"kafka_message_key" doc:"The field that gets the message's key."`

	TagSource string    `param:"tag_source" default:"topic" enum:"topic,record" doc:"Where the tag comes from."`
	TagKey    event.Key `param:"record_tag_key" default:"tag" doc:"With tag_source record, the field that holds it."`
	Prefix    string    `param:"add_prefix" doc:"What goes before the tag, with a dot."`
	Suffix    string    `param:"add_suffix" doc:"What goes after the tag, with a dot."`

	TimeSource    string    `param:"time_source" default:"now" enum:"now,kafka,record" doc:"Where the time comes from: the clock, the message's timestamp, or a field."`
	TimeKey       event.Key `param:"record_time_key" default:"time" doc:"With time_source record, that field."`
	TimeFormat    string    `param:"time_format" doc:"How the field is spelled. Without it, it is in seconds since 1970."`
	UseRecordTime bool      `param:"use_record_time" deprecated:"use time_source record" doc:"The same as time_source record."`

	addOffset, addHeaders bool
	parse                 func(b *event.Batch, value []byte) error
	times                 *timeopt.Parser // nil without a time_format
	offsetKeys            [3]event.Key
}

// Prepare chooses the parsers.
func (d *Decoding) Prepare(env plugin.Env) (err error) {
	d.parse = map[string]func(*event.Batch, []byte) error{
		"json": parseJSON, "ltsv": parseLTSV, "msgpack": parseMessagePack, "text": textIn(d.MessageKey).parse,
	}[d.Format]
	if parser := d.Parser; parser != nil {
		d.parse = func(b *event.Batch, value []byte) error { return plugin.Parse(parser, b, value) }
	}
	if d.UseRecordTime {
		d.TimeSource = "record"
	}
	if d.TimeSource == "record" && d.TimeFormat != "" {
		d.times, err = (&timeopt.Options{TimeFormat: d.TimeFormat}).NewParser(env, timeopt.String)
	}
	d.offsetKeys = [...]event.Key{event.NewKey("kafka_topic"), event.NewKey("kafka_partition"), event.NewKey("kafka_offset")}
	return err
}

var errNoRecord = errors.New("the message is not an object")

func parseJSON(b *event.Batch, value []byte) error {
	record, v, err := event.ParseJSONRecord(b.Arena, value)
	if err != nil {
		return err
	}
	if v.Kind() != event.KindMap {
		return errNoRecord
	}
	b.Add(b.Now(), record)
	return nil
}

func parseLTSV(b *event.Batch, value []byte) error {
	record, err := kafka.ParseLTSV(b.Arena, value)
	if err == nil {
		b.Add(b.Now(), record)
	}
	return err
}

func parseMessagePack(b *event.Batch, value []byte) error {
	size, err := event.MessagePackSize(value)
	if err != nil {
		return err
	}
	if size < len(value) || msgp.NextType(value) != msgp.MapType {
		return errNoRecord
	}
	b.AddPacked(b.Now(), value)
	return nil
}

// textIn keeps a whole message in one field.
type textIn event.Key

func (key textIn) parse(b *event.Batch, value []byte) error {
	b.Add(b.Now(), b.Arena.Record(1).Add(b.Arena, event.Key(key), textOrNil(value)))
	return nil
}

func textOrNil(text []byte) event.Value {
	if text == nil {
		return event.Value{}
	}
	return event.Bytes(text)
}

func (d *Decoding) decode(b *event.Batch, records []*kafka.Record) {
	b.Tag = d.tag(b.Arena, event.String(records[0].Topic).Bytes())
	for _, r := range records {
		before := len(b.Events)
		if err := d.parse(b, r.Value); err != nil {
			b.AddUnparsed(r.Value, kafka.Blame(r, err))
			continue
		}
		for i := before; i < len(b.Events); i++ {
			if e := &b.Events[i]; e.Err() == nil {
				if err := d.complete(b, e, r); err != nil {
					e.Fail(kafka.Blame(r, err))
				}
			}
		}
	}
}

func (d *Decoding) tag(a *event.Arena, middle []byte) string {
	tag := a.Scratch()
	if d.Prefix != "" {
		tag = append(append(tag, d.Prefix...), '.')
	}
	tag = append(tag, middle...)
	if d.Suffix != "" {
		tag = append(append(tag, '.'), d.Suffix...)
	}
	defer a.Discard(tag)
	return a.Intern(tag)
}

// complete gives a parsed event its tag, its time and the message's other parts.
func (d *Decoding) complete(b *event.Batch, e *event.Event, r *kafka.Record) error {
	if d.addOffset {
		for i, v := range [...]event.Value{event.String(r.Topic), event.Int(int64(r.Partition)), event.Int(r.Offset)} {
			e.Set(d.offsetKeys[i], v)
		}
	}
	if d.TagSource == "record" {
		v, _ := e.Record().Get(d.TagKey)
		if v.Kind() != event.KindString || len(v.Bytes()) == 0 {
			return fmt.Errorf("the field %s holds no tag", d.TagKey)
		}
		e.Tag = d.tag(b.Arena, v.Bytes())
	}
	t, err := d.timeOf(b, e, r)
	if err != nil {
		return err
	}
	e.Time = t
	if d.KeyField != nil {
		e.Set(*d.KeyField, textOrNil(r.Key))
	}
	if d.addHeaders {
		for _, h := range r.Headers {
			e.Set(event.NewKey(h.Key), textOrNil(h.Value))
		}
	}
	return nil
}

func (d *Decoding) timeOf(b *event.Batch, e *event.Event, r *kafka.Record) (event.Time, error) {
	if d.TimeSource == "kafka" && r.Timestamp.UnixMilli() >= 0 {
		return event.TimeOf(r.Timestamp), nil
	}
	if d.TimeSource != "record" {
		return b.Now(), nil
	}
	v, _ := e.Record().Get(d.TimeKey)
	if d.times != nil {
		return d.times.ParseText(b.Arena, v.Text(b.Arena))
	}
	if t, ok := event.TimeOfNumber(v); ok {
		return t, nil
	}
	if v.IsNil() {
		return b.Now(), nil
	}
	return event.NoTime, fmt.Errorf("the field %s is not a number of seconds: set time_format", d.TimeKey)
}
