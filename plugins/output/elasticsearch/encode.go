package elasticsearch

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

const (
	maxIDBytes = 512 // a longer id makes the server refuse the whole request

	// chunkIDMark holds the place of the chunk's id, which is only known to Write.
	chunkIDMark = "runnel-chunk-id-6f1c0b7e92d4a358"
)

var (
	timestampKey = event.NewKey("@timestamp")
	indexKey     = event.NewKey("_index")
	idKey        = event.NewKey("_id")
	hostsKey     = event.NewKey("_hosts") // ours: Write takes it out of the action
	docKey       = event.NewKey("doc")
	upsertKey    = event.NewKey("upsert")
)

// An encoder writes each event as the two lines of a bulk request.
type encoder struct {
	c             *config
	log           *slog.Logger
	settings      [numSettings]setting
	byEvent       bool // some setting is Ruby
	hostsInAction bool
	times         *timeReader
	notices       chan notice

	targetIndex, targetType *event.Path
	removed, keptOnUpdate   []event.Key
	keptListKey             event.Key

	states event.Local[state]
}

// A state is what one goroutine keeps from the previous event, which nearly always serves for the next.
type state struct {
	resolved
	key     *plugin.ChunkKey // that the settings were resolved for; nil if they are not
	again   bool             // see plugin.Encoder
	scratch []byte
	clock   clock

	action     []byte // the start of the action line; empty if it must be built
	actionTime moment // the second whose date it holds
	index      []byte
}

func newEncoder(env plugin.Env, c *config) (*encoder, error) {
	const maxPrecision = 30
	enc := &encoder{
		c: c, log: env.Log(), times: newTimeReader(c), notices: make(chan notice, maxNotices),
		removed: keyList(c.RemoveKeys), keptOnUpdate: keyList(c.RemoveOnUpdate), keptListKey: event.NewKey(c.RemoveOnUpdateKey),
	}
	var errs [4]error
	enc.settings, errs[0] = compileSettings(env, c)
	enc.targetIndex, errs[1] = dottedPath("target_index_key", c.TargetIndexKey)
	enc.targetType, errs[2] = dottedPath("target_type_key", c.TargetTypeKey)
	if c.TimePrecision < 0 || c.TimePrecision > maxPrecision {
		errs[3] = plugin.Invalid("time_precision", "must be from 0 to %d", maxPrecision)
	}
	for _, s := range enc.settings {
		enc.byEvent = enc.byEvent || s.byEvent != nil
	}
	enc.hostsInAction = enc.settings[hostList].byEvent != nil
	if c.IDKey == "" && (c.Operation == opCreate || c.Operation == opUpdate || c.Operation == opUpsert) && !c.isStream() {
		env.Warn("write_operation", "%s needs id_key; without it no event can be sent", c.Operation)
	}
	return enc, errors.Join(errs[:]...)
}

func keyList(names string) (keys []event.Key) {
	for name := range strings.SplitSeq(names, ",") {
		if name = strings.TrimSpace(name); name != "" {
			keys = append(keys, event.NewKey(name))
		}
	}
	return keys
}

// dottedPath reads a.b, in which only the dots mean anything.
func dottedPath(param, text string) (*event.Path, error) {
	if text == "" {
		return nil, nil
	}
	path, err := event.ParsePath("$['" + strings.ReplaceAll(text, ".", "']['") + "']")
	if err != nil {
		return nil, &plugin.ParamError{Param: param, Err: err}
	}
	return &path, nil
}

func (enc *encoder) Encode(w *plugin.Encoder, e *event.Event) error {
	a := e.Arena()
	s := enc.states.In(a)
	r := e.Record()
	if enc.c.Metadata.IncludeChunkID {
		r = r.With(a, enc.c.Metadata.ChunkIDKey, event.String(chunkIDMark))
	}
	if enc.c.Flatten {
		var fits bool
		if r, fits = flatten(a, r, enc.c.FlattenSeparator); !fits {
			return fmt.Errorf("flatten_hashes: the joined names exceed %d MiB", maxFlatNames>>20)
		}
	}
	if s.key != w.Key || enc.byEvent {
		if err := enc.resolve(s, w.Key, e, r); err != nil {
			return err
		}
	}
	s.again = w.Again
	r, when := enc.stampAndTag(s, e, r)
	line, r, err := enc.startAction(w.Bytes, s, a, r, when)
	if err != nil {
		return err
	}
	if line, err = enc.finishAction(line, s, a, r); err != nil {
		return err
	}
	for _, key := range enc.removed {
		r = r.Without(a, key)
	}
	w.Bytes = line
	if s.operation == opUpdate || s.operation == opUpsert {
		enc.writeUpdate(w, a, r, s.operation == opUpsert)
	} else {
		w.JSON(r)
	}
	w.Bytes = append(w.Bytes, '\n')
	return nil
}

// resolve brings the settings up to date, and compiles only those that have changed.
func (enc *encoder) resolve(s *state, key *plugin.ChunkKey, e *event.Event, r event.Record) (err error) {
	fresh := s.key == nil
	if fresh || s.key.Dialect != key.Dialect {
		s.action = s.action[:0]
	}
	if enc.byEvent && enc.c.Flatten { // expressions see the flattened record
		flat := e.Arena().Events(1)[:1]
		flat[0] = *e
		e = &flat[0]
		e.SetRecord(r)
	}
	for i := range enc.settings {
		setting := &enc.settings[i]
		if !fresh && !setting.varies() {
			continue
		}
		if s.scratch, err = setting.append(s.scratch[:0], key, e); err == nil && (fresh || !bytes.Equal(s.scratch, s.texts[i])) {
			s.action, err = s.action[:0], s.set(i, s.scratch)
		}
		if err != nil {
			s.key = nil
			return fmt.Errorf("%s: %w", setting.param, err)
		}
	}
	s.key = key
	return nil
}

// stampAndTag adds @timestamp and the tag, and returns the time that dates the index.
func (enc *encoder) stampAndTag(s *state, e *event.Event, r event.Record) (event.Record, moment) {
	c, a := enc.c, e.Arena()
	tagFirst := c.isStream() && !c.openSearch
	if c.IncludeTag && tagFirst {
		r = r.With(a, s.tagKey, event.String(e.Tag))
	}
	when := moment{e.Time, time.Local}
	if c.Logstash || c.IncludeTimestamp || c.isStream() {
		r, when = enc.stamp(s, e, r)
	}
	if c.IncludeTag && !tagFirst {
		r = r.With(a, s.tagKey, event.String(e.Tag))
	}
	return r, when
}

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
	if when.Nsec = 0; len(s.action) == 0 || enc.c.Logstash && when != s.actionTime {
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
	for i, c := range s.index {
		if c > '~' {
			return bytes.ToLower(s.index)
		}
		if 'A' <= c && c <= 'Z' {
			s.index[i] = c + 'a' - 'A'
		}
	}
	return s.index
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
