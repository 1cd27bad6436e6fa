package http

import (
	"sync"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpserver"
)

const emptyGIF = "GIF89a\x01\x00\x01\x00\x80\xff\x00\xff\xff\xff\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"

// A request is the state of one exchange. Requests are pooled, so that a connection between two holds nothing.
type request struct {
	*httpserver.Request
	in      *input
	query   []param
	load    load
	produce plugin.Producer
}

var requests sync.Pool

// answer serves one request.
func (in *input) answer(received *httpserver.Request, stream plugin.Stream) httpserver.Response {
	r, ok := requests.Get().(*request)
	if !ok {
		r = new(request)
		r.produce = r.load.produce
	}
	r.Request, r.in = received, in
	answer := r.serve(stream)
	r.Request, r.in, r.load = nil, nil, load{}
	requests.Put(r)
	return answer
}

func (r *request) serve(stream plugin.Stream) httpserver.Response {
	switch {
	case r.Header.IsGet(): // a health check
		r.KeepAlive = false
		return httpserver.Response{Status: httpserver.StatusOK}
	case r.Header.IsOptions():
		r.KeepAlive = false
		return r.in.cors.preflight(&r.Header, r.Arena)
	}
	origin := r.Header.Peek("Origin")
	if !r.in.cors.admits(origin) {
		r.KeepAlive = false
		return httpserver.Response{Status: httpserver.StatusForbidden}
	}
	answer := r.store(stream)
	answer.Headers = r.in.cors.headers(origin, r.Arena)
	return answer
}

// store emits the request's events and waits until they are safe.
func (r *request) store(stream plugin.Stream) httpserver.Response {
	err := r.prepare()
	if err == nil {
		if err := r.Store(stream, r.produce); err != nil {
			r.logFailure("cannot store the events of a request", err)
			return httpserver.Explain(httpserver.StatusUnavailable, httpserver.ErrNotStored)
		}
		err = r.load.refusal
	}
	if err != nil {
		r.logFailure("refused a request", err)
		return httpserver.Explain(httpserver.StatusBadRequest, err)
	}
	return r.in.success
}

func (r *request) logFailure(message string, err error) {
	if r.in.config.DumpErrorLog {
		r.in.env.Log().Error(message, "peer", r.Conn.RemoteAddr(), "error", err)
	}
}

func successResponse(c Config) httpserver.Response {
	switch {
	case c.RespondWithEmptyImg:
		return httpserver.Response{Status: httpserver.StatusOK, ContentType: "image/gif; charset=utf-8", Body: emptyGIF}
	case c.Use204Response:
		return httpserver.Response{Status: httpserver.StatusNoContent}
	}
	return httpserver.Response{Status: httpserver.StatusOK}
}
