package spooldir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/follow"
)

// lines makes an event of each line. Its blocks hold UTF-8.
type lines struct {
	config      *Config
	from        io.ReaderAt
	start, size int64 // start is after any byte order mark
	newline     follow.Newline
	decoding    charset.Conversion
}

func newLines(c *Config, from io.ReaderAt, size int64) (*lines, error) {
	var head [utf8.UTFMax]byte
	n, err := from.ReadAt(head[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	encoding, mark := c.Input.Of(head[:n])
	d := &lines{config: c, from: from, start: int64(mark), size: size, newline: flume.Recode(new(event.Arena), []byte("\n"), flume.UTF8, encoding)}
	d.decoding = charset.Conversion{From: encoding, ReplaceInvalid: c.OnError != "fail", ReplaceUndefined: c.OnError != "fail"}
	if c.OnError == "ignore" {
		d.decoding.Replacement = []byte{}
	}
	return d, nil
}

func (d *lines) read(blk *block, offset int64) (int64, error) {
	offset = max(offset, d.start)
	if err := d.fillWithLines(blk, offset); err != nil {
		return 0, err
	}
	next := offset + int64(len(blk.data))
	if d.decoding.From.IsUTF8() && utf8.Valid(blk.data) {
		return next, nil
	}
	decoded, err := d.decoding.Append(make([]byte, 0, len(blk.data)), blk.data)
	if err != nil {
		const advice = "set inputCharset or decodeErrorPolicy"
		return 0, fmt.Errorf("%w, in line %d counted from byte %d; %s", err, bytes.Count(decoded, []byte("\n"))+1, offset, advice)
	}
	blk.data = decoded
	return next, nil
}

// fillWithLines reads whole lines, or as much of one as an event may hold.
func (d *lines) fillWithLines(blk *block, offset int64) error {
	left := d.size - offset
	for size := int64(blockSize); ; size *= 4 {
		if err := blk.fill(d.from, offset, min(size, left)); err != nil || size >= left {
			return err
		}
		end := d.newline.LastEnd(blk.data)
		if end == 0 && size >= follow.DefaultMaxSize {
			end = d.lastBoundary(blk.data)
		}
		if end > 0 {
			blk.data = blk.data[:end]
			return nil
		}
	}
}

// lastBoundary returns a place near the end of text at which no character is cut.
func (d *lines) lastBoundary(text []byte) int {
	strict := charset.Conversion{From: d.decoding.From}
	for end := len(text); end > len(text)-utf8.UTFMax; end-- {
		if _, err := strict.Append(nil, text[:end]); err == nil {
			return end
		}
	}
	return len(text)
}

func (d *lines) split(b *event.Batch, blk *block, add func([]byte)) {
	if output := d.config.Output; !output.IsUTF8() {
		plain := add
		add = func(body []byte) { plain(flume.Recode(b.Arena, body, flume.UTF8, output)) }
	}
	if d.size == d.start {
		add(nil) // as Flume does for an empty file
	}
	for line := range bytes.Lines(blk.data) {
		line, ended := bytes.CutSuffix(line, []byte("\n"))
		if limit := d.config.MaxLine; limit != nil {
			for end := prefix(line, *limit); end > 0; end = prefix(line, *limit) {
				add(line[:end])
				line = line[end:]
			}
		}
		if ended || len(line) > 0 {
			add(line)
		}
	}
}

func (*lines) headers() event.Record { return nil }

// prefix returns the size of the first n characters of text, counted as Java does, or 0 if it has fewer.
func prefix(text []byte, n int) (size int) {
	if len(text) < n {
		return 0
	}
	for size < len(text) {
		r, width := utf8.DecodeRune(text[size:])
		size, n = size+width, n-utf16.RuneLen(r)
		if n <= 0 {
			return size
		}
	}
	return 0
}
