package httpserver

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
)

// Limits on what precedes the body.
const (
	maxHeadSize = 80 << 10
	MaxHeaders  = 1000
)

func (r *Request) readHead() error {
	head, err := r.awaitHead()
	if err != nil {
		return err
	}
	size := len(head)
	if !bytes.HasSuffix(head, []byte("\r\n\r\n")) { // written by hand, with bare line feeds
		head = bytes.ReplaceAll(bytes.ReplaceAll(head, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
	}
	// As HTTP/1.0, a request is accepted without a Host header, as it is by Fluentd.
	firstLine, _, _ := bytes.Cut(head, []byte("\r"))
	r.KeepAlive = bytes.HasSuffix(firstLine, []byte(" HTTP/1.1"))
	if r.KeepAlive {
		firstLine[len(firstLine)-1] = '0'
	}
	if r.reader.Size() < len(head) {
		r.reader = bufio.NewReaderSize(&r.source, len(head))
	}
	r.source.Reset(head)
	r.reader.Reset(&r.source)
	if err := r.Header.Read(r.reader); err != nil {
		return Explain(StatusBadRequest, errMalformed) // the parser's message would quote the headers, credentials included
	}
	switch connection := rawHeader(head, "connection"); {
	case containsFold(connection, "close"):
		r.KeepAlive = false
	case containsFold(connection, "keep-alive"):
		r.KeepAlive = true
	}
	r.Conn.Discard(size)
	return nil
}

var errMalformed = errors.New("the request line or a header is not valid HTTP/1")

// awaitHead returns the request line and the headers, with the blank line after them.
func (r *Request) awaitHead() ([]byte, error) {
	for searched := 0; ; {
		data, err := r.Conn.Fill(searched + 1)
		if err != nil {
			return nil, cutShort(err, searched)
		}
		if searched == 0 && (data[0] == '\r' || data[0] == '\n') { // some clients end a body with a line break
			r.Conn.Discard(len(data) - len(bytes.TrimLeft(data, "\r\n")))
			continue
		}
		if data[0] < 'A' || data[0] > 'Z' {
			return nil, Explain(StatusBadRequest, errMalformed)
		}
		if end := headEnd(data[:min(len(data), maxHeadSize)], max(searched-2, 0)); end > 0 {
			return data[:end], nil
		}
		searched = len(data)
		if searched >= maxHeadSize {
			return nil, Explain(StatusHeadTooLarge, fmt.Errorf("the headers exceed %d bytes", maxHeadSize))
		}
	}
}

// headEnd returns the offset after the first blank line, or 0.
func headEnd(data []byte, from int) int {
	for {
		i := bytes.IndexByte(data[from:], '\n')
		if i < 0 {
			return 0
		}
		from += i + 1
		if rest := bytes.TrimPrefix(data[from:], []byte("\r")); len(rest) > 0 && rest[0] == '\n' {
			return len(data) - len(rest) + 1
		}
	}
}

// cutShort turns the end of a connection into a fault, if part of a request had arrived.
func cutShort(err error, received int) error {
	if received == 0 {
		return err
	}
	return errors.New("the request is cut short: " + err.Error())
}

func containsFold(text []byte, word string) bool {
	for ; len(text) >= len(word); text = text[1:] {
		if bytes.EqualFold(text[:len(word)], []byte(word)) {
			return true
		}
	}
	return false
}

// rawHeader returns a header's value as it was sent. The parser rewrites Connection to suit the version.
func rawHeader(head []byte, name string) []byte {
	for line := range bytes.Lines(head) {
		if len(line) > len(name) && line[len(name)] == ':' && bytes.EqualFold(line[:len(name)], []byte(name)) {
			return line[len(name)+1:]
		}
	}
	return nil
}
