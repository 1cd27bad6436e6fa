// Package http is Flume's http source and sink.
package http

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/ssl"
	"github.com/runnel-log/runnel/plugin/httpserver"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("flume_http", "Flume's http source: takes events from POST and GET requests to any path, and answers 200 once they are safe.", NewSource)
	plugin.RegisterBufferedOutput("flume_http", "Flume's http sink: posts the body of each event, unless it is empty.", NewSink)
}

// SourceConfig holds the parameters of the source.
type SourceConfig struct {
	flume.Source
	Bind      string   `param:"bind" default:"0.0.0.0" doc:"The address to listen on."`
	Port      int      `param:"port,required" doc:"The port to listen on."`
	Handler   Handler  `param:"handler" default:"org.apache.flume.source.http.JSONHandler" doc:"JSONHandler takes an array of objects with headers and body. BLOBHandler, and org.apache.flume.sink.solr.morphline.BlobHandler, make one event of a request, with its parameters as headers."`
	Mandatory []string `param:"handler.mandatoryParameters" doc:"With BLOBHandler, the parameters that a request must have, with commas between them."`
	MaxBody   int      `param:"handler.maxBlobLength" default:"100000000" doc:"The most bytes in the body of a request, with any handler. A larger one is answered with 413."`
	ssl.Server

	IdleTimeout flume.Millis `param:"ServerConnector.idleTimeout" alias:"idleTimeout" default:"30000" doc:"The milliseconds after which a silent connection is closed."`

	_ plugin.Unneeded `param:"QueuedThreadPool.*" doc:"Jetty is not the server."`
	_ plugin.Unneeded `param:"HttpConfiguration.*" doc:"Jetty is not the server."`
	_ plugin.Unneeded `param:"ServerConnector.*" doc:"Jetty is not the server."`

	_ plugin.Unsupported `param:"SslContextFactory.*,secret" doc:"Use ssl, keystore and the parameters for protocols and cipher suites. To ask clients for certificates, put a proxy in front."`
}

// Handler is a parameter that names the class that reads requests.
type Handler uint8

const (
	jsonHandler Handler = iota
	blobHandler
	typedBlobHandler // also keeps the Content-Type
)

// UnmarshalText looks the class up.
func (h *Handler) UnmarshalText(text []byte) error {
	switch strings.TrimPrefix(string(text), "org.apache.flume.") {
	case "source.http.JSONHandler":
		*h = jsonHandler
	case "source.http.BLOBHandler":
		*h = blobHandler
	case "sink.solr.morphline.BlobHandler":
		*h = typedBlobHandler
	default:
		return flume.NoSuchClass(text, "org.apache.flume.source.http.JSONHandler, or BLOBHandler of the same package")
	}
	return nil
}

const (
	statusMethodNotAllowed = "405 Method Not Allowed"
	statusServerError      = "500 Internal Server Error"
)

type source struct {
	*server.Server
	config SourceConfig
	env    plugin.Env
}

// NewSource returns the source.
func NewSource(env plugin.Env, c SourceConfig) (plugin.Input, error) {
	if c.MaxBody < 1 {
		return nil, plugin.Invalid("handler.maxBlobLength", "must be at least 1")
	}
	address := server.Address{Bind: c.Bind, Port: c.Port}
	listener, err := server.New(env, server.Options{
		Endpoint: address.TCP(), Transport: c.Transport(),
		MaxPending: httpserver.MaxPending(c.MaxBody), IdleTimeout: max(c.IdleTimeout.Duration(), time.Second),
	})
	return &source{listener, c, env}, errors.Join(err, address.Prepare(env))
}

func (s *source) Run(ctx context.Context, out plugin.Emitter) {
	s.Serve(ctx, func(conn *server.Conn) error {
		c := &connection{source: s, stream: out.Stream()}
		c.produceFunc = c.produce
		return httpserver.Serve(ctx, conn, s.config.MaxBody, c.handle)
	})
}

func (c *connection) handle(r *httpserver.Request) httpserver.Response {
	if !r.Header.IsPost() && !r.Header.IsGet() {
		refusal := httpserver.Explain(statusMethodNotAllowed, errors.New("send events with POST or GET"))
		refusal.Headers = []byte("Allow: GET, POST\r\n")
		return refusal
	}
	defer func() { c.load = load{} }()
	if err := c.prepare(r); err != nil {
		c.env.Log().Warn("refused a request", "peer", r.Conn.RemoteAddr(), "error", err)
		if _, ok := errors.AsType[unfit](err); ok {
			return httpserver.Explain(statusServerError, err)
		}
		return httpserver.Explain(httpserver.StatusBadRequest, err)
	}
	if err := r.Store(c.stream, c.produceFunc); err != nil {
		c.env.Log().Error("cannot store the events of a request", "peer", r.Conn.RemoteAddr(), "error", err)
		return httpserver.Explain(httpserver.StatusUnavailable, httpserver.ErrNotStored)
	}
	return httpserver.Response{Status: httpserver.StatusOK}
}
