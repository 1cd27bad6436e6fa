// Package http sends each chunk as the body of an HTTP request.
package http

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

func init() {
	plugin.RegisterBufferedOutput("http", "Sends each chunk as the body of an HTTP request.", New)
}

type output struct {
	Config
	log      *slog.Logger
	endpoint *endpoint
	client   *httpclient.Client
	request  httpclient.Request // what all requests share
	headers  []chunkHeader
	retry    func(status int) bool
}

type chunkHeader struct {
	name  string
	value *placeholder.Template
}

// New returns an http output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	o := &output{Config: c, log: env.Log(), retry: httpclient.Transient}
	o.Buffer.Traits.Formatted = true
	o.request.Method = strings.ToUpper(c.Method)
	if c.Compress == "gzip" {
		o.request.Gzip = new(compress.Gzip)
	}
	if c.Auth.signs() {
		o.request.Sign = c.Auth.signer().Sign
	}
	if env.Given("retryable_response_codes") {
		o.retry = func(status int) bool { return slices.Contains(c.RetryCodes, status) }
	}
	for _, h := range c.ChunkHeaders {
		name := http.CanonicalHeaderKey(h.Name)
		if name != "Content-Type" && (name != "Authorization" || c.Auth == nil) { // content_type and <auth> win
			o.headers = append(o.headers, chunkHeader{name, placeholder.Compile(h.Value, &o.Buffer, placeholder.Text)})
		}
	}
	var errs [3]error
	o.request.Header, errs[0] = c.header()
	o.endpoint, errs[1] = newEndpoint(env, &o.Config)
	o.client, errs[2] = c.client(o.endpoint != nil && o.endpoint.secure)
	return o, errors.Join(errs[:]...)
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Close() error {
	o.client.CloseIdle()
	return nil
}

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	err := o.Format.Format(w, e, e.Record())
	if err == nil && o.JSONArray {
		w.Bytes = append(w.Bytes, ',')
	}
	return err
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	request, err := o.requestFor(c)
	if err != nil {
		return err
	}
	err = httpclient.Verdict(o.client.Do(ctx, request, nil), o.retry)
	if plugin.IsPermanent(err) && !o.KeepRefused {
		o.log.Error("dropping a chunk, as error_response_as_unrecoverable says", "events", c.Len(), "error", err)
		return plugin.DropAll(c)
	}
	return err
}

func (o *output) requestFor(c plugin.Chunk) (r httpclient.Request, err error) {
	r = o.request
	if r.URL, err = o.endpoint.url(c); err != nil {
		return r, err
	}
	r.Header, r.Body = r.Header.Clone(), c
	if o.JSONArray {
		r.Body = arrayOf(c)
	}
	for _, h := range o.headers {
		value, err := h.value.Expand(c.Key(), c.ID())
		if err != nil {
			return r, err
		}
		r.Header.Set(h.name, value)
	}
	return r, nil
}

// An array is a chunk of records that each end in a comma, as in Fluentd's own chunks, in brackets.
type array struct {
	chunk plugin.Chunk
	skip  int64
}

// arrayOf allows for a part of a chunk that Fluentd left. Those are cut at line ends, which come before the commas.
func arrayOf(c plugin.Chunk) array {
	var first [1]byte
	if _, err := io.ReadFull(c.Reader(), first[:]); err == nil && first[0] == ',' {
		return array{c, 1}
	}
	return array{c, 0}
}

func (a array) inner() int64 { return max(a.chunk.Size()-a.skip-int64(len(",")), 0) }

func (a array) Size() int64 { return a.inner() + int64(len("[]")) }

func (a array) Reader() io.Reader {
	records := a.chunk.Reader()
	_, _ = io.CopyN(io.Discard, records, a.skip) // a failure shows again when the rest is read
	return io.MultiReader(strings.NewReader("["), io.LimitReader(records, a.inner()), strings.NewReader("]"))
}
