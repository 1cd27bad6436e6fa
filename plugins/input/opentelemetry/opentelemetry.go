// Package opentelemetry takes logs over OTLP/HTTP.
package opentelemetry

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/decompress"
	"github.com/runnel-log/runnel/lib/otlp"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpserver"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("opentelemetry", "Takes logs over OTLP/HTTP, in protobuf or JSON. Each request becomes one event, and is answered once that is safe.", New)
}

// idleTimeout outlasts the time for which exporters keep an unused connection.
const idleTimeout = 2 * time.Minute

// Config holds the parameters.
type Config struct {
	Tag       string           `param:"tag,required" doc:"The tag, in which ${type} stands for logs."`
	HTTP      HTTP             `section:"http" doc:"Where to listen."`
	Transport server.Transport `section:"transport" doc:"With the argument tls, serves HTTPS."`

	_ plugin.Unsupported `section:"grpc" doc:"Use <http>, and set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf for the senders."`
}

// HTTP is the <http> section.
type HTTP struct {
	server.Address `defaults:"port=4318"`

	BodySizeLimit          plugin.Size `param:"body_size_limit" default:"32m" doc:"The most bytes in a body. A larger one is answered with 413."`
	DecompressionSizeLimit plugin.Size `param:"decompression_size_limit" default:"256m" doc:"The most bytes that a body may unpack to, and that its JSON may take."`
}

type input struct {
	*server.Server
	HTTP
	env                 plugin.Env
	tag                 string
	typeKey, messageKey event.Key
}

// New builds the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	in := &input{HTTP: c.HTTP, env: env, tag: strings.ReplaceAll(c.Tag, "${type}", "logs"), typeKey: event.NewKey("type"), messageKey: event.NewKey("message")}
	var err error
	in.Server, err = server.New(env, server.Options{
		Endpoint: c.HTTP.TCP(), Transport: c.Transport, MaxPending: httpserver.MaxPending(int(c.HTTP.BodySizeLimit)), IdleTimeout: idleTimeout,
	})
	return in, err
}

// Tags implements [plugin.Tagger].
func (in *input) Tags() []string { return []string{in.tag} }

func (in *input) Run(ctx context.Context, out plugin.Emitter) {
	in.Serve(ctx, func(c *server.Conn) error {
		x := &exporter{input: in, stream: out.Stream()}
		x.produce = x.addEvent
		return httpserver.Serve(ctx, c, int(in.BodySizeLimit), x.answer)
	})
}

// An exporter is one connection.
type exporter struct {
	*input
	stream  plugin.Stream
	produce plugin.Producer
	message []byte // of the request in hand
}

func (x *exporter) addEvent(b *event.Batch, _ func()) {
	b.Tag = x.tag
	b.Add(b.Now(), append(b.Arena.Record(2),
		event.Field{Key: x.typeKey, Value: event.String(otlp.RecordType)}, event.Field{Key: x.messageKey, Value: event.Bytes(x.message)}))
	x.message = nil
}

var (
	errPath     = errors.New("only logs are taken, at " + otlp.LogsPath)
	errMethod   = errors.New("logs are sent with POST")
	errType     = errors.New("the Content-Type must be " + otlp.Protobuf + " or " + otlp.JSON)
	errEncoding = errors.New("the Content-Encoding must be gzip, deflate or zstd")
)

func (x *exporter) answer(r *httpserver.Request) httpserver.Response {
	path, _, _ := bytes.Cut(r.Header.RequestURI(), []byte("?"))
	mediaType, _, _ := bytes.Cut(r.Header.ContentType(), []byte(";"))
	isJSON := bytes.EqualFold(bytes.TrimSpace(mediaType), []byte(otlp.JSON))
	switch {
	case string(path) != otlp.LogsPath:
		return x.refuse(r, httpserver.StatusNotFound, isJSON, errPath)
	case !r.Header.IsPost():
		return x.refuse(r, httpserver.StatusMethodNotAllowed, isJSON, errMethod)
	case !isJSON && !bytes.EqualFold(bytes.TrimSpace(mediaType), []byte(otlp.Protobuf)):
		return x.refuse(r, httpserver.StatusUnsupportedType, true, errType)
	}
	memory := workspaces.Get().(*workspace)
	defer memory.release()
	message, err := x.read(r, isJSON, memory)
	switch {
	case errors.Is(err, decompress.ErrTooLarge), errors.Is(err, otlp.ErrTooLarge):
		return x.refuse(r, httpserver.StatusBodyTooLarge, isJSON, err)
	case errors.Is(err, server.ErrStopped), errors.Is(err, plugin.ErrReload): // while it waited for memory
		return status(httpserver.StatusUnavailable, isJSON, httpserver.ErrNotStored)
	case err != nil:
		return x.refuse(r, httpserver.StatusBadRequest, isJSON, err)
	}
	if string(message) != "{}" {
		x.message = message
		if err := r.Store(x.stream, x.produce); err != nil {
			x.env.Log().Error("cannot store the logs of a request", "peer", r.Conn.RemoteAddr(), "error", err)
			return status(httpserver.StatusUnavailable, isJSON, httpserver.ErrNotStored)
		}
	}
	if isJSON {
		return httpserver.Response{Status: httpserver.StatusOK, ContentType: otlp.JSON, Body: "{}"}
	}
	return httpserver.Response{Status: httpserver.StatusOK, ContentType: otlp.Protobuf}
}

// read checks the request, and returns it in the JSON that Fluentd's plugin gives: protobuf's own, but for ids that came in hexadecimal.
func (x *exporter) read(r *httpserver.Request, isJSON bool, memory *workspace) ([]byte, error) {
	encoding := r.Header.ContentEncoding()
	if _, known := decompress.Lookup(string(encoding)); !known && len(encoding) > 0 && string(encoding) != "identity" {
		return nil, errEncoding
	}
	content, err := r.Content(int64(x.DecompressionSizeLimit))
	if err == nil && isJSON {
		content, err = otlp.AppendProtobuf(memory.protobuf[:0], r.Arena, otlp.Request, bytes.TrimPrefix(content, []byte("\ufeff")))
		memory.protobuf = content
	}
	if err != nil {
		return nil, err
	}
	style := otlp.Style{HexIDs: isJSON, Limit: int(x.DecompressionSizeLimit)}
	memory.json, err = style.AppendJSON(memory.json[:0], otlp.Request, content)
	return memory.json, err
}

// A workspace is the memory in which a request is converted. A usual batch is larger than what an arena keeps.
type workspace struct{ protobuf, json []byte }

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) release() {
	const mostKept = 8 << 20
	if cap(w.protobuf)+cap(w.json) <= mostKept {
		workspaces.Put(w)
	}
}

func (x *exporter) refuse(r *httpserver.Request, code string, isJSON bool, err error) httpserver.Response {
	x.env.Log().Warn("refused a request", "peer", r.Conn.RemoteAddr(), "error", err)
	return status(code, isJSON, err)
}

// status gives a reason as OTLP does: in the message of a google.rpc.Status.
func status(code string, isJSON bool, err error) httpserver.Response {
	const messageTag = 2<<3 | 2
	reason := []byte(strings.ToValidUTF8(err.Error(), "?"))
	if isJSON {
		return httpserver.Response{Status: code, ContentType: otlp.JSON, Body: string(event.AppendJSONString([]byte(`{"message":`), reason)) + "}"}
	}
	body := append(binary.AppendUvarint([]byte{messageTag}, uint64(len(reason))), reason...)
	return httpserver.Response{Status: code, ContentType: otlp.Protobuf, Body: string(body)}
}
