// Package opentelemetry sends logs over OTLP/HTTP.
package opentelemetry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/otlp"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

func init() {
	plugin.RegisterBufferedOutput("opentelemetry", "Sends logs over OTLP/HTTP: those from the opentelemetry input as they came, and any other event as one log record.", New)
}

// maxAnswer is how much of an answer is searched for word of rejected records.
const maxAnswer = 64 << 10

type output struct {
	Config
	log        *slog.Logger
	client     *httpclient.Client
	resource   event.Record
	converters sync.Pool

	typeKey, messageKey, tagKey event.Key
}

// New returns the output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	o := &output{Config: c, log: env.Log(), typeKey: event.NewKey("type"), messageKey: event.NewKey("message"), tagKey: event.NewKey("fluent.tag")}
	for _, attribute := range c.Resource {
		o.resource = append(o.resource, event.Field{Key: event.NewKey(attribute.Name), Value: event.String(attribute.Value)})
	}
	if env.Given("transport") && c.HTTP.request.URL.Scheme != "https" {
		env.Warn("transport", "has no effect, since the endpoint does not start with https://")
	}
	o.converters.New = func() any { return new(converter) }
	var err error
	c.HTTP.options.TLS, err = c.Transport.client().Config()
	o.client = httpclient.New(c.HTTP.options)
	return o, err
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Close() error {
	o.client.CloseIdle()
	return nil
}

var errNotLogs = errors.New("only OpenTelemetry's logs are sent, not its metrics or traces")

// Encode writes protobuf: a whole request, or one log record.
func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	a, r := e.Arena(), e.Record()
	switch kind, _ := r.Get(o.typeKey); string(kind.Bytes()) {
	case otlp.RecordType:
		message, _ := r.Get(o.messageKey)
		encoded, err := otlp.AppendProtobuf(w.Bytes, a, otlp.Request, message.Bytes())
		if err != nil {
			return fmt.Errorf("the field message holds no OTLP request: %w", err)
		}
		w.Bytes = encoded
		return nil
	case "opentelemetry_metrics", "opentelemetry_traces":
		return errNotLogs
	}
	record := o.logRecord(e)
	w.Bytes = record.Append(w.Bytes, a)
	return nil
}

// logRecord returns what an ordinary event becomes.
func (o *output) logRecord(e *event.Event) otlp.LogRecord {
	a, r := e.Arena(), e.Record()
	record := otlp.LogRecord{Time: e.Time, Attributes: r.Clone(a)}
	for _, key := range o.BodyKeys {
		if v, found := r.Get(key); found {
			record.Body, record.Attributes = v, record.Attributes.Delete(key)
			break
		}
	}
	for _, key := range o.SeverityKeys {
		if v, _ := r.Get(key); v.Kind() == event.KindString {
			record.Severity = v.Bytes()
			break
		}
	}
	record.Attributes = record.Attributes.Set(a, o.tagKey, event.String(e.Tag))
	return record
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	body, err := protobufOf(c, o.resource)
	if err != nil {
		return err
	}
	if o.HTTP.Encoding != "json" {
		return o.send(ctx, c, body)
	}
	converter := o.converters.Get().(*converter)
	defer o.converters.Put(converter)
	if body, err = converter.toJSON(body); err != nil {
		return err
	}
	return o.send(ctx, c, body)
}

func (o *output) send(ctx context.Context, c plugin.Chunk, body httpclient.Body) error {
	request := o.HTTP.request
	request.Body = body
	ctx, cancel := context.WithTimeout(ctx, time.Duration(max(o.HTTP.ConnectTimeout+o.HTTP.WriteTimeout+o.HTTP.ReadTimeout, 1))*time.Second)
	defer cancel()
	failure := o.client.Do(ctx, request, o.readAnswer)
	err := httpclient.Verdict(failure, func(code int) bool { return code != http.StatusBadRequest && slices.Contains(o.HTTP.RetryCodes, code) })
	if plugin.IsPermanent(err) && !o.HTTP.KeepRefused && httpclient.Status(failure) != http.StatusBadRequest {
		o.log.Error("dropping a chunk, as error_response_as_unrecoverable says", "events", c.Len(), "error", err)
		return plugin.DropAll(c)
	}
	return err
}

// readAnswer reports a partial success. OTLP does not say which records were rejected, and forbids sending them again.
func (o *output) readAnswer(r io.Reader) error {
	answer, _ := io.ReadAll(io.LimitReader(r, maxAnswer)) // the status has already said that the request arrived
	if o.HTTP.Encoding == "json" {
		answer, _ = otlp.AppendProtobuf(nil, new(event.Arena), otlp.Response, answer)
	}
	if text, err := (otlp.Style{}).AppendJSON(nil, otlp.Response, answer); err == nil && bytes.Contains(text, []byte(`:{"`)) {
		o.log.Warn("the server rejected some log records, or warns of them", "answer", string(text))
	}
	return nil
}

// Probe implements [plugin.Prober].
func (o *output) Probe(ctx context.Context) error { return o.client.Probe(ctx, o.HTTP.request.URL) }
