package http

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

// SinkConfig holds the parameters of the sink.
type SinkConfig struct {
	Endpoint       string       `param:"endpoint,required,secret" doc:"The URL to post to. It may hold user:password@."`
	ConnectTimeout flume.Millis `param:"connectTimeout" default:"5000" doc:"The milliseconds allowed for connecting."`
	RequestTimeout flume.Millis `param:"requestTimeout" default:"5000" doc:"The milliseconds to wait for an answer."`
	ContentType    string       `param:"contentTypeHeader" default:"text/plain" doc:"The Content-Type header."`
	Accept         string       `param:"acceptHeader" default:"text/plain" doc:"The Accept header."`

	Rollback  flume.Bool       `param:"defaultRollback" default:"true" doc:"Send an event again after any answer but 2xx. If false, it becomes a dead letter."`
	Rollbacks []plugin.Pair    `param:"rollback.*" doc:"The same for one status, as rollback.404, or for a class, as rollback.4XX. Only these make a 2xx count as a failure."`
	Buffer    plugin.Buffering `section:"buffer"`

	_ plugin.Unneeded `param:"defaultBackoff" doc:"There is a pause before an event is sent again, and at no other time."`
	_ plugin.Unneeded `param:"backoff.*" doc:"There is a pause before an event is sent again, and at no other time."`
	_ plugin.Unneeded `param:"defaultIncrementMetrics" doc:"The events that were answered with 2xx count as delivered."`
	_ plugin.Unneeded `param:"incrementMetrics.*" doc:"The events that were answered with 2xx count as delivered."`
}

type sink struct {
	SinkConfig
	request httpclient.Request
	client  *httpclient.Client
}

// NewSink returns the sink.
func NewSink(env plugin.Env, c SinkConfig) (plugin.BufferedOutput, error) {
	var errs []error
	header := http.Header{}
	target, err := url.Parse(c.Endpoint)
	if err != nil || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https" {
		errs = append(errs, plugin.Invalid("endpoint", "is not an http or https URL"))
	} else if password, _ := target.User.Password(); target.User != nil {
		header.Set("Authorization", httpclient.BasicAuth(target.User.Username(), password))
	}
	for _, h := range [][3]string{{"contentTypeHeader", "Content-Type", c.ContentType}, {"acceptHeader", "Accept", c.Accept}} {
		if err := httpclient.SetHeader(header, h[1], h[2]); err != nil {
			errs = append(errs, &plugin.ParamError{Param: h[0], Err: err})
		}
	}
	if c.ConnectTimeout <= 0 {
		errs = append(errs, plugin.Invalid("connectTimeout", "must be at least 1"))
	}
	if c.RequestTimeout <= 0 {
		errs = append(errs, plugin.Invalid("requestTimeout", "must be at least 1"))
	}
	for _, p := range c.Rollbacks {
		if _, err := strconv.ParseUint(strings.TrimSuffix(p.Name, "XX"), 10, 16); err != nil || len(p.Name) != len("200") {
			env.Warn("rollback."+p.Name, "has no effect: name a status, such as 404, or a class, such as 4XX")
		}
	}
	client := httpclient.New(httpclient.Options{ConnectTimeout: c.ConnectTimeout.Duration(), AnswerTimeout: c.RequestTimeout.Duration(), KeepAlive: true})
	c.Buffer.Traits.Encoding = "body"
	return &sink{c, httpclient.Request{Method: http.MethodPost, URL: target, Header: header}, client}, errors.Join(errs...)
}

func (s *sink) Buffering() *plugin.Buffering { return &s.Buffer }

func (s *sink) Close() error {
	s.client.CloseIdle()
	return nil
}

func (s *sink) Encode(w *plugin.Encoder, e *event.Event) error {
	w.Bytes = append(w.Bytes, flume.Body(e)...)
	return nil
}

// Write posts the events one by one, and stops at the first that is to be sent again.
func (s *sink) Write(ctx context.Context, c plugin.Chunk) error {
	var failures plugin.Partial
	index := 0
	for entry, err := range c.Entries() {
		if err == nil {
			err = s.post(ctx, entry.Bytes)
		}
		if plugin.IsPermanent(err) || errors.Is(err, event.ErrDropped) {
			failures = append(failures, plugin.Failure{Index: index, Err: err})
		} else if err != nil {
			return flume.FailFrom(c, index, err, failures)
		}
		index++
	}
	if failures == nil {
		return nil
	}
	return failures
}

func (s *sink) post(ctx context.Context, body []byte) error {
	if len(body) == 0 {
		return event.ErrDropped // Flume sends no empty event
	}
	request, status := s.request, 0
	request.Body, request.Status = httpclient.Bytes(body), &status
	err := s.client.Do(ctx, request, nil)
	switch again := status == 0 || s.rollsBack(status); {
	case err == nil && again:
		return fmt.Errorf("the server answered %d, for which rollback is set", status)
	case err == nil:
		return nil
	case again:
		return httpclient.Verdict(err, func(int) bool { return true })
	}
	return plugin.Permanent(err)
}

func (s *sink) rollsBack(status int) bool {
	code := strconv.Itoa(status)
	for _, name := range [...]string{code, code[:1] + "XX"} {
		if i := slices.IndexFunc(s.Rollbacks, func(p plugin.Pair) bool { return p.Name == name }); i >= 0 {
			return strings.EqualFold(s.Rollbacks[i].Value, "true")
		}
	}
	return status/100 != 2 && bool(s.Rollback)
}
