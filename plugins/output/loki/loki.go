// Package loki pushes events to Grafana Loki, or to any server with its push API.
package loki

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

func init() {
	plugin.RegisterBufferedOutput("loki", "Pushes events to Grafana Loki, as lines in streams that are told apart by labels.", New)
}

type output struct {
	Config
	fields    []labelField
	extra     event.Record
	podLabels event.Path
	json      bool

	client  *httpclient.Client
	request httpclient.Request
	tenant  *placeholder.Template
	threads chan string // the labels of the flush threads that are idle; nil if they have none
	pushes  sync.Pool
}

// New returns the output.
func New(_ plugin.Env, c Config) (plugin.BufferedOutput, error) {
	o := &output{Config: c, json: c.LineFormat == "json"}
	for _, section := range c.Labels {
		o.fields = append(o.fields, section.fields...)
	}
	for _, label := range c.ExtraLabels {
		o.extra = append(o.extra, event.Field{Key: event.NewKey(label.Name), Value: event.String(label.Value)})
	}
	if n := c.Buffer.FlushThreadCount; c.ThreadLabel && n > 1 {
		o.threads = make(chan string, n)
		for i := range n {
			o.threads <- fmt.Sprintf(`"fluentd_thread":"flush_thread_%d"`, i)
		}
	}
	o.tenant = placeholder.Compile(c.Tenant, &o.Buffer, placeholder.Text)
	o.pushes.New = func() any { return &push{streams: map[string]int{}} }
	var errs [3]error
	o.podLabels, errs[0] = event.ParsePath("$.kubernetes.labels")
	o.client, errs[1] = c.client()
	o.request, errs[2] = c.request()
	return o, errors.Join(errs[:]...)
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Close() error {
	o.client.CloseIdle()
	return nil
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	request := o.request
	request.Header = request.Header.Clone()
	if err := o.authorize(request.Header); err != nil {
		return fmt.Errorf("bearer_token_file: %w", err)
	}
	if o.Tenant != "" {
		tenant, err := o.tenant.Expand(c.Key(), c.ID())
		if err != nil {
			return err
		}
		request.Header.Set("X-Scope-OrgID", tenant)
	}
	p := o.pushes.Get().(*push)
	defer o.pushes.Put(p)
	if o.threads != nil {
		p.threadLabel = <-o.threads
		defer func() { o.threads <- p.threadLabel }()
	}
	body, err := p.build(c)
	if err != nil {
		return err
	}
	request.Body = httpclient.Bytes(body)
	return httpclient.Verdict(o.client.Do(ctx, request, nil), httpclient.Transient)
}

// Probe implements [plugin.Prober].
func (o *output) Probe(ctx context.Context) error { return o.client.Probe(ctx, o.request.URL) }
