// Package forward is the output for Fluentd's Forward protocol.
package forward

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterBufferedOutput("forward", "Sends events to other collectors over the Forward protocol, with load balancing and failover.", New)
}

type output struct {
	config  *Config
	cluster *cluster
}

// New builds the output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	secure, err := c.tlsConfig()
	if err != nil {
		return nil, &plugin.ParamError{Param: "transport", Err: err}
	}
	settings := &settings{Config: &c, log: env.Log(), tls: secure}
	// With one server there is nothing to choose, and so no use in checking.
	hasChoice := len(c.Servers) > 1 || len(c.Discoveries) > 0
	settings.watched = c.HeartbeatType != "none" && (hasChoice || env.Given("heartbeat_type") || env.Given("heartbeat_interval"))
	return &output{config: &c, cluster: newCluster(settings)}, nil
}

func (o *output) Buffering() *plugin.Buffering { return &o.config.Buffer }

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	const pair = 0x92
	w.Bytes = append(w.Bytes, pair)
	if o.config.TimeAsInteger {
		w.Bytes = event.Int(e.Time.Sec).AppendMessagePack(w.Bytes, e.Arena())
	} else {
		w.Bytes = e.Time.AppendMessagePack(w.Bytes)
	}
	w.OwnMessagePack()
	return nil
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	messages, err := split(c)
	if err != nil {
		return err
	}
	for _, m := range messages {
		if err := o.write(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// write tries one server after another.
func (o *output) write(ctx context.Context, m *message) error {
	defer m.release()
	if err := m.prepare(o.config); err != nil {
		return err
	}
	nodes, err := o.cluster.candidates(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, n := range nodes {
		err := n.send(ctx, m)
		if err == nil {
			n.delivered()
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		n.failed(err)
		errs = append(errs, fmt.Errorf("%s: %w", n.label, err))
	}
	return errors.Join(errs...)
}

// Open depends on the servers only if the configuration demands that.
func (o *output) Open() error {
	if !o.config.VerifyAtStartup {
		return nil
	}
	ctx := context.Background()
	nodes, err := o.cluster.candidates(ctx)
	for _, n := range nodes {
		if failure := n.knock(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", n.label, failure))
		}
	}
	if err != nil {
		return fmt.Errorf("verify_connection_at_startup: %w", err)
	}
	return nil
}

// Run keeps the list of servers, and their health, up to date.
func (o *output) Run(ctx context.Context, _ plugin.Emitter) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	for i := range o.config.Discoveries {
		tasks.Go(func() { o.cluster.follow(ctx, i) })
	}
	if o.cluster.watched {
		o.cluster.watch(ctx)
	}
	<-ctx.Done()
}

func (o *output) Close() error {
	for _, n := range o.cluster.all() {
		n.kept.close()
	}
	return nil
}

// Probe implements [plugin.Prober].
func (o *output) Probe(ctx context.Context) (err error) {
	for _, n := range o.cluster.all() {
		err = errors.Join(err, n.knock(ctx))
	}
	return err
}
