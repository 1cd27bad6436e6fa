package decompress

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// largestFileWindow is what zstd --long=27 needs, and the most that the zstd program takes unasked.
const largestFileWindow = 128 << 20

// Sniff returns what a file holds: unpacked if it starts as gzip or zstd does, and else as it is.
// It refuses the other kinds of compression that it knows. There is no limit on the size.
func Sniff(file io.Reader) (io.ReadCloser, error) {
	source := bufio.NewReaderSize(file, 64<<10)
	head, err := source.Peek(10)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	var other string
	switch {
	case starts("\x1f\x8b"):
		return gzip.NewReader(source)
	case starts("\x28\xb5\x2f\xfd"), starts("\x50\x2a\x4d\x18"): // pzstd starts with a frame to skip
		decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestFileWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case starts("BZh") && bytes.HasSuffix(head, []byte("1AY&SY")):
		other = "bzip2"
	case starts("\xfd7zXZ\x00"):
		other = "xz"
	case starts("\x04\x22\x4d\x18"):
		other = "lz4"
	case starts("PK\x03\x04"):
		other = "zip"
	default:
		return io.NopCloser(source), nil
	}
	return nil, fmt.Errorf("it is packed with %s, and only gzip and zstd can be read; unpack it into a pipe", other)
}
