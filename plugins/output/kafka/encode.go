package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
	"github.com/runnel-log/runnel/plugin/kafka"
)

// An encoder turns an event into a message.
type encoder struct {
	*Common
	fixedHeaders []byte // encoded
	headers      []header
	// valueFormat names the format, if it is one that can also write a value which is no record.
	valueFormat string
	// bare writes JSON and LTSV as the gem does by itself: with no line end, whatever <format> says.
	bare bool
	// topicInRecord lets any record name its topic, not only by a chunk key.
	topicInRecord bool
	// stamp, if set, adds the fields of the older spellings.
	stamp func(*event.Event, event.Record) event.Record
}

type header struct {
	name  string
	field event.Path
}

func newEncoder(c *Common) (*encoder, error) {
	enc := &encoder{Common: c, valueFormat: formatting.NameOf(c.Format)}
	var errs []error
	for _, p := range c.HeadersFromRecord {
		field, err := event.ParsePath(p.Value)
		enc.headers, errs = append(enc.headers, header{p.Name, field}), append(errs, blame("headers_from_record", err))
	}
	for _, p := range c.Headers {
		if !slices.ContainsFunc(enc.headers, func(h header) bool { return h.name == p.Name }) {
			enc.fixedHeaders = kafka.AppendHeader(enc.fixedHeaders, p.Name, []byte(p.Value))
		}
	}
	if c.DefaultPartition != nil {
		_, err := kafka.AppendPartition(nil, *c.DefaultPartition)
		errs = append(errs, blame("default_partition", err))
	}
	return enc, errors.Join(errs...)
}

func (enc *encoder) Encode(w *plugin.Encoder, e *event.Event) (err error) {
	a, r := e.Arena(), enc.Inject.Record(e)
	if enc.stamp != nil {
		r = enc.stamp(e, r)
	}
	if r, err = enc.address(w, a, r); err != nil {
		return err
	}
	w.Bytes = append(w.Bytes, enc.fixedHeaders...)
	for _, h := range enc.headers {
		v, _ := h.field.Get(a, r)
		w.Bytes = kafka.AppendHeader(w.Bytes, h.name, v.Text(a))
	}
	if len(enc.ExcludeFields) > 0 {
		r = r.Clone(a)
		for _, field := range enc.ExcludeFields {
			r = field.Delete(a, r)
		}
	}
	w.Bytes = kafka.StartValue(w.Bytes)
	start := len(w.Bytes)
	if err := enc.appendValue(w, e, r); err != nil {
		return err
	}
	if size := len(w.Bytes) - start; enc.MaxSend > 0 && size > int(enc.MaxSend) {
		return fmt.Errorf("the message has %d bytes, and max_send_limit_bytes is %d", size, enc.MaxSend)
	}
	return nil
}

// address appends where the message goes, and returns r without the fields that say so, if they are excluded.
func (enc *encoder) address(w *plugin.Encoder, a *event.Arena, r event.Record) (_ event.Record, err error) {
	take := func(key event.Key, exclude bool) event.Value {
		v, found := r.Get(key)
		if found && exclude {
			r = r.Without(a, key)
		}
		return v
	}
	appendKey := func(appendPart func(dst, key []byte) []byte, v event.Value, otherwise *string) {
		if v.Truthy() {
			w.Bytes = appendPart(w.Bytes, v.Text(a))
		} else if otherwise != nil {
			w.Bytes = appendPart(w.Bytes, event.String(*otherwise).Bytes())
		}
	}
	if enc.topicInRecord || enc.ExcludeTopic {
		if topic := take(enc.TopicKey, enc.ExcludeTopic); enc.topicInRecord && topic.Truthy() {
			if w.Bytes, err = kafka.AppendTopic(w.Bytes, topic.Text(a)); err != nil {
				return nil, err
			}
		}
	}
	if enc.PartitionKeyKey != nil {
		appendKey(kafka.AppendPartitionKey, take(*enc.PartitionKeyKey, enc.ExcludePartitionKey), enc.DefaultPartitionKey)
	}
	if w.Bytes, err = enc.appendPartition(w.Bytes, take(enc.PartitionField, enc.ExcludePartition)); err != nil {
		return nil, err
	}
	appendKey(kafka.AppendKey, take(enc.MessageKeyKey, enc.ExcludeMessageKey), enc.DefaultMessageKey)
	return r, nil
}

func (enc *encoder) appendPartition(dst []byte, v event.Value) ([]byte, error) {
	switch {
	case v.Kind() == event.KindInt:
		return kafka.AppendPartition(dst, v.Int())
	case v.Truthy():
		number, err := strconv.ParseInt(string(v.Bytes()), 10, 64)
		if err != nil {
			return dst, fmt.Errorf("the field %s must be the number of a partition; if it means something else, change partition_key", enc.PartitionField)
		}
		return kafka.AppendPartition(dst, number)
	case enc.DefaultPartition != nil:
		return kafka.AppendPartition(dst, *enc.DefaultPartition)
	}
	return dst, nil
}

func (enc *encoder) appendValue(w *plugin.Encoder, e *event.Event, r event.Record) error {
	a := e.Arena()
	if enc.RecordKey != nil {
		v, _ := enc.RecordKey.Get(a, r)
		if v.Kind() != event.KindMap {
			return enc.appendScalar(w, e, v)
		}
		r = v.Map(a)
	}
	switch {
	case enc.valueFormat == "json" && enc.bare:
		w.JSON(r)
	case enc.valueFormat == "ltsv":
		w.Bytes = kafka.AppendLTSV(w.Bytes, a, r)
	default:
		return enc.Format.Format(w, e, r)
	}
	return nil
}

// appendScalar writes a record_key that is not an object.
func (enc *encoder) appendScalar(w *plugin.Encoder, e *event.Event, v event.Value) error {
	switch enc.valueFormat {
	case "json":
		w.Bytes = v.AppendJSON(w.Bytes, e.Arena())
		if !enc.bare {
			w.Bytes = append(w.Bytes, '\n')
		}
	case "msgpack":
		w.Bytes = v.AppendMessagePack(w.Bytes, e.Arena())
	default:
		return fmt.Errorf("record_key %s is not an object, as this format needs", enc.RecordKey)
	}
	return nil
}
