package prometheus

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/metrics"
)

// Metric is a <metric> section.
type Metric struct {
	Name        string                 `param:"name,required" doc:"The metric's name."`
	Type        string                 `param:"type,required" enum:"counter,gauge,summary,histogram" doc:"A counter adds up, a gauge keeps the last value, a summary has a sum and a count, and a histogram also has buckets."`
	Help        string                 `param:"desc,required" doc:"What it measures."`
	Key         *event.Path            `param:"key" doc:"The field with the value; events without it are left out. A counter without a key counts events."`
	Buckets     []Bucket               `param:"buckets" default:"0.005,0.01,0.025,0.05,0.1,0.25,0.5,1,2.5,5,10" doc:"The upper bounds of a histogram's buckets, ascending."`
	Labels      metrics.LabelSection   `section:"labels" doc:"Labels besides the plugin's, or in their place."`
	Initialized bool                   `param:"initialized" doc:"Show the metric as zero before the first event."`
	InitLabels  []metrics.LabelSection `section:"initlabels" doc:"For initialized: one series, given by the values of the labels that come from events."`
	MaxSeries   int                    `param:"max_series" default:"10000" doc:"How many sets of labels the metric keeps. Further ones share the series with the label overflow=\"true\". The gem has no such limit."`
}

// Prepare checks the section.
func (m *Metric) Prepare(env plugin.Env) error {
	var errs []error
	refuse := func(condition bool, param, why string) {
		if condition {
			errs = append(errs, plugin.Invalid(param, "%s", why))
		}
	}
	refuse(!metrics.IsName(m.Name), "name", "a metric's name consists of letters, digits, _ and :, and starts with no digit")
	refuse(m.Help == "", "desc", "must not be empty")
	refuse(m.Key == nil && m.Type != "counter", "key", "a "+m.Type+" needs the field that holds its value")
	refuse(m.MaxSeries < 1, "max_series", "must be at least 1")
	for i := 1; i < len(m.Buckets); i++ {
		refuse(m.Buckets[i].bound <= m.Buckets[i-1].bound, "buckets", m.Buckets[i].label+" is not above the bound before it")
	}
	if m.Type != "histogram" {
		m.Buckets = nil
		if env.Given("buckets") {
			env.Warn("buckets", "has no effect, since this is no histogram")
		}
	}
	if len(m.InitLabels) > 0 && !m.Initialized {
		env.Warn("initlabels", "has no effect without initialized true")
	}
	return errors.Join(errs...)
}

// A Bucket is the upper bound of a histogram's bucket.
type Bucket struct {
	bound float64
	label string
}

// UnmarshalText reads a bound. Its label is spelt as the gem spells it, since queries match it as text.
func (b *Bucket) UnmarshalText(text []byte) (err error) {
	number := strings.TrimSpace(string(text))
	if b.bound, err = strconv.ParseFloat(number, 64); err != nil || math.IsNaN(b.bound) || math.IsInf(b.bound, 0) {
		return fmt.Errorf("%q is not a finite number", text)
	}
	// The gem takes any three digits in a row for a float, so its bounds are 10 and 100.0.
	b.label = event.Float(b.bound).String()
	if b.bound == math.Trunc(b.bound) && (len(number) < 3 || b.bound < 0) {
		b.label = strconv.FormatInt(int64(b.bound), 10)
	}
	return nil
}
