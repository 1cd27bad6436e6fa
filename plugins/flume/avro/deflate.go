package avro

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/klauspost/compress/zlib"
)

// Compression is a parameter that is true for deflate.
type Compression bool

// UnmarshalText reads the name, in any case.
func (c *Compression) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "deflate":
		*c = true
	case "none":
		*c = false
	default:
		return fmt.Errorf("%q is neither none nor deflate", text)
	}
	return nil
}

// A deflated connection is one zlib stream each way, flushed after every write.
type deflated struct {
	net.Conn
	level int
	in    io.Reader
	out   *zlib.Writer
}

func (d *deflated) Read(p []byte) (n int, err error) {
	if d.in == nil {
		if d.in, err = zlib.NewReader(d.Conn); errors.Is(err, zlib.ErrHeader) {
			err = fmt.Errorf("%w; do both ends agree on ssl and compression-type?", err)
		}
	}
	if err == nil {
		n, err = d.in.Read(p)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) { // a peer may leave without ending its stream; frames tell whether that cut anything
		err = io.EOF
	}
	return n, err
}

func (d *deflated) Write(p []byte) (n int, err error) {
	if d.out == nil {
		if d.out, err = zlib.NewWriterLevel(d.Conn, d.level); err != nil {
			return 0, err
		}
	}
	if n, err = d.out.Write(p); err != nil {
		return n, err
	}
	return n, d.out.Flush()
}
