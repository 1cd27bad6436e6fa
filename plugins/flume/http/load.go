package http

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/httpserver"
)

type connection struct {
	*source
	stream      plugin.Stream
	produceFunc plugin.Producer // c.produce, kept so that a request allocates nothing
	query       fasthttp.Args
	load
}

// A load is what the events of one request are made from.
type load struct {
	content []byte
	headers event.Record    // of a blob
	wide    charset.Charset // what the bodies are encoded in, as the request was
	mark    []byte          // what they then start with
}

// unfit marks the faults of a request that Flume answers with 500 rather than 400.
type unfit struct{ error }

// prepare checks all of a request, so that it gives all its events or none.
func (c *connection) prepare(r *httpserver.Request) (err error) {
	if c.content, err = r.Content(int64(c.config.MaxBody)); err != nil {
		return err
	}
	if c.config.Handler != jsonHandler {
		return c.readParameters(r)
	}
	if err := c.decodeText(r); err != nil {
		return err
	}
	return readEvents(c.content, nil, nil)
}

func (c *connection) readParameters(r *httpserver.Request) error {
	_, query, _ := bytes.Cut(r.Header.RequestURI(), []byte("?"))
	if bytes.Count(query, []byte("&")) >= httpserver.MaxHeaders {
		return fmt.Errorf("the query has more than %d parameters", httpserver.MaxHeaders)
	}
	c.query.ParseBytes(query)
	for name, value := range c.query.All() {
		if key := event.KeyOf(name); c.headers.Index(key) < 0 {
			c.headers = c.headers.Set(r.Arena, key, event.Bytes(value))
		}
	}
	if c.config.Handler == typedBlobHandler {
		if key, kind := event.NewKey("Content-Type"), r.Header.ContentType(); len(kind) > 0 && c.headers.Index(key) < 0 {
			c.headers = c.headers.Set(r.Arena, key, event.Bytes(kind))
		}
		return nil
	}
	for _, name := range c.config.Mandatory {
		if !c.query.Has(name) {
			return unfit{fmt.Errorf("the parameter %q is mandatory", name)}
		}
	}
	return nil
}

// decodeText makes the content UTF-8.
func (c *connection) decodeText(r *httpserver.Request) error {
	var declared flume.Charset
	switch name := charsetOf(r.Header.ContentType()); {
	case len(name) == 0, bytes.EqualFold(name, []byte("utf-8")), bytes.EqualFold(name, []byte("utf8")):
	case bytes.EqualFold(name, []byte("utf-16")), bytes.EqualFold(name, []byte("utf-32")):
		if err := declared.UnmarshalText(name); err != nil {
			return err
		}
		c.wide, _ = declared.Of(nil)
		if bytes.HasSuffix(name, []byte("16")) {
			c.mark = []byte("\xfe\xff") // Java writes none for UTF-32
		}
	default:
		return unfit{errors.New("the charset must be UTF-8, UTF-16 or UTF-32")}
	}
	encoding, mark := declared.Of(c.content)
	c.content = flume.Recode(r.Arena, c.content[mark:], encoding, flume.UTF8)
	return nil
}

func charsetOf(contentType []byte) []byte {
	for attribute := range bytes.SplitSeq(contentType, []byte(";")) {
		if name, value, _ := bytes.Cut(attribute, []byte("=")); strings.EqualFold(string(bytes.TrimSpace(name)), "charset") {
			return bytes.Trim(value, ` "`)
		}
	}
	return nil
}

func (c *connection) produce(b *event.Batch, pass func()) {
	b.Tag = c.config.Tag
	if c.config.Handler != jsonHandler {
		if e := flume.Add(b, c.content, c.headers); c.config.Handler == typedBlobHandler {
			flume.NoteCopy(e, len(c.headers))
		}
		return
	}
	_ = readEvents(c.content, b, func(headers event.Record, body []byte) { // prepare has checked it
		if a := b.Arena; !c.wide.IsUTF8() && len(body) > 0 {
			body = a.Keep(append(append(a.Scratch(), c.mark...), flume.Recode(a, body, flume.UTF8, c.wide)...))
		}
		flume.NoteCopy(flume.Add(b, body, headers), len(headers))
		if len(b.Events) >= plugin.EventsPerPass {
			pass()
		}
	})
}
