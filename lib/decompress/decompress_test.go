package decompress_test

import (
	"bytes"
	"compress/zlib"
	"errors"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/decompress"
)

var formats = []decompress.Format{decompress.Gzip, decompress.Deflate, decompress.Zstd}

func pack(format decompress.Format, data []byte) []byte {
	switch format {
	case decompress.Gzip:
		return compress.Append(nil, compress.GzipFastest, data)
	case decompress.Zstd:
		return compress.Append(nil, compress.Zstd, data)
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func TestLimitIsExact(t *testing.T) {
	data := bytes.Repeat([]byte("a line of a log\n"), 50_000)
	for _, format := range formats {
		packed := pack(format, data)
		got, err := decompress.Append([]byte(">"), format, packed, int64(len(data)))
		if err != nil || string(got) != ">"+string(data) {
			t.Errorf("%s at the limit: %d bytes, %v", format, len(got), err)
		}
		if _, err := decompress.Append(nil, format, packed, int64(len(data)-1)); !errors.Is(err, decompress.ErrTooLarge) {
			t.Errorf("%s past the limit: %v", format, err)
		}
	}
}

func TestBombTakesNoMoreMemoryThanTheLimit(t *testing.T) {
	const limit = 100_000
	for _, format := range formats {
		got, err := decompress.Append(nil, format, pack(format, make([]byte, 8<<20)), limit)
		if !errors.Is(err, decompress.ErrTooLarge) || cap(got) > 2*limit {
			t.Errorf("%s: took %d bytes, %v", format, cap(got), err)
		}
	}
}

func TestZstdWindowIsBounded(t *testing.T) {
	gigabyteWindow := []byte("\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00x")
	if _, err := decompress.Append(nil, decompress.Zstd, gigabyteWindow, 100); err == nil {
		t.Error("the frame was accepted")
	}
}

func TestPiecesInARowReadAsOne(t *testing.T) {
	for _, format := range []decompress.Format{decompress.Gzip, decompress.Zstd} {
		packed := append(pack(format, []byte("one,")), pack(format, []byte("two"))...)
		if got, err := decompress.Append(nil, format, packed, 100); err != nil || string(got) != "one,two" {
			t.Errorf("%s: %q, %v", format, got, err)
		}
	}
}

func TestDamageIsNamedAndSpoilsNoLaterCall(t *testing.T) {
	for _, format := range formats {
		packed := pack(format, []byte("some text"))
		for _, damaged := range [][]byte{[]byte("not compressed"), packed[:len(packed)-3]} {
			_, err := decompress.Append(nil, format, damaged, 100)
			if err == nil || !strings.HasPrefix(err.Error(), "invalid "+format.String()) {
				t.Errorf("%s of %q: %v", format, damaged, err)
			}
			if got, err := decompress.Append(nil, format, packed, 100); err != nil || string(got) != "some text" {
				t.Errorf("%s afterwards: %q, %v", format, got, err)
			}
		}
		if got, err := decompress.Append(nil, format, nil, 100); err != nil || len(got) != 0 {
			t.Errorf("%s of nothing: %q, %v", format, got, err)
		}
	}
}

func TestLookup(t *testing.T) {
	for _, format := range formats {
		if got, ok := decompress.Lookup(format.String()); !ok || got != format {
			t.Errorf("%s gave %s, %v", format, got, ok)
		}
	}
	if _, ok := decompress.Lookup("br"); ok {
		t.Error("found a format that does not exist")
	}
}
