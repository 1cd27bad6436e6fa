// Package httpserver speaks HTTP/1 on the connections of a [server.Server], for inputs that take events from requests.
// Bodies count against the memory that all connections share, and a steady client causes no allocation.
package httpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/valyala/fasthttp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/server"
)

// ErrNotStored is what to tell a client when [Request.Store] fails. The true reason may name paths and servers.
var ErrNotStored = errors.New("the events could not be stored; send them again")

// MaxPending returns the value of [server.Options.MaxPending] that goes with a limit on bodies.
func MaxPending(bodyLimit int) int { return max(bodyLimit, maxHeadSize+1) }

// A Request is valid until it has been answered. Requests are pooled, so that a connection between two holds nothing.
type Request struct {
	Conn   *server.Conn
	Header fasthttp.RequestHeader
	// Arena is for what outlasts the batches of the request's events.
	Arena *event.Arena
	// KeepAlive may be cleared, to end the connection after the answer.
	KeepAlive bool

	bodyLimit int
	source    bytes.Reader
	reader    *bufio.Reader // of source
	body      server.Buffer
	unpacked  server.Buffer
	memory    *event.Batch // owns Arena
	output    []byte
	ack       plugin.Ack
	stored    chan error
}

var requests sync.Pool

// Serve answers the requests on c until it ends. A body of more than bodyLimit bytes is refused unread.
func Serve(ctx context.Context, c *server.Conn, bodyLimit int, handle func(*Request) Response) error {
	for {
		if _, err := c.Fill(1); err != nil {
			return err
		}
		if keepAlive, err := exchange(ctx, c, bodyLimit, handle); !keepAlive {
			return err
		}
	}
}

// exchange reads one request and answers it.
func exchange(ctx context.Context, c *server.Conn, bodyLimit int, handle func(*Request) Response) (keepAlive bool, err error) {
	r := newRequest(c, bodyLimit)
	defer r.recycle()

	if err = r.readHead(); err == nil {
		err = r.readBody()
	}
	answer, refused := errors.AsType[Response](err)
	if err == nil {
		answer = handle(r)
	} else if !refused {
		return false, err
	}
	r.releaseBody()
	keepAlive = err == nil && r.KeepAlive && (ctx.Err() == nil || c.Buffered() > 0)
	r.send(answer, keepAlive)
	return keepAlive, err
}

// Store emits the request's events, gives up its content, and waits until they are safe.
func (r *Request) Store(stream plugin.Stream, produce plugin.Producer) error {
	stream.Emit(r.ack, produce)
	r.releaseBody()
	return <-r.stored
}

func newRequest(c *server.Conn, bodyLimit int) *Request {
	r, ok := requests.Get().(*Request)
	if !ok {
		r = &Request{memory: event.NewBatch(), stored: make(chan error, 1)}
		r.Arena, r.reader = r.memory.Arena, bufio.NewReader(&r.source)
		r.ack = plugin.Ack{Source: plugin.Waiting, Done: func(err error) { r.stored <- err }}
	}
	r.Conn, r.bodyLimit, r.KeepAlive = c, bodyLimit, false
	return r
}

func (r *Request) releaseBody() {
	r.body.Release()
	r.unpacked.Release()
}

func (r *Request) recycle() {
	r.releaseBody()
	r.memory.Reset()
	r.Header.Reset()
	r.source.Reset(nil)
	r.Conn = nil
	if len(r.stored) == 0 { // else a panic has come between Emit and its acknowledgement
		requests.Put(r)
	}
}
