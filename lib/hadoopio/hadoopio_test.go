package hadoopio

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// unblock reads Hadoop's blocks, with the buffer that Hadoop has.
func unblock(unpack func(room, block []byte) (int, error)) func(io.Reader) (io.Reader, error) {
	return func(r io.Reader) (io.Reader, error) {
		var all bytes.Buffer
		data, err := io.ReadAll(r)
		for room := make([]byte, 256<<10); len(data) > 0 && err == nil; {
			size, packed := binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
			var n int
			n, err = unpack(room, data[8:][:packed])
			if n != int(size) || int(packed) > len(room) {
				return nil, io.ErrShortBuffer
			}
			all.Write(room[:n])
			data = data[8+packed:]
		}
		return &all, err
	}
}

func TestCodecsGiveBackTextAndNoise(t *testing.T) {
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, open := range map[string]func(io.Reader) (io.Reader, error){
		"org.apache.hadoop.io.compress.GzipCodec": func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"DEFAULT":   func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
		"bzip2":     func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }, //nolint:unparam // as the others
		"zstandard": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
		"lz4":       unblock(func(room, block []byte) (int, error) { return lz4.UncompressBlock(block, room) }),
		"SnappyCodec": unblock(func(room, block []byte) (int, error) {
			data, err := snappy.DecodeStrict(room, block)
			return len(data), err
		}),
	} {
		var c Codec
		if err := c.UnmarshalText([]byte(name)); err != nil {
			t.Fatal(err)
		}
		for _, want := range [][]byte{[]byte("x"), bytes.Repeat([]byte("a line of text\n"), 100), noise} {
			packed, kept := bytes.CutPrefix(c.Append([]byte("before"), want), []byte("before"))
			r, err := open(bytes.NewReader(packed))
			if err != nil || !kept {
				t.Fatalf("%s, %d bytes: %v", name, len(want), err)
			}
			if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s gives back %d of %d bytes: %v", name, len(got), len(want), err)
			}
		}
	}
	if err := new(Codec).UnmarshalText([]byte("lzop")); err == nil || !strings.Contains(err.Error(), "gzip") {
		t.Errorf("an unknown codec: %v", err)
	}
}

func TestSequenceLayout(t *testing.T) {
	s := NewSequence(true, Codec{})
	long := strings.Repeat("x", 300)
	got := s.AppendBlock(s.AppendHeader(nil), AppendRecord(AppendRecord(nil, true, 1, []byte("hi")), true, -1, []byte(long)))
	want := "SEQ\x06\x21org.apache.hadoop.io.LongWritable\x19org.apache.hadoop.io.Text\x00\x00\x00\x00\x00\x00" + string(s.sync[:]) +
		"\x00\x00\x00\x0b\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x01\x02hi" +
		"\x00\x00\x01\x37\x00\x00\x00\x08\xff\xff\xff\xff\xff\xff\xff\xff\x8e\x01\x2c" + long +
		"\xff\xff\xff\xff" + string(s.sync[:])
	if string(got) != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
