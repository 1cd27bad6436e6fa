package http

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/valyala/fasthttp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/server"
)

const (
	maxHeadSize = 80 << 10
	maxHeaders  = 1000
)

// A request is the state of one exchange. Requests are pooled, so that a connection between two holds nothing.
type request struct {
	in   *input
	conn *server.Conn

	header    fasthttp.RequestHeader
	source    bytes.Reader
	reader    *bufio.Reader // of source
	keepAlive bool

	body     server.Buffer
	unpacked server.Buffer
	memory   *event.Batch // for what outlasts the batches of the request's events
	query    []param
	load     load
	output   []byte
	ack      plugin.Ack
	stored   chan error
	produce  plugin.Producer
}

var requests sync.Pool

func newRequest(in *input, c *server.Conn) *request {
	r, ok := requests.Get().(*request)
	if !ok {
		r = &request{memory: event.NewBatch(), stored: make(chan error, 1)}
		r.reader = bufio.NewReader(&r.source)
		r.ack = plugin.Ack{Source: plugin.Waiting, Done: func(err error) { r.stored <- err }}
		r.produce = r.load.produce
	}
	r.in, r.conn, r.keepAlive = in, c, false
	return r
}

func (r *request) releaseBody() {
	r.body.Release()
	r.unpacked.Release()
}

func (r *request) recycle() {
	r.releaseBody()
	r.memory.Reset()
	r.header.Reset()
	r.source.Reset(nil)
	r.in, r.conn, r.load = nil, nil, load{}
	if len(r.stored) == 0 { // else a panic has come between Emit and its acknowledgement
		requests.Put(r)
	}
}

// serve returns the answer to the request. An error ends the connection; if it is a [response], after that is sent.
func (r *request) serve(stream plugin.Stream) (response, error) {
	if err := r.readHead(); err != nil {
		return response{}, err
	}
	if err := r.readBody(); err != nil {
		return response{}, err
	}
	switch {
	case r.header.IsGet(): // a health check
		r.keepAlive = false
		return response{status: statusOK}, nil
	case r.header.IsOptions():
		r.keepAlive = false
		return r.in.cors.preflight(&r.header, r.memory.Arena), nil
	}
	origin := r.header.Peek("Origin")
	if !r.in.cors.admits(origin) {
		r.keepAlive = false
		return response{status: statusForbidden}, nil
	}
	answer := r.store(stream)
	answer.headers = r.in.cors.headers(origin, r.memory.Arena)
	return answer, nil
}

// store emits the request's events and waits until they are safe.
func (r *request) store(stream plugin.Stream) response {
	err := r.prepare()
	if err == nil {
		stream.Emit(r.ack, r.produce)
		r.releaseBody()
		if err := <-r.stored; err != nil {
			return r.failure(statusUnavailable, "cannot store the events of a request", err)
		}
		err = r.load.refusal
	}
	if err != nil {
		return r.failure(statusBadRequest, "refused a request", err)
	}
	return r.in.success
}

func (r *request) failure(status, message string, err error) response {
	if r.in.config.DumpErrorLog {
		r.in.env.Log().Error(message, "peer", r.conn.RemoteAddr(), "error", err)
	}
	if status == statusUnavailable {
		err = errNotStored // the reason may name paths and servers
	}
	return explain(status, err)
}

var errNotStored = errors.New("the events could not be stored; send them again")

func (r *request) readHead() error {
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
	if r.keepAlive = bytes.HasSuffix(firstLine, []byte(" HTTP/1.1")); r.keepAlive {
		firstLine[len(firstLine)-1] = '0'
	}
	if r.reader.Size() < len(head) {
		r.reader = bufio.NewReaderSize(&r.source, len(head))
	}
	r.source.Reset(head)
	r.reader.Reset(&r.source)
	if err := r.header.Read(r.reader); err != nil {
		return explain(statusBadRequest, errMalformed) // the parser's message would quote the headers, credentials included
	}
	switch connection := rawHeader(head, "connection"); {
	case containsFold(connection, "close"):
		r.keepAlive = false
	case containsFold(connection, "keep-alive"):
		r.keepAlive = true
	}
	r.conn.Discard(size)
	return nil
}

var errMalformed = errors.New("the request line or a header is not valid HTTP/1")

// awaitHead returns the request line and the headers, with the blank line after them.
func (r *request) awaitHead() ([]byte, error) {
	for searched := 0; ; {
		data, err := r.conn.Fill(searched + 1)
		if err != nil {
			return nil, cutShort(err, searched)
		}
		if searched == 0 && (data[0] == '\r' || data[0] == '\n') { // some clients end a body with a line break
			r.conn.Discard(len(data) - len(bytes.TrimLeft(data, "\r\n")))
			continue
		}
		if data[0] < 'A' || data[0] > 'Z' {
			return nil, explain(statusBadRequest, errMalformed)
		}
		if end := headEnd(data[:min(len(data), maxHeadSize)], max(searched-2, 0)); end > 0 {
			return data[:end], nil
		}
		if searched = len(data); searched >= maxHeadSize {
			return nil, explain(statusHeadTooLarge, fmt.Errorf("the headers exceed %d bytes", maxHeadSize))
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
