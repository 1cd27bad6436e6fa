// Package http takes events from HTTP requests.
package http

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpserver"
	"github.com/runnel-log/runnel/plugin/server"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

func init() {
	plugin.RegisterInput("http", "Takes events from HTTP requests, tagged by their path. A request is answered once its events are safe.", New)
	plugin.RegisterParser("in_http", "What the http input does unless <parse> names a type: it reads JSON, NDJSON or MessagePack, as the request says.", newTimeRule)
}

// Config holds the parameters of the http input.
type Config struct {
	server.Address `defaults:"port=9880"`
	Transport      server.Transport `section:"transport" doc:"With the argument tls, serves HTTPS."`
	Parser         plugin.Parser    `section:"parse" defaults:"@type=in_http" doc:"How a body becomes events. Without it, the Content-Type decides."`

	BodySizeLimit          plugin.Size   `param:"body_size_limit" default:"32m" doc:"The most bytes in a body. A larger one is answered with 413."`
	DecompressionSizeLimit plugin.Size   `param:"decompression_size_limit" default:"256m" doc:"The most bytes that a compressed body may unpack to."`
	KeepaliveTimeout       time.Duration `param:"keepalive_timeout" default:"10s" doc:"How long a silent connection stays open."`

	AddTagPrefix   string `param:"add_tag_prefix" doc:"Goes before the tag, with a dot."`
	AddHTTPHeaders bool   `param:"add_http_headers" doc:"Add each header as a field named like HTTP_USER_AGENT."`
	AddQueryParams bool   `param:"add_query_params" doc:"Add each query parameter as a field named like QUERY_USER_ID."`
	AddRemoteAddr  bool   `param:"add_remote_addr" doc:"Add REMOTE_ADDR: the first address in X-Forwarded-For, or else the peer's."`

	CORSAllowOrigins     []string `param:"cors_allow_origins" doc:"The origins whose pages may send events. Each may hold one *."`
	CORSAllowCredentials bool     `param:"cors_allow_credentials" doc:"Let those pages send cookies and read the answer."`

	RespondWithEmptyImg bool `param:"respond_with_empty_img" doc:"Answer with a GIF of one pixel."`
	Use204Response      bool `param:"use_204_response" doc:"Answer with 204 instead of 200."`
	DumpErrorLog        bool `param:"dump_error_log" default:"true" doc:"Log the requests that fail."`

	_ plugin.Unneeded `param:"backlog" doc:"The queue of new connections is always as long as the system allows."`
}

type input struct {
	*server.Server
	config  Config
	env     plugin.Env
	cors    cors
	times   *timeRule       // nil if <parse> names a type
	seconds *timeopt.Parser // for the time parameter
	success httpserver.Response

	tagPrefix     string
	remoteAddrKey event.Key
}

// New builds the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	in := &input{
		config:        c,
		env:           env,
		cors:          cors{c.CORSAllowOrigins, env.Given("cors_allow_origins"), c.CORSAllowCredentials},
		success:       successResponse(c),
		remoteAddrKey: event.NewKey("REMOTE_ADDR"),
	}
	in.times, _ = c.Parser.(*timeRule)
	if c.AddTagPrefix != "" {
		in.tagPrefix = c.AddTagPrefix + "."
	}
	var err error
	if in.seconds, err = new(timeopt.Options).NewParser(env, timeopt.Float); err != nil {
		return nil, err
	}
	in.Server, err = server.New(env, server.Options{
		Endpoint:    c.TCP(),
		Transport:   c.Transport,
		MaxPending:  httpserver.MaxPending(int(c.BodySizeLimit)),
		IdleTimeout: max(c.KeepaliveTimeout, time.Second),
	})
	if c.CORSAllowCredentials && (!in.cors.enabled || slices.Contains(c.CORSAllowOrigins, "*")) {
		err = errors.Join(err, plugin.Invalid("cors_allow_credentials", "needs cors_allow_origins to name the origins, without a lone *"))
	}
	if env.Given("add_tag_prefix") && c.AddTagPrefix == "" {
		err = errors.Join(err, plugin.Invalid("add_tag_prefix", "must not be empty"))
	}
	return in, err
}

func (in *input) Run(ctx context.Context, out plugin.Emitter) {
	in.Serve(ctx, func(c *server.Conn) error {
		stream := out.Stream()
		return httpserver.Serve(ctx, c, int(in.config.BodySizeLimit), func(r *httpserver.Request) httpserver.Response {
			return in.answer(r, stream)
		})
	})
}

// Tags implements [plugin.Tagger].
func (in *input) Tags() []string { return []string{in.tagPrefix + "**"} }
