package elasticsearch

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// startAction appends the action line as far as it is the same for most events.
// It returns the record without the fields that named the index and the type.
func (enc *encoder) startAction(dst []byte, s *state, a *event.Arena, r event.Record, when moment) ([]byte, event.Record, error) {
	if enc.targetIndex != nil || enc.targetType != nil {
		var index, docType event.Value
		r, index = take(a, r, enc.targetIndex)
		r, docType = take(a, r, enc.targetType)
		if index.Truthy() && index.Kind() != event.KindString {
			return nil, nil, fmt.Errorf("target_index_key: the field holds a value of type %v, not a string", index.Kind())
		}
		if index.Truthy() || docType.Truthy() {
			return enc.appendAction(dst, s, a, when, index, docType), r, nil
		}
	}
	when.Nsec = 0
	if len(s.action) == 0 || enc.c.Logstash && when != s.actionTime {
		s.action, s.actionTime = enc.appendAction(s.action[:0], s, a, when, event.Value{}, event.Value{}), when
	}
	return append(dst, s.action...), r, nil
}

// take removes the field at path, unless it is nil or false.
func take(a *event.Arena, r event.Record, path *event.Path) (event.Record, event.Value) {
	if path != nil {
		if v, _ := path.Get(a, r); v.Truthy() {
			return path.Delete(a, r.Clone(a)), v
		}
	}
	return r, event.Value{}
}

func (enc *encoder) appendAction(dst []byte, s *state, a *event.Arena, when moment, index, ownType event.Value) []byte {
	name := s.operation
	if name == opUpsert {
		name = opUpdate
	}
	dst = append(append(append(dst, `{"`...), name...), `":{`...)
	if enc.c.isStream() {
		return dst
	}
	dst = event.AppendJSONString(append(dst, `"_index":`...), enc.indexFor(s, when, index))
	switch dialect := s.key.Dialect; {
	case dialect == anyType && ownType.Truthy():
		dst = event.AppendJSONString(append(dst, `,"_type":`...), ownType.Text(a))
	case dialect < docType && !enc.c.openSearch:
		dst = event.AppendJSONString(append(dst, `,"_type":`...), s.texts[typeName])
	case dialect == noType, enc.c.SuppressType && enc.c.openSearch:
	case enc.c.SuppressType && !ownType.Truthy():
		dst = append(dst, `,"_type":null`...)
	default:
		dst = append(dst, `,"_type":"_doc"`...)
	}
	if enc.c.Pipeline != "" {
		dst = event.AppendJSONString(append(dst, `,"pipeline":`...), s.texts[pipelineName])
	}
	if enc.hostsInAction {
		dst = event.AppendJSONString(append(dst, `,"_hosts":`...), s.texts[hostList])
	}
	return dst
}

func (enc *encoder) indexFor(s *state, when moment, named event.Value) []byte {
	switch {
	case named.Truthy():
		s.index = append(s.index[:0], named.Bytes()...)
	case enc.c.Logstash:
		if enc.c.UTCIndex {
			when.zone = time.UTC
		}
		s.index = append(append(s.index[:0], s.texts[logstashPrefix]...), enc.c.PrefixSeparator...)
		s.index = s.date.Append(s.index, when.std())
	default:
		s.index = append(s.index[:0], s.texts[indexName]...)
	}
	return lowered(s.index)
}

// lowered returns name in lower case. It changes name, and allocates only beyond ASCII.
func lowered(name []byte) []byte {
	for i, c := range name {
		if c > '~' {
			return bytes.ToLower(name)
		}
		if 'A' <= c && c <= 'Z' {
			name[i] = c + 'a' - 'A'
		}
	}
	return name
}

// finishAction appends the id, the parent and the routing, and ends the line.
func (enc *encoder) finishAction(dst []byte, s *state, a *event.Arena, r event.Record) ([]byte, error) {
	hasID := false
	for which := idField; which <= routingField; which++ {
		if len(s.texts[which]) == 0 {
			continue
		}
		v, _ := s.metaPaths[which-idField].Get(a, r)
		if !v.Truthy() {
			continue
		}
		if v.Kind() >= event.KindArray {
			return nil, fmt.Errorf("%s: the field holds an %v", enc.settings[which].param, v.Kind())
		}
		if size := len(v.Bytes()); which == idField && v.Kind() == event.KindString && (size == 0 || size > maxIDBytes) {
			return nil, fmt.Errorf("id_key: the id has %d bytes, and must have from 1 to %d", size, maxIDBytes)
		}
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		dst = v.AppendJSON(append(dst, metaName(which, s.key.Dialect)...), a)
		hasID = hasID || which == idField
	}
	switch {
	case hasID, s.operation == opIndex, enc.c.isStream():
		return append(dst, "}}\n"...), nil
	case enc.c.FailMissingID && enc.c.keepRejected:
		return nil, fmt.Errorf("write_operation %s needs an id, and the event has none", s.operation)
	}
	return nil, event.ErrDropped
}

func metaName(which int, dialect string) string {
	switch {
	case which == idField:
		return `"_id":`
	case which == parentField:
		return `"_parent":`
	case dialect < docType:
		return `"_routing":`
	}
	return `"routing":`
}

// An action is the first line of an encoded event.
type action struct {
	name   event.Key
	fields event.Record
	rest   []byte // from the line's end on
}

func parseAction(a *event.Arena, entry []byte) (action, error) {
	line, size, _ := event.ReadJSON(a, entry)
	outer := line.Map(a)
	if len(outer) != 1 {
		return action{}, plugin.Permanent(errors.New("the buffered event does not start with an action"))
	}
	return action{outer[0].Key, outer[0].Value.Map(a).Clone(a), entry[size:]}, nil
}
