package elasticsearch

import (
	"context"
	"errors"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

type output struct {
	*config
	*encoder
	client  *client
	version *version
	setup   *setup
	ignored []func(error) bool // from ignore_exceptions

	emitter plugin.Emitter
	running chan struct{} // closed once emitter is set
}

var (
	_ plugin.Negotiator = (*output)(nil)
	_ plugin.Opener     = (*output)(nil)
	_ plugin.Runner     = (*output)(nil)
)

func newOutput(env plugin.Env, c *config) (plugin.BufferedOutput, error) {
	o := &output{config: c, running: make(chan struct{}), ignored: ignoredErrors(env, c.Ignore)}
	var errs [3]error
	o.client, errs[0] = newClient(env, c)
	o.encoder, errs[1] = newEncoder(env, c)
	o.setup, errs[2] = newSetup(env, c, o.client)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	o.version = newVersion(c, o.client, o.log)
	if o.client.eventsChoose = o.settings[hostList].varies(); o.client.eventsChoose {
		o.version.settled.Store(true)
		if o.client.hasCredentials() {
			env.Warn(c.hostsParam(), "lets events choose the server that gets the credentials")
		}
	} else if _, err := o.client.cluster(c.hosts()); err != nil {
		// Not an error, as Fluentd's dry run passes a host that is still to come from the environment.
		env.Warn(c.hostsParam(), "%v; events will stay in the buffer", err)
	}
	return o, nil
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Open() error { return errors.Join(o.client.open(), o.setup.readFiles()) }

func (o *output) Close() error {
	if o.client.http != nil {
		o.client.http.CloseIdle()
	}
	return nil
}

func (o *output) Dialect() string { return o.version.dialect() }

func (o *output) Negotiate(ctx context.Context) error {
	if err := o.version.learn(ctx); err != nil {
		return err
	}
	return o.setup.early(ctx)
}

// Run gets to know the server before the first chunk is due, so that few events are encoded twice.
func (o *output) Run(ctx context.Context, out plugin.Emitter) {
	const firstPause, longestPause = time.Second, 30 * time.Second
	o.emitter = out
	close(o.running)
	negotiated := make(chan struct{})
	go func() {
		defer close(negotiated)
		for pause := firstPause; ; pause = min(2*pause, longestPause) {
			err := o.Negotiate(ctx)
			if err == nil || ctx.Err() != nil {
				return
			}
			o.log.Warn("the server is not ready; events are buffered", "error", err)
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
		}
	}()
	o.relayNotices(ctx, out)
	<-negotiated
}

// relayNotices sends @ERROR what Encode has to say about times that it could not read.
func (o *output) relayNotices(ctx context.Context, out plugin.Emitter) {
	stream := out.To(plugin.ErrorLabel).Stream()
	for {
		select {
		case notice := <-o.notices:
			stream.Emit(plugin.Ack{}, func(b *event.Batch, _ func()) {
				b.Tag = o.TimeErrorTag
				b.Add(b.Now(), notice.Clone(b.Arena))
			})
		case <-ctx.Done():
			return
		}
	}
}
