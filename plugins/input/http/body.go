package http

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

func (r *request) readBody() error {
	const chunked = -1
	length := r.header.ContentLength()
	if length > int(r.in.config.BodySizeLimit) {
		return r.tooLarge()
	}
	switch expect := r.header.Peek("Expect"); {
	case len(expect) == 0:
	case bytes.EqualFold(expect, []byte("100-continue")):
		r.write([]byte("HTTP/1.1 100 Continue\r\n\r\n"))
	default:
		return explain(statusExpectationFailed, errors.New("only 100-continue can be expected"))
	}
	switch {
	case length == chunked:
		return r.readChunks()
	case length <= 0:
		return nil
	}
	if _, err := r.conn.Fill(length); err != nil {
		return cutShort(err, 1)
	}
	r.body = r.conn.Take(length)
	return nil
}

func (r *request) tooLarge() error {
	return explain(statusBodyTooLarge, fmt.Errorf("the body exceeds body_size_limit, %d bytes", r.in.config.BodySizeLimit))
}

func (r *request) readChunks() error {
	r.body = r.conn.NewBuffer()
	for {
		size, err := r.readChunkSize()
		switch {
		case err != nil:
			return err
		case size == 0:
			return r.skipTrailers()
		case size > int(r.in.config.BodySizeLimit)-len(r.body.Bytes):
			return r.tooLarge()
		}
		if err := r.readChunk(size); err != nil {
			return err
		}
	}
}

func (r *request) readChunkSize() (int, error) {
	line, err := r.awaitLine()
	if err != nil {
		return 0, err
	}
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, strconv.IntSize-1)
	if err != nil {
		return 0, explain(statusBadRequest, errBadChunk)
	}
	r.conn.Discard(len(line))
	return int(size), nil
}

func (r *request) readChunk(size int) error {
	for size > 0 {
		data, err := r.conn.Fill(1)
		data = data[:min(len(data), size)]
		if err == nil {
			err = r.body.Grow(len(data))
		}
		if err != nil {
			return cutShort(err, 1)
		}
		r.body.Bytes = append(r.body.Bytes, data...)
		r.conn.Discard(len(data))
		size -= len(data)
	}
	blank, err := r.skipLine()
	if err == nil && !blank {
		return explain(statusBadRequest, errBadChunk)
	}
	return err
}

func (r *request) skipTrailers() error {
	for range maxHeaders {
		if blank, err := r.skipLine(); blank || err != nil {
			return err
		}
	}
	return explain(statusBadRequest, errBadChunk)
}

func (r *request) skipLine() (blank bool, err error) {
	line, err := r.awaitLine()
	blank = string(line) == "\r\n"
	r.conn.Discard(len(line))
	return blank, err
}

// awaitLine returns the line that the pending bytes start with, and its end.
func (r *request) awaitLine() ([]byte, error) {
	for searched := 0; searched < maxChunkLine; {
		data, err := r.conn.Fill(searched + 1)
		if err != nil {
			return nil, cutShort(err, 1)
		}
		data = data[:min(len(data), maxChunkLine)]
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
			return data[:searched+i+1], nil
		}
		searched = len(data)
	}
	return nil, explain(statusBadRequest, errBadChunk)
}

// content returns the body, decompressed. It may be changed in place.
func (r *request) content() ([]byte, error) {
	format, compressed := decompress.Lookup(string(r.header.ContentEncoding()))
	if !compressed {
		return r.body.Bytes, nil
	}
	r.unpacked = r.conn.NewBuffer()
	err := r.unpacked.Decompress(format, r.body.Bytes, int64(r.in.config.DecompressionSizeLimit))
	return r.unpacked.Bytes, err
}
