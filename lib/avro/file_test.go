package avro

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"
)

const everyType = `{"type":"record","name":"Node","namespace":"a.b","doc":"x","fields":[
	{"name":"kind","type":{"type":"enum","name":"c.Kind","symbols":["A","B"]}},
	{"name":"id","type":{"type":"fixed","name":"Id","size":2}},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"tags","type":{"type":"map","values":{"type":"array","items":"boolean"}}},
	{"name":"next","type":["null","Node","Id","float"],"default":null}]}`

func valuesOf(data []byte) (values []string, err error) {
	f, err := OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	schema, err := ParseSchema(f.Schema())
	for offset := int64(0); err == nil && offset < int64(len(data)); {
		var block []byte
		var count int64
		if block, count, offset, err = f.Block(nil, offset); err == nil {
			err = schema.Split(block, count, func(value []byte) { values = append(values, string(value)) })
		}
	}
	return values, err
}

func fileOf(codec Codec, schema string, count int, values string) []byte {
	c := NewContainer(codec)
	return c.AppendBlock(c.AppendBlock(c.AppendHeaderFor(nil, schema), count, []byte(values)), count, []byte(values))
}

var nodes = []string{"\x00id\x80\x01\x00\x00", "\x02id\x00\x02\x02k\x04\x01\x00\x00\x00\x02\x00id\x00\x00\x06four"}

func TestFilesAreReadBackInEveryCodec(t *testing.T) {
	for _, codec := range []Codec{Uncompressed, Deflate, Snappy, Bzip2, Zstandard} {
		data := fileOf(codec, everyType, len(nodes), strings.Join(nodes, ""))
		if got, err := valuesOf(data); err != nil || !slices.Equal(got, slices.Repeat(nodes, 2)) {
			t.Errorf("%s: got %q, %v", codec, got, err)
		}
		if _, err := valuesOf(data[:len(data)-1]); !errors.Is(err, ErrTruncated) {
			t.Errorf("%s: a torn file gave %v", codec, err)
		}
	}
}

func TestCanonicalFormAndFingerprint(t *testing.T) {
	const want = `{"name":"a.b.Node","type":"record","fields":[{"name":"kind","type":{"name":"c.Kind","type":"enum","symbols":["A","B"]}},` +
		`{"name":"id","type":{"name":"a.b.Id","type":"fixed","size":2}},{"name":"at","type":"long"},` +
		`{"name":"tags","type":{"type":"map","values":{"type":"array","items":"boolean"}}},{"name":"next","type":["null","a.b.Node","a.b.Id","float"]}]}`
	if s, err := ParseSchema(everyType); err != nil || string(s.canonical) != want {
		t.Errorf("got %s, %v", s.canonical, err)
	}
	if s, _ := ParseSchema(`{"type":"int"}`); hex.EncodeToString(s.Fingerprint()) != "8f5c393f1ad57572" {
		t.Errorf("got %x", s.Fingerprint())
	}
}

func TestValuesThatCostNothingAreBounded(t *testing.T) {
	for _, data := range [][]byte{
		fileOf(Uncompressed, `"null"`, 1<<60, ""),
		fileOf(Uncompressed, `{"type":"array","items":"null"}`, 1, string(appendLong(nil, 1<<60))+"\x00"),
		fileOf(Uncompressed, `{"type":"record","name":"R","fields":[{"name":"a","type":"R"},{"name":"b","type":"R"}]}`, 1, ""),
	} {
		if _, err := valuesOf(data); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%.80q gave %v", data, err)
		}
	}
}

// FuzzFile checks that no file makes the reader panic or loop.
func FuzzFile(f *testing.F) {
	f.Add(fileOf(Uncompressed, everyType, len(nodes), strings.Join(nodes, "")))
	f.Add(fileOf(Snappy, eventSchema, 1, "\x00\x02a"))
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = valuesOf(data) })
}
