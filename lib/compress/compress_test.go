package compress_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/runnel-log/runnel/lib/compress"
)

func unpack(t *testing.T, method compress.Method, packed io.Reader) []byte {
	t.Helper()
	var r io.Reader
	var err error
	if method == compress.Zstd {
		r, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
	} else {
		r, err = gzip.NewReader(packed)
	}
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestWritersAreCleanAfterAFailure(t *testing.T) {
	data := bytes.Repeat([]byte("a line of a log\n"), 30_000)
	for _, method := range []compress.Method{compress.Gzip, compress.GzipFastest, compress.GzipSmallest, compress.Zstd} {
		if err := compress.Copy(method, fullDisk{}, bytes.NewReader(data)); !errors.Is(err, os.ErrClosed) {
			t.Errorf("method %d hid the failure: %v", method, err)
		}
		var packed bytes.Buffer
		if err := compress.Copy(method, &packed, bytes.NewReader(data)); err != nil || packed.Len() > len(data)/10 {
			t.Errorf("method %d: %d bytes, %v", method, packed.Len(), err)
		}
		if !bytes.Equal(unpack(t, method, &packed), data) {
			t.Errorf("method %d changed the data", method)
		}
	}
}

func TestAppendKeepsWhatCameBefore(t *testing.T) {
	packed, ok := bytes.CutPrefix(compress.Append([]byte("head"), compress.Zstd, []byte("text")), []byte("head"))
	if !ok || string(unpack(t, compress.Zstd, bytes.NewReader(packed))) != "text" {
		t.Errorf("got %q", packed)
	}
}
