package cli

import (
	"fmt"
	"net"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/plugin/metrics"
)

// declareMetrics adds --metrics, which gives any configuration the endpoint of the prometheus input.
func (c *collector) declareMetrics(flags *pflag.FlagSet) {
	flags.Func("metrics", "serve /metrics, /healthz and /readyz at this `address`: a port on loopback, HOST:PORT, or :PORT for all", func(address string) error {
		if !strings.Contains(address, ":") {
			address = "127.0.0.1:" + address
		}
		c.services = append(c.services, func() (stop func(), err error) {
			l, err := net.Listen("tcp", address)
			if err != nil {
				return nil, fmt.Errorf("--metrics: %w", err)
			}
			return metrics.Endpoint{Plugins: c.engine.Status, Paths: []string{"/metrics"}, Gzip: true}.Serve(l), nil
		})
		_, err := net.ResolveTCPAddr("tcp", address[strings.LastIndex(address, ":"):]) // the host is looked up later
		return err
	})
}
