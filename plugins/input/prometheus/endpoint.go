// Package prometheus holds the inputs of fluent-plugin-prometheus: the endpoint and the three monitors.
package prometheus

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/metrics"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("prometheus", "Serves metrics for Prometheus: those of the other prometheus plugins, and runnel's own. It also answers /healthz and /readyz.", New)
}

// Config holds the endpoint's parameters.
type Config struct {
	server.Address `defaults:"port=24231"`

	Path           string           `param:"metrics_path" default:"/metrics" doc:"Where the metrics are served."`
	AggregatedPath string           `param:"aggregated_metrics_path" default:"/aggregated_metrics" doc:"Serves the same, since all workers are one process."`
	Encoding       string           `param:"content_encoding" default:"identity" enum:"identity,gzip" doc:"gzip compresses the answer for clients that accept it."`
	Transport      server.Transport `section:"transport" doc:"With the argument tls, serves HTTPS."`
	SSL            SSL              `section:"ssl" doc:"The older form of <transport tls>."`

	_ plugin.Unneeded `param:"ignore_error_log_interval" doc:"Writing the metrics cannot fail."`
}

// SSL is the <ssl> section.
type SSL struct {
	Enable      bool   `param:"enable" doc:"Serve HTTPS. Without certificate_path, the certificate is self-signed."`
	Certificate string `param:"certificate_path" doc:"The server's certificate."`
	Key         string `param:"private_key_path" doc:"Its key."`

	_ plugin.Unneeded    `param:"ca_path" doc:"This section never asks clients for certificates; <transport tls> can."`
	_ plugin.Unsupported `param:"extra_conf" doc:"These are settings of Ruby's WEBrick; use <transport tls>."`
}

type endpoint struct {
	Config
	env       plugin.Env
	repeated  bool           // an earlier worker's endpoint serves this one's port
	listeners []net.Listener // one for each worker, from its own on
}

// firstWorkers holds, for each address, the first worker that has an endpoint there.
type firstWorkers struct{ byAddress map[string]int }

// New returns the endpoint.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	if t := &c.Transport; c.SSL.Enable {
		if (c.SSL.Certificate == "") != (c.SSL.Key == "") {
			return nil, plugin.Invalid("ssl", "needs both certificate_path and private_key_path, or neither")
		}
		t.Protocol = "tls"
		t.CertPath = c.SSL.Certificate
		t.PrivateKeyPath = c.SSL.Key
		t.Insecure = c.SSL.Certificate == ""
	}
	if c.Transport.Protocol == "udp" {
		return nil, plugin.Invalid("transport", "this input takes tcp or tls, not udp")
	}
	firsts, address, worker := plugin.Shared[firstWorkers](env), c.address(0), env.System().WorkerID
	first, taken := firsts.byAddress[address]
	if firsts.byAddress == nil {
		firsts.byAddress = map[string]int{}
	}
	if !taken {
		firsts.byAddress[address] = worker
	}
	return &endpoint{Config: c, env: env, repeated: taken && first < worker}, nil
}

func (c *Config) address(worker int) string {
	return server.Address{Bind: c.Bind, Port: c.Port + worker}.TCP().Address
}

// Open listens where each of Fluentd's workers would, so that every target of a scrape stays up.
func (e *endpoint) Open() (err error) {
	if e.repeated {
		return nil
	}
	var secure *tls.Config
	if e.Transport.Protocol == "tls" {
		if secure, err = e.Transport.Open(e.env); err != nil {
			return err
		}
	}
	system := e.env.System()
	for worker := system.WorkerID; worker < system.Workers; worker++ {
		l, err := e.env.Listen("tcp", e.address(worker))
		switch {
		case err != nil && worker == system.WorkerID:
			return err
		case err != nil:
			e.env.Log().Warn("the port of a further worker is not served", "error", err)
		case secure != nil:
			e.listeners = append(e.listeners, tls.NewListener(l, secure))
		default:
			e.listeners = append(e.listeners, l)
		}
	}
	return nil
}

func (e *endpoint) Run(ctx context.Context, _ plugin.Emitter) {
	paths := []string{"/" + strings.TrimPrefix(e.Path, "/"), "/" + strings.TrimPrefix(e.AggregatedPath, "/")}
	for i, l := range e.listeners {
		// The other workers' pages are blank, so that a sum over all of them counts nothing twice.
		stop := metrics.Endpoint{Plugins: e.env.Plugins, Paths: paths, Gzip: e.Encoding == "gzip", Blank: i > 0}.Serve(l)
		defer stop()
	}
	<-ctx.Done()
}

func (e *endpoint) Close() (err error) {
	for _, l := range e.listeners {
		if failure := l.Close(); !errors.Is(failure, net.ErrClosed) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Tags implements [plugin.Tagger]. The input emits no events.
func (*endpoint) Tags() []string { return nil }
