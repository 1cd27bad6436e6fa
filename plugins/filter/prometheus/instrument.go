package prometheus

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/metrics"
)

// An instrument is one <metric> section: how events become samples of a family.
type instrument struct {
	family    *family
	key       *event.Path
	isCounter bool
	labels    []label
	byRecord  bool // else the labels are the same for a whole batch

	notNumber, negative error
}

// scratch holds the samples of one batch, so that a family is locked only once for them.
type scratch struct {
	samples []sample
	labels  []byte
	value   []byte
}

func newInstrument(env plugin.Env, f *family, m Metric, labels []plugin.Pair) (*instrument, error) {
	if m.Type != f.Type || m.Help != f.Help {
		return nil, fmt.Errorf("it is declared already, as a %s with the desc %q; both must be the same everywhere", f.Type, f.Help)
	}
	in := &instrument{family: f, key: m.Key, isCounter: m.Type == "counter"}
	if m.Key != nil {
		in.notNumber = fmt.Errorf("the metric %s needs a finite number in %s", m.Name, m.Key)
		in.negative = fmt.Errorf("the counter %s cannot go down, but %s is negative", m.Name, m.Key)
	}
	// Sections that name the same labels in another order mean the same series. As a uint, the -1 of a new name sorts last.
	slices.SortStableFunc(labels, func(a, b plugin.Pair) int {
		return cmp.Compare(uint(slices.Index(f.labelOrder, a.Name)), uint(slices.Index(f.labelOrder, b.Name)))
	})
	for _, p := range labels {
		if p.Name == "le" && m.Type == "histogram" || p.Name == "quantile" && m.Type == "summary" {
			return nil, fmt.Errorf("a %s cannot have a label called %s", m.Type, p.Name)
		}
		l, err := compileLabel(env, p)
		if err != nil {
			return nil, fmt.Errorf("the label %s: %w", p.Name, err)
		}
		in.labels = append(in.labels, l)
		in.byRecord = in.byRecord || l.byRecord
	}
	if m.Initialized {
		return in, in.initialize(m.InitLabels)
	}
	return in, nil
}

// initialize adds a series for each <initlabels>, or the only one if no label comes from events.
func (in *instrument) initialize(sections []metrics.LabelSection) error {
	if len(sections) == 0 {
		sections = make([]metrics.LabelSection, 1)
	}
	for _, section := range sections {
		values := map[string]string{}
		for _, p := range section.Pairs {
			values[p.Name] = p.Value
		}
		var labels metrics.Labels
		for _, l := range in.labels {
			value, given := values[l.name]
			delete(values, l.name)
			switch {
			case l.parts == nil && given:
				return fmt.Errorf("<initlabels> cannot set %s, which does not come from events", l.name)
			case l.parts == nil:
				value = l.constant
			case !given:
				return fmt.Errorf("the label %s comes from events, so initialized needs its value in each <initlabels>", l.name)
			case metrics.IsAccessor(value) || placeholder().MatchString(value):
				return errors.New("<initlabels> takes plain text, not " + value)
			}
			labels = labels.With(l.name, value)
		}
		if len(values) > 0 {
			return fmt.Errorf("<initlabels> sets %s, which is none of the labels", slices.Sorted(maps.Keys(values))[0])
		}
		in.family.seriesOf(labels)
	}
	return nil
}

// sample adds e's sample to s, if it has one.
func (in *instrument) sample(s *scratch, e *event.Event) error {
	value := 1.0
	if in.key != nil {
		v, _ := e.Get(*in.key)
		if !v.Truthy() {
			return nil
		}
		var ok bool
		if value, ok = number(v); !ok {
			return in.notNumber
		} else if value < 0 && in.isCounter {
			return in.negative
		}
	}
	if !in.byRecord && len(s.samples) > 0 {
		s.samples = append(s.samples, sample{s.samples[0].labels, value})
		return nil
	}
	labels := metrics.Labels(s.labels[len(s.labels):])
	for i := range in.labels {
		s.value = in.labels[i].appendValue(s.value[:0], e)
		labels = labels.Append(in.labels[i].name, s.value)
	}
	s.labels = append(s.labels, labels...) // in place, unless it has to grow
	s.samples = append(s.samples, sample{labels, value})
	return nil
}

// number also takes text that is a number, which is what most parsers make.
func number(v event.Value) (value float64, ok bool) {
	switch v.Kind() {
	case event.KindInt, event.KindBigInt, event.KindFloat:
		value, ok = v.ToFloat(), true
	case event.KindString:
		parsed, err := strconv.ParseFloat(string(v.Bytes()), 64)
		value, ok = parsed, err == nil
	}
	return value, ok && !math.IsNaN(value) && !math.IsInf(value, 0) // one of those would spoil a sum for good
}
