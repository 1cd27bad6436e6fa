// Package loki pushes events to Grafana Loki, or to any server with its push API.
package loki

import (
	"context"
	"errors"
	"fmt"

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
	pushes  *pushPool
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
	o.pushes = newPushPool(c.Buffer.FlushThreadCount, c.ThreadLabel)
	o.tenant = placeholder.Compile(c.Tenant, &o.Buffer, placeholder.Text)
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
	p := o.pushes.take()
	defer o.pushes.giveBack(p)
	body, err := p.build(c)
	if err != nil {
		return err
	}
	request.Body = httpclient.Bytes(body)
	return httpclient.Verdict(o.client.Do(ctx, request, nil), httpclient.Transient)
}

// Probe implements [plugin.Prober].
func (o *output) Probe(ctx context.Context) error { return o.client.Probe(ctx, o.request.URL) }
