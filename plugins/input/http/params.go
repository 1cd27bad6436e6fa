package http

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"

	"github.com/valyala/fasthttp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/httpserver"
)

// A param is a decoded name and value from a query or a form.
type param struct {
	name, value []byte
}

// A form holds the parameters that have a meaning. One that is absent is nil.
type form struct {
	time, json, ndjson, msgpack []byte
}

func (f *form) field(name []byte) *[]byte {
	switch string(name) {
	case "time":
		return &f.time
	case "json":
		return &f.json
	case "ndjson":
		return &f.ndjson
	case "msgpack":
		return &f.msgpack
	}
	return nil
}

func (f *form) set(p param) {
	if field := f.field(p.name); field != nil {
		*field = p.value
	}
}

// prepare works out what the request's events are to be made from.
func (r *request) prepare() error {
	content, err := r.Content(int64(r.in.config.DecompressionSizeLimit))
	if err != nil {
		return err
	}
	path, query, err := splitTarget(r.Header.RequestURI())
	if err != nil {
		return err
	}
	l := &r.load
	*l = load{in: r.in, tag: r.tag(path), content: content}
	r.query = r.query[:0]
	eachParam(query, func(p param) {
		r.query = append(r.query, p)
		l.form.set(p)
	})
	if r.in.times != nil {
		if err := l.form.read(r.Header.ContentType(), content); err != nil {
			return err
		}
	}
	l.extra, err = r.extraFields()
	return err
}

func splitTarget(target []byte) (path, query []byte, err error) {
	target, _, _ = bytes.Cut(target, []byte("#"))
	path, query, _ = bytes.Cut(target, []byte("?"))
	if scheme, rest, ok := bytes.Cut(path, []byte("//")); ok && bytes.IndexByte(scheme, '/') < 0 {
		host, _, _ := bytes.Cut(rest, []byte("/"))
		path = rest[len(host):]
	}
	if len(path) == 0 {
		return nil, nil, errors.New("the request has no path to take the tag from")
	}
	return path, query, nil
}

func (r *request) tag(path []byte) string {
	a := r.Arena
	tag := append(a.Scratch(), r.in.tagPrefix...)
	for _, c := range bytes.TrimRight(path[1:], "/") {
		if c == '/' {
			c = '.'
		}
		tag = append(tag, c)
	}
	defer a.Discard(tag)
	return a.Intern(tag)
}

// eachParam decodes a query or a form in place.
func eachParam(text []byte, visit func(param)) {
	for pair := range bytes.SplitSeq(text, []byte("&")) {
		name, value, hasValue := bytes.Cut(pair, []byte("="))
		if !hasValue {
			value = pair[:0]
		}
		if len(pair) > 0 {
			visit(param{fasthttp.AppendUnquotedArg(name[:0], name), fasthttp.AppendUnquotedArg(value[:0], value)})
		}
	}
}

// read takes the parameters from a body, which override those of the query.
func (f *form) read(contentType, body []byte) error {
	is := func(prefix string) bool {
		return len(contentType) >= len(prefix) && bytes.EqualFold(contentType[:len(prefix)], []byte(prefix))
	}
	if body == nil {
		body = []byte{}
	}
	switch {
	case is("application/json"), is("application/csp-report"):
		f.json = body
	case is("application/x-www-form-urlencoded"):
		eachParam(body, f.set)
	case is("application/x-ndjson"):
		f.ndjson = body
	case is("application/msgpack"):
		f.msgpack = body
	case is("multipart/form-data"):
		if err := f.readMultipart(string(contentType), body); err != nil {
			return fmt.Errorf("invalid multipart form: %w", err)
		}
	}
	if f.json == nil && f.ndjson == nil && f.msgpack == nil {
		return errors.New("'json', 'ndjson' or 'msgpack' parameter is required")
	}
	return nil
}

// readMultipart moves the parts that matter to the front of body, over bytes that have been read already.
func (f *form) readMultipart(contentType string, body []byte) error {
	_, attributes, err := mime.ParseMediaType(contentType)
	if err != nil {
		return err
	}
	var found form
	parts := multipart.NewReader(bytes.NewReader(body), attributes["boundary"])
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { // a wrapped EOF is a form that is cut short
			return nil
		}
		if err != nil {
			return err
		}
		name := []byte(part.FormName())
		if first := found.field(name); first != nil && *first == nil {
			value := bytes.NewBuffer(body[:0])
			if _, err := io.Copy(struct{ io.Writer }{value}, part); err != nil { // ReadFrom would move the buffer
				return err
			}
			*first, body = value.Bytes(), body[value.Len():]
			f.set(param{name, *first})
		}
	}
}

// extraFields returns what is added to each of the request's records.
func (r *request) extraFields() (extra event.Record, err error) {
	a, c := r.Arena, &r.in.config
	if c.AddHTTPHeaders {
		if extra, err = r.headerFields(); err != nil {
			return nil, err
		}
	}
	if c.AddQueryParams {
		if len(r.query) > httpserver.MaxHeaders {
			return nil, fmt.Errorf("the query has more than %d parameters", httpserver.MaxHeaders)
		}
		for _, p := range r.query {
			extra = extra.Set(a, fieldName(a, "QUERY_", p.name), event.Bytes(p.value))
		}
	}
	if c.AddRemoteAddr {
		address, _, _ := bytes.Cut(r.Header.Peek("X-Forwarded-For"), []byte(","))
		if len(address) == 0 {
			address = a.Keep(r.Conn.Peer().Addr().AppendTo(a.Scratch()))
		}
		extra = extra.Set(a, r.in.remoteAddrKey, event.Bytes(address))
	}
	return extra, nil
}

// headerFields returns the headers in their order. The values of one that is repeated form an array.
func (r *request) headerFields() (fields event.Record, err error) {
	a, count := r.Arena, 0
	for name, text := range r.Header.AllInOrder() {
		count++
		if count > httpserver.MaxHeaders {
			return nil, fmt.Errorf("the request has more than %d headers", httpserver.MaxHeaders)
		}
		key, value := fieldName(a, "HTTP_", name), event.Bytes(text)
		switch earlier, repeated := fields.Get(key); {
		case earlier.Kind() == event.KindArray:
			values := earlier.Array(a)
			value = event.Array(append(append(a.Values(len(values)+1), values...), value))
		case repeated:
			value = event.Array(append(a.Values(2), earlier, value))
		}
		fields = fields.Set(a, key, value)
	}
	return fields, nil
}

func fieldName(a *event.Arena, prefix string, name []byte) event.Key {
	text := append(a.Scratch(), prefix...)
	for _, c := range name {
		switch {
		case c == '-':
			c = '_'
		case 'a' <= c && c <= 'z':
			c -= 'a' - 'A'
		}
		text = append(text, c)
	}
	return event.KeyOf(a.Keep(text))
}
