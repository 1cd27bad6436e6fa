package prometheus

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/metrics"
)

func init() {
	plugin.RegisterInput("prometheus_monitor", "Adds the fluentd_status_* metrics of buffers and retries to the prometheus endpoint.", NewMonitor)
	plugin.RegisterInput("prometheus_output_monitor", "Adds the fluentd_output_status_* metrics of each output to the prometheus endpoint.", NewOutputMonitor)
	plugin.RegisterInput("prometheus_tail_monitor", "Adds the fluentd_tail_file_* metrics of each followed file to the prometheus endpoint.", NewTailMonitor)
}

// MonitorConfig holds the parameters of a monitor.
type MonitorConfig struct {
	Labels metrics.LabelSection `section:"labels" doc:"Labels for all its metrics. Their values may hold ${hostname} and ${worker_id}."`

	_ plugin.Unneeded `param:"interval" doc:"The figures are read at each scrape."`
}

// OutputMonitorConfig holds the parameters of the output monitor.
type OutputMonitorConfig struct {
	MonitorConfig
	GaugeAll bool `param:"gauge_all" default:"true" doc:"Declare the counts as gauges, not as counters."`
}

// NewMonitor returns the monitor of buffers and retries.
func NewMonitor(env plugin.Env, c MonitorConfig) (plugin.Input, error) {
	return c.monitor(env, exposeStatus, "plugin_category")
}

// NewOutputMonitor returns the monitor of outputs.
func NewOutputMonitor(env plugin.Env, c OutputMonitorConfig) (plugin.Input, error) {
	counts := metrics.Counter
	if c.GaugeAll {
		counts = metrics.Gauge
	}
	return c.monitor(env, func(page *metrics.Page, base metrics.Labels, s *plugin.Status) { exposeOutput(page, base, s, counts) })
}

// NewTailMonitor returns the monitor of files.
func NewTailMonitor(env plugin.Env, c MonitorConfig) (plugin.Input, error) {
	return c.monitor(env, exposeFiles, "path")
}

// A monitor has no work of its own. It is a [metrics.Exposer].
type monitor struct {
	base   metrics.Labels
	expose func(page *metrics.Page, base metrics.Labels, s *plugin.Status)
}

// monitor returns a monitor whose expose sets plugin_id, type and the other labels named.
func (c MonitorConfig) monitor(env plugin.Env, expose func(*metrics.Page, metrics.Labels, *plugin.Status), own ...string) (plugin.Input, error) {
	m, system := &monitor{expose: expose}, env.System()
	placeholders := strings.NewReplacer("${hostname}", system.Hostname, "${worker_id}", strconv.Itoa(system.WorkerID))
	for _, p := range c.Labels.ForWorker(system).Pairs {
		switch value := placeholders.Replace(p.Value); {
		case metrics.IsAccessor(value):
			return nil, plugin.Invalid(p.Name, "a monitor has no record to take %s from", value)
		case p.Name == "plugin_id" || p.Name == "type" || slices.Contains(own, p.Name):
			env.Warn(p.Name, "has no effect, since the monitor sets this label")
		default:
			m.base = m.base.With(p.Name, value)
			if strings.Contains(value, "${") {
				env.Warn(p.Name, "a monitor knows only ${hostname} and ${worker_id}, so the rest stays as it is written")
			}
		}
	}
	return m, nil
}

func (*monitor) Run(ctx context.Context, _ plugin.Emitter) { <-ctx.Done() }

func (m *monitor) Expose(page *metrics.Page, all []plugin.Status) {
	for i := range all {
		m.expose(page, m.base, &all[i])
	}
}

// A series puts figures with the same labels on a page.
type series struct {
	page   *metrics.Page
	prefix string
	labels metrics.Labels
}

func (s series) add(name string, t metrics.Type, value float64, help string) {
	s.page.Family(s.prefix+name, t, help).Add(s.labels, value)
}

func (s series) gauge(name string, value int64, help string) {
	s.add(name, metrics.Gauge, float64(value), help)
}

func (s series) buffer(b *plugin.BufferStatus) {
	s.gauge("buffer_queue_length", int64(b.QueuedChunks), "Chunks that wait to be written.")
	s.gauge("buffer_total_bytes", b.Bytes(), "The size of the buffer.")
	if n := len(b.Timekeys); n > 0 {
		s.gauge("buffer_newest_timekey", b.Timekeys[n-1], "The start of the latest time slice in the buffer.")
		s.gauge("buffer_oldest_timekey", b.Timekeys[0], "The start of the earliest time slice in the buffer.")
	}
}

func exposeStatus(page *metrics.Page, base metrics.Labels, s *plugin.Status) {
	if s.Kind != plugin.KindOutput {
		return
	}
	out, retries := series{page, "fluentd_status_", base.With("plugin_id", s.ID).With("plugin_category", "output").With("type", s.Type)}, int64(0)
	if s.Buffer != nil {
		out.buffer(s.Buffer)
		retries = s.Buffer.Retries
	}
	out.gauge("retry_count", retries, "Writes that failed.")
}

func exposeOutput(page *metrics.Page, base metrics.Labels, s *plugin.Status, counts metrics.Type) {
	if s.Kind != plugin.KindOutput {
		return
	}
	out, b := series{page, "fluentd_output_status_", base.With("plugin_id", s.ID).With("type", s.Type)}, new(plugin.BufferStatus)
	if s.Buffer != nil {
		b = s.Buffer
		out.buffer(b)
		out.gauge("buffer_stage_length", int64(b.StagedChunks), "Chunks that still take events.")
		out.gauge("buffer_stage_byte_size", b.StagedBytes, "The size of the chunks that still take events.")
		out.gauge("buffer_queue_byte_size", b.QueuedBytes, "The size of the chunks that wait to be written.")
		out.add("buffer_available_space_ratio", metrics.Gauge, b.PercentFree(), "The percentage of the buffer that is free.")
	}
	count := func(name string, value int64, help string) { out.add(name, counts, float64(value), help) }
	count("retry_count", b.Retries, "Writes that failed.")
	count("num_errors", b.Retries, "Writes that failed.")
	count("emit_count", s.Batches, "Batches that the output received.")
	count("emit_records", s.Received, "Events that the output received.")
	count("write_count", b.Writes+b.Retries, "Attempts to write a chunk.")
	count("flush_time_count", b.WriteTime.Milliseconds(), "The milliseconds spent on writing chunks.")
	count("slow_flush_count", b.SlowWrites, "Writes that took longer than slow_flush_log_threshold.")
	out.gauge("rollback_count", b.Retries, "Chunks that went back to the queue.")
	var wait float64
	if !b.FailingSince.IsZero() {
		wait = max(b.NextRetry.Sub(b.FailingSince).Seconds(), 0)
	}
	out.add("retry_wait", metrics.Gauge, wait, "The seconds from the first failure to the next attempt.")
}

// mostFiles bounds the series of one input.
const mostFiles = 10_000

func exposeFiles(page *metrics.Page, base metrics.Labels, s *plugin.Status) {
	reader, ok := s.Plugin.(plugin.FileReader)
	if !ok {
		return
	}
	files, base := reader.Files(), base.With("plugin_id", s.ID).With("type", s.Type)
	for _, file := range files[:min(len(files), mostFiles)] {
		out := series{page, "fluentd_tail_file_", base.With("path", file.Path)}
		out.gauge("position", file.Position, "How far the file's lines are safe.")
		out.add("inode", metrics.Gauge, float64(file.Inode), "The file's inode.")
		// The gem repeats the whole input's counts for each of its files.
		count := func(name, measure, help string) {
			value, _ := s.Measure(measure)
			out.gauge(name, value, help)
		}
		count("closed", "closed_file_count", "Files that the input has closed.")
		count("opened", "opened_file_count", "Files that the input has opened.")
		count("rotated", "rotated_file_count", "Rotations that the input has seen.")
		count("throttled", "throttled_log_count", "Times that a limit held the input back.")
	}
}

// Tags implements [plugin.Tagger]. The input emits no events.
func (*monitor) Tags() []string { return nil }
