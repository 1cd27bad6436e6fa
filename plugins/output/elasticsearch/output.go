package elasticsearch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

type output struct {
	*config
	*encoder
	client  *client
	version *version
	setup   *setup
	ignored []func(error) bool // from ignore_exceptions
	retries chan *retry        // from Write to Run
}

var (
	_ plugin.Negotiator = (*output)(nil)
	_ plugin.Opener     = (*output)(nil)
	_ plugin.Runner     = (*output)(nil)
)

func newOutput(env plugin.Env, c *config) (plugin.BufferedOutput, error) {
	o := &output{config: c, retries: make(chan *retry), ignored: ignoredErrors(env, c.Ignore)}
	var errs [3]error
	o.client, errs[0] = newClient(env, c)
	o.encoder, errs[1] = newEncoder(env, c)
	o.setup, errs[2] = newSetup(env, c, o.client)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	o.version = newVersion(c, o.client, o.log)
	o.client.eventsChoose = o.settings[hostList].varies()
	if o.client.eventsChoose {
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

// Run gets to know the server before the first chunk is due, so that few
// events are encoded twice, and emits what Encode and Write have for the router.
func (o *output) Run(ctx context.Context, out plugin.Emitter) {
	var negotiating sync.WaitGroup
	negotiating.Go(func() { o.negotiateEarly(ctx) })
	o.relay(ctx, out.Stream())
	negotiating.Wait()
}

func (o *output) negotiateEarly(ctx context.Context) {
	const firstPause, longestPause = time.Second, 30 * time.Second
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
}
