// Package genid gives each event an id, so that sending it twice makes one document.
package genid

import (
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	const doc = "Adds an id for id_key: a random one, or a hash of the record."
	plugin.RegisterFilter("elasticsearch_genid", doc, func(_ plugin.Env, c Config) (plugin.Filter, error) {
		return &filter{Config: c, sortFields: true}, nil
	})
	plugin.RegisterFilter("opensearch_genid", doc, func(_ plugin.Env, c Config) (plugin.Filter, error) {
		return &filter{Config: c}, nil
	})
}

// Config holds the filter's parameters.
type Config struct {
	Key         event.Key   `param:"hash_id_key" default:"_hash" doc:"The field for the id."`
	FromRecord  bool        `param:"use_record_as_seed" doc:"Hash the record, so that equal events get equal ids. Otherwise the id is random."`
	WholeRecord bool        `param:"use_entire_record" doc:"Hash every field."`
	Fields      []event.Key `param:"record_keys" doc:"The fields to hash, unless use_entire_record is set."`
	WithTag     bool        `param:"include_tag_in_seed" doc:"Hash the tag too."`
	WithTime    bool        `param:"include_time_in_seed" doc:"Hash the time too, in whole seconds."`
	Separator   string      `param:"separator" default:"_" doc:"What joins the values that are hashed."`
	Hash        string      `param:"hash_type" default:"sha1" enum:"md5,sha1,sha256,sha512" doc:"The hash function."`
}

// Prepare checks that there is something to hash.
func (c *Config) Prepare(plugin.Env) error {
	if c.FromRecord && !c.WholeRecord && len(c.Fields) == 0 {
		return plugin.Invalid("use_record_as_seed", "needs record_keys or use_entire_record")
	}
	return nil
}

type filter struct {
	Config
	sortFields bool // only the Elasticsearch plugin does
}

func (f *filter) Filter(_ plugin.Flow, b *event.Batch) {
	const uuidBytes = 16
	var random []byte
	if !f.FromRecord {
		random = b.Arena.Alloc(uuidBytes * len(b.Events))
		_, _ = rand.Read(random) // it never fails
	}
	scratch := b.Arena.Scratch()
	for i := range b.Events {
		e := &b.Events[i]
		if f.FromRecord {
			scratch = f.digest(f.appendSeed(scratch[:0], e))
		} else {
			scratch = appendUUID(scratch[:0], random[i*uuidBytes:][:uuidBytes])
		}
		id := b.Arena.Alloc(base64.StdEncoding.EncodedLen(len(scratch)))
		base64.StdEncoding.Encode(id, scratch)
		e.Set(f.Key, event.Bytes(id))
	}
	b.Arena.Discard(scratch)
}

// appendUUID spells 16 random bytes as a UUID of version 4.
func appendUUID(dst, random []byte) []byte {
	random[6], random[8] = random[6]&0x0f|0x40, random[8]&0x3f|0x80
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, random = append(hex.AppendEncode(dst, random[:size]), '-'), random[size:]
	}
	return hex.AppendEncode(dst, random)
}

func (f *filter) appendSeed(dst []byte, e *event.Event) []byte {
	a, r := e.Arena(), e.Record()
	if f.WithTag {
		dst = append(append(dst, e.Tag...), f.Separator...)
	}
	if f.WithTime {
		dst = append(strconv.AppendInt(dst, e.Time.Sec, 10), f.Separator...)
	}
	if !f.WholeRecord {
		values := a.Values(len(f.Fields))
		for _, key := range f.Fields {
			v, _ := r.Get(key)
			values = append(values, v)
		}
		return f.appendJoined(dst, a, values)
	}
	if f.sortFields {
		r = r.Clone(a)
		slices.SortFunc(r, func(x, y event.Field) int { return bytes.Compare(x.Key.Bytes(), y.Key.Bytes()) })
	}
	for _, field := range r {
		dst = field.Value.AppendText(append(append(append(dst, '|'), field.Key.Bytes()...), '|'), a)
	}
	return dst
}

// appendJoined is Ruby's Array#join, which joins nested arrays too.
func (f *filter) appendJoined(dst []byte, a *event.Arena, values []event.Value) []byte {
	for i, v := range values {
		if i > 0 {
			dst = append(dst, f.Separator...)
		}
		if v.Kind() == event.KindArray {
			dst = f.appendJoined(dst, a, v.Array(a))
		} else {
			dst = v.AppendText(dst, a)
		}
	}
	return dst
}

// digest overwrites seed with its hash.
func (f *filter) digest(seed []byte) []byte {
	switch f.Hash {
	case "md5":
		sum := md5.Sum(seed)
		return append(seed[:0], sum[:]...)
	case "sha256":
		sum := sha256.Sum256(seed)
		return append(seed[:0], sum[:]...)
	case "sha512":
		sum := sha512.Sum512(seed)
		return append(seed[:0], sum[:]...)
	}
	sum := sha1.Sum(seed)
	return append(seed[:0], sum[:]...)
}
