// Package prometheus holds the filter and the output of fluent-plugin-prometheus, which make metrics of events.
package prometheus

import (
	"errors"
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/metrics"
)

func init() {
	plugin.RegisterFilter("prometheus", "Makes metrics of events, for the prometheus input to serve, and passes the events on.", NewFilter)
	plugin.RegisterOutput("prometheus", "Makes metrics of events, for the prometheus input to serve, and discards the events.", NewOutput)
}

// Config holds the parameters.
type Config struct {
	Metrics []Metric             `section:"metric" doc:"A metric. Sections of the same name, in any plugin, add to the same one."`
	Labels  metrics.LabelSection `section:"labels" doc:"Labels for all the metrics. A value is a path such as $.a.b, or text with placeholders: ${tag}, ${tag_parts[N]}, ${tag_prefix[N]}, ${tag_suffix[N]}, ${hostname}, ${worker_id} and ${FIELD}."`
}

// NewFilter returns the filter.
func NewFilter(env plugin.Env, c Config) (plugin.Filter, error) { return newMeter(env, c) }

// NewOutput returns the output.
func NewOutput(env plugin.Env, c Config) (plugin.Output, error) { return newMeter(env, c) }

// A meter is both the filter and the output, and a [metrics.Exposer].
type meter struct {
	instruments []*instrument
	owned       []*family // those that it was the first to declare
	hasGauge    bool
	scratch     event.Local[scratch]
}

// A registry holds the metrics of one configuration.
type registry struct{ families map[string]*family }

func newMeter(env plugin.Env, c Config) (*meter, error) {
	m, all := new(meter), plugin.Shared[registry](env)
	if all.families == nil {
		all.families = map[string]*family{}
	}
	var errs []error
	for _, metric := range c.Metrics {
		labels := c.Labels.ForWorker(env.System()).Merged(metric.Labels.Pairs...).Pairs
		f := all.families[metric.Name]
		if f == nil {
			f = newFamily(env.Log(), metric, labels)
			all.families[metric.Name], m.owned = f, append(m.owned, f)
		}
		in, err := newInstrument(env, f, metric, labels)
		if err != nil {
			errs = append(errs, fmt.Errorf("the metric %s: %w", metric.Name, err))
		}
		m.instruments = append(m.instruments, in)
		m.hasGauge = m.hasGauge || metric.Type == "gauge"
	}
	return m, errors.Join(errs...)
}

func (m *meter) Filter(f plugin.Flow, b *event.Batch) {
	for i, err := range m.measure(f, b) {
		if err != nil {
			f.Reject(&b.Events[i], err)
		}
	}
}

func (m *meter) Output(f plugin.Flow, b *event.Batch) {
	failures := m.measure(f, b)
	for i := range b.Events {
		if failures != nil && failures[i] != nil {
			b.Events[i].Fail(failures[i])
		} else {
			b.Events[i].Drop()
		}
	}
}

// measure returns the failure of each event, or nil if none failed.
func (m *meter) measure(f plugin.Flow, b *event.Batch) (failures []error) {
	if m.hasGauge {
		f.InOrder() // the last value wins
	}
	s := m.scratch.In(b.Arena)
	for _, in := range m.instruments {
		s.labels, s.samples = s.labels[:0], s.samples[:0]
		for i := range b.Events {
			if err := in.sample(s, &b.Events[i]); err != nil {
				if failures == nil {
					failures = make([]error, len(b.Events))
				}
				failures[i] = err
			}
		}
		in.family.observe(s.samples)
	}
	return failures
}

func (m *meter) Expose(page *metrics.Page, _ []plugin.Status) {
	for _, f := range m.owned {
		f.expose(page)
	}
}

// Hops implements [plugin.Rerouter]. The output is the end of its events.
func (*meter) Hops(string) []plugin.Hop { return nil }
