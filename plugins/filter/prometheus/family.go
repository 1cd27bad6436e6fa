package prometheus

import (
	"bytes"
	"log/slog"
	"slices"
	"sync"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/metrics"
)

// overflowLabels are those of the series that takes what max_series leaves no room for.
const overflowLabels = `overflow="true"`

// A family is one metric with all its series.
type family struct {
	Metric
	log        *slog.Logger
	labelOrder []string

	mu       sync.Mutex
	series   []*series // in the order of their first samples
	byLabels map[string]*series
}

type series struct {
	labels  string
	sum     float64 // or a gauge's value
	count   uint64
	buckets []uint64 // not cumulative
}

// A sample is one event's value.
type sample struct {
	labels metrics.Labels
	value  float64
}

func newFamily(log *slog.Logger, m Metric, labels []plugin.Pair) *family {
	f := &family{Metric: m, log: log, byLabels: map[string]*series{}}
	for _, p := range labels {
		f.labelOrder = append(f.labelOrder, p.Name)
	}
	return f
}

func (f *family) observe(samples []sample) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var s *series
	isGauge := f.Type == "gauge"
	for i, sample := range samples {
		if i == 0 || !bytes.Equal(sample.labels, samples[i-1].labels) {
			s = f.seriesOf(sample.labels)
		}
		if isGauge {
			s.sum = 0
		}
		s.sum += sample.value
		s.count++
		for j := range s.buckets {
			if sample.value <= f.Buckets[j].bound {
				s.buckets[j]++
				break
			}
		}
	}
}

func (f *family) seriesOf(labels metrics.Labels) *series {
	if s := f.byLabels[string(labels)]; s != nil {
		return s
	}
	if len(f.series) < f.MaxSeries {
		return f.addSeries(string(labels))
	}
	if s := f.byLabels[overflowLabels]; s != nil {
		return s
	}
	f.log.Warn("a metric has reached max_series, so further sets of labels share one series", "metric", f.Name, "max_series", f.MaxSeries)
	return f.addSeries(overflowLabels)
}

func (f *family) addSeries(labels string) *series {
	s := &series{labels: labels, buckets: make([]uint64, len(f.Buckets))}
	f.series = append(f.series, s)
	f.byLabels[labels] = s
	return s
}

// snapshot copies the series, so that events do not wait while a page is written.
func (f *family) snapshot() []series {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := make([]series, len(f.series))
	for i, s := range f.series {
		all[i] = series{s.labels, s.sum, s.count, slices.Clone(s.buckets)}
	}
	return all
}

func (f *family) expose(page *metrics.Page) {
	t := metrics.Type(f.Type)
	out := page.Family(f.Name, t, f.Help)
	for _, s := range f.snapshot() {
		labels := metrics.Labels(s.labels)
		if t == metrics.Counter || t == metrics.Gauge {
			out.Add(labels, s.sum)
			continue
		}
		if t == metrics.Histogram {
			var below uint64
			for i, bucket := range f.Buckets {
				below += s.buckets[i]
				out.AddPart("_bucket", labels.With("le", bucket.label), float64(below))
			}
			out.AddPart("_bucket", labels.With("le", "+Inf"), float64(s.count))
		}
		out.AddPart("_sum", labels, s.sum)
		out.AddPart("_count", labels, float64(s.count))
	}
}
