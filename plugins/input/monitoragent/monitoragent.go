// Package monitoragent serves the plugins' counters over HTTP, as Fluentd's monitor_agent does.
package monitoragent

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/webserve"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("monitor_agent", "Serves every plugin's counters at /api/plugins.json, and can emit them as events.", New)
}

// Config holds the parameters.
type Config struct {
	server.Address `defaults:"port=24220"`

	Tag           string        `param:"tag" doc:"Emit the counters as events with this tag."`
	EmitInterval  time.Duration `param:"emit_interval" default:"60s" doc:"How often they are emitted."`
	IncludeConfig bool          `param:"include_config" doc:"Show each plugin's parameters, with secrets masked."`
	IncludeRetry  bool          `param:"include_retry" doc:"Show the state of retries."`

	Transport server.Transport `section:"transport" doc:"With the argument tls, serves HTTPS."`

	_ plugin.Unneeded `param:"include_debug_info" doc:"There are no Ruby objects to show."`
}

// New returns the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	if c.EmitInterval <= 0 {
		return nil, plugin.Invalid("emit_interval", "must be above 0")
	}
	if c.Transport.Protocol == "udp" {
		return nil, plugin.Invalid("transport", "this input takes tcp or tls, not udp")
	}
	c.Port += env.System().WorkerID // as in Fluentd
	return &input{Config: c, env: env}, nil
}

type input struct {
	Config
	env      plugin.Env
	listener net.Listener
}

func (in *input) Open() (err error) {
	var secure *tls.Config
	if in.Transport.Protocol == "tls" {
		if secure, err = in.Transport.Open(in.env); err != nil {
			return err
		}
	}
	in.listener, err = in.env.Listen("tcp", in.TCP().Address)
	if err == nil && secure != nil {
		in.listener = tls.NewListener(in.listener, secure)
	}
	return err
}

func (in *input) Close() error {
	in.listener.Close() // Run has closed it, if it ran
	return nil
}

func (in *input) Run(ctx context.Context, out plugin.Emitter) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/plugins", answer(in.plugins, writeLTSV))
	mux.HandleFunc("GET /api/plugins.json", answer(in.plugins, writeJSON("plugins")))
	mux.HandleFunc("GET /api/config", answer(in.process, writeLTSV))
	mux.HandleFunc("GET /api/config.json", answer(in.process, writeJSON("")))
	stop := webserve.Public(in.listener, mux)
	defer stop()

	var ticks <-chan time.Time
	if in.Tag != "" {
		ticks = time.Tick(in.EmitInterval)
	}
	for stream := out.Stream(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			stream.Emit(plugin.Ack{}, func(b *event.Batch, _ func()) {
				b.Tag = in.Tag
				for _, s := range in.env.Plugins() {
					b.Add(b.Now(), describe(b.Arena, s, false, false))
				}
			})
		}
	}
}

func (in *input) plugins(a *event.Arena, r *http.Request) (records []event.Record) {
	query := r.URL.Query()
	id, kind, tag := query.Get("@id")+query.Get("id"), query.Get("@type")+query.Get("type"), query.Get("tag")
	for _, s := range in.env.Plugins() {
		if id != "" && s.ID != id || kind != "" && s.Type != kind || tag != "" && !s.Takes(tag) {
			continue
		}
		records = append(records, describe(a, s, in.IncludeConfig, in.IncludeRetry))
	}
	return records
}

func (in *input) process(a *event.Arena, _ *http.Request) []event.Record {
	r := record{arena: a}
	r.int("pid", int64(os.Getpid()))
	r.int("ppid", int64(os.Getppid()))
	r.set("version", event.String(plugin.Version))
	r.int("workers", int64(in.env.System().Workers))
	return []event.Record{r.Record}
}

// Tags implements [plugin.Tagger].
func (in *input) Tags() []string {
	if in.Tag == "" {
		return nil
	}
	return []string{in.Tag}
}
