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
		name = strings.TrimSpace(name)
		if name != "" {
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
		s.scratch, err = setting.append(s.scratch[:0], key, e)
		if err == nil && (fresh || !bytes.Equal(s.scratch, s.texts[i])) {
			s.action = s.action[:0]
			err = s.set(i, s.scratch)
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
