package httpserver

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/runnel-log/runnel/lib/decompress"
)

// maxChunkLine bounds a chunk's size line, and each trailer.
const maxChunkLine = 4 << 10

var errBadChunk = errors.New("the body's chunks are malformed")

func (r *Request) readBody() error {
	const chunked = -1
	length := r.Header.ContentLength()
	if length > r.bodyLimit {
		return r.tooLarge()
	}
	switch expect := r.Header.Peek("Expect"); {
	case len(expect) == 0:
	case bytes.EqualFold(expect, []byte("100-continue")):
		r.write([]byte("HTTP/1.1 100 Continue\r\n\r\n"))
	default:
		return Explain(StatusExpectationFailed, errors.New("only 100-continue can be expected"))
	}
	switch {
	case length == chunked:
		return r.readChunks()
	case length <= 0:
		return nil
	}
	if _, err := r.Conn.Fill(length); err != nil {
		return cutShort(err, 1)
	}
	r.body = r.Conn.Take(length)
	return nil
}

func (r *Request) tooLarge() error {
	return Explain(StatusBodyTooLarge, fmt.Errorf("the body exceeds body_size_limit, %d bytes", r.bodyLimit))
}

func (r *Request) readChunks() error {
	r.body = r.Conn.NewBuffer()
	for {
		size, err := r.readChunkSize()
		switch {
		case err != nil:
			return err
		case size == 0:
			return r.skipTrailers()
		case size > r.bodyLimit-len(r.body.Bytes):
			return r.tooLarge()
		}
		if err := r.readChunk(size); err != nil {
			return err
		}
	}
}

func (r *Request) readChunkSize() (int, error) {
	line, err := r.awaitLine()
	if err != nil {
		return 0, err
	}
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, strconv.IntSize-1)
	if err != nil {
		return 0, Explain(StatusBadRequest, errBadChunk)
	}
	r.Conn.Discard(len(line))
	return int(size), nil
}

func (r *Request) readChunk(size int) error {
	for size > 0 {
		data, err := r.Conn.Fill(1)
		data = data[:min(len(data), size)]
		if err == nil {
			err = r.body.Grow(len(data))
		}
		if err != nil {
			return cutShort(err, 1)
		}
		r.body.Bytes = append(r.body.Bytes, data...)
		r.Conn.Discard(len(data))
		size -= len(data)
	}
	blank, err := r.skipLine()
	if err == nil && !blank {
		return Explain(StatusBadRequest, errBadChunk)
	}
	return err
}

func (r *Request) skipTrailers() error {
	for range MaxHeaders {
		if blank, err := r.skipLine(); blank || err != nil {
			return err
		}
	}
	return Explain(StatusBadRequest, errBadChunk)
}

func (r *Request) skipLine() (blank bool, err error) {
	line, err := r.awaitLine()
	blank = string(line) == "\r\n"
	r.Conn.Discard(len(line))
	return blank, err
}

// awaitLine returns the line that the pending bytes start with, and its end.
func (r *Request) awaitLine() ([]byte, error) {
	for searched := 0; searched < maxChunkLine; {
		data, err := r.Conn.Fill(searched + 1)
		if err != nil {
			return nil, cutShort(err, 1)
		}
		data = data[:min(len(data), maxChunkLine)]
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
			return data[:searched+i+1], nil
		}
		searched = len(data)
	}
	return nil, Explain(StatusBadRequest, errBadChunk)
}

// Content returns the body, decompressed to at most limit bytes. It may be changed in place.
func (r *Request) Content(limit int64) ([]byte, error) {
	format, compressed := decompress.Lookup(string(r.Header.ContentEncoding()))
	if !compressed {
		return r.body.Bytes, nil
	}
	r.unpacked = r.Conn.NewBuffer()
	err := r.unpacked.Decompress(format, r.body.Bytes, limit)
	return r.unpacked.Bytes, err
}
