// Package selector is Flume's channel selectors, which say to which of a source's channels each event goes.
package selector

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

func init() {
	plugin.RegisterOutput("flume_replicating", "Flume's default selector: gives each event to every channel.", NewReplicating)
	plugin.RegisterOutput("flume_multiplexing", "Flume's selector that chooses channels by the value of a header.", NewMultiplexing)
	plugin.RegisterOutput("flume_load_balancing", "Flume's selector that gives each event to one of the channels.", NewLoadBalancing)
}

// Source holds what a selector knows of its source.
type Source struct {
	Channels flume.Names `param:"channels,required" doc:"The source's channels."`
}

// A choice says, for each of a source's channels, what it gets of an event.
type choice []need

type need uint8

const (
	unwanted need = iota
	optional
	required
)

// with returns base, with the channels that a parameter names and base does not want set to n.
func (s Source) with(base choice, n need, param string, names []string) (choice, error) {
	c := append(make(choice, 0, len(s.Channels)), base...)[:len(s.Channels)]
	for _, name := range names {
		i := slices.Index(s.Channels, name)
		if i < 0 {
			hint := cmp.Or(suggest.Hint(name, s.Channels), "it has "+strings.Join(s.Channels, " "))
			return c, plugin.Invalid(param, "%q is not one of the source's channels; %s", name, hint)
		}
		c[i] = max(c[i], n)
	}
	return c, nil
}

// ReplicatingConfig holds the parameters.
type ReplicatingConfig struct {
	Source
	Optional flume.Names `param:"optional" doc:"Channels that lose events, rather than hold the source back, when they stay full."`
}

// NewReplicating returns the selector.
func NewReplicating(env plugin.Env, c ReplicatingConfig) (plugin.Output, error) {
	if _, err := c.with(nil, optional, "optional", c.Optional); err != nil {
		env.Warn("optional", "%v", errors.Unwrap(err))
	}
	all := make(choice, len(c.Channels))
	for i, name := range c.Channels {
		all[i] = required
		if slices.Contains(c.Optional, name) {
			all[i] = optional
		}
	}
	return &replicating{c.labels(), all}, nil
}

func (s Source) labels() (labels []plugin.Label) {
	for _, name := range s.Channels {
		labels = append(labels, flume.ChannelLabel(name))
	}
	return labels
}

type replicating struct {
	channels []plugin.Label
	choice   choice
}

func (r *replicating) Output(f plugin.Flow, b *event.Batch) {
	for i, channel := range r.channels {
		events := b.Events
		if len(r.channels) > 1 {
			events = b.Arena.Events(len(b.Events))
			for j := range b.Events {
				events = append(events, b.Events[j].Share())
			}
		}
		put(f, channel, r.choice[i], events)
	}
}

func put(f plugin.Flow, channel plugin.Label, n need, events []event.Event) {
	switch {
	case len(events) == 0:
	case n == optional:
		f.RouteIfRoom(channel, events)
	default:
		f.Route(channel, events)
	}
}

// MultiplexingConfig holds the parameters.
type MultiplexingConfig struct {
	Source
	Header   event.Key     `param:"header" default:"flume.selector.header" doc:"The header to look at."`
	Mapping  []plugin.Pair `param:"mapping.*" doc:"The channels for one value of the header."`
	Default  flume.Names   `param:"default" doc:"The channels for every other event. Without any, such events are dropped and counted as filtered."`
	Optional []plugin.Pair `param:"optional.*" doc:"Further channels for one value, which lose events when they stay full."`
}

// NewMultiplexing returns the selector.
func NewMultiplexing(_ plugin.Env, c MultiplexingConfig) (plugin.Output, error) {
	otherwise, err := c.with(nil, required, "default", c.Default)
	byValue, errs := map[string]choice{}, []error{err}
	for _, p := range c.Mapping {
		byValue[p.Name], err = c.with(nil, required, "mapping."+p.Name, strings.Fields(p.Value))
		errs = append(errs, err)
	}
	for _, p := range c.Optional {
		base, mapped := byValue[p.Name]
		if !mapped {
			base = otherwise
		}
		byValue[p.Name], err = c.with(base, optional, "optional."+p.Name, strings.Fields(p.Value))
		errs = append(errs, err)
	}
	return &sorter{channels: c.labels(), findings: c.audit(), choose: func(e *event.Event) choice {
		value, _ := flume.Header(e, c.Header)
		if chosen, ok := byValue[string(value)]; ok {
			return chosen
		}
		return otherwise
	}}, errors.Join(errs...)
}

// LoadBalancingConfig holds the parameters.
type LoadBalancingConfig struct {
	Source
	Policy string `param:"policy" default:"round_robin" enum:"round_robin,random" doc:"How the channel is chosen."`
}

// NewLoadBalancing returns the selector.
func NewLoadBalancing(_ plugin.Env, c LoadBalancingConfig) (plugin.Output, error) {
	choices := make([]choice, len(c.Channels))
	for i := range choices {
		choices[i] = make(choice, len(choices))
		choices[i][i] = required
	}
	var turns atomic.Uint64
	choose := func(*event.Event) choice { return choices[(turns.Add(1)-1)%uint64(len(choices))] }
	if c.Policy == "random" {
		choose = func(*event.Event) choice { return choices[rand.N(len(choices))] }
	}
	return &sorter{channels: c.labels(), choose: choose}, nil
}

// A sorter makes a choice for each event, and puts into each channel once a batch.
type sorter struct {
	channels []plugin.Label
	choose   func(*event.Event) choice
	choices  event.Local[[]choice]
	findings []plugin.Finding
}

func (s *sorter) Output(f plugin.Flow, b *event.Batch) {
	scratch := s.choices.In(b.Arena)
	choices := (*scratch)[:0]
	for i := range b.Events {
		c := s.choose(&b.Events[i])
		choices = append(choices, c)
		if slices.Max(c) == unwanted {
			b.Events[i].Drop()
		}
	}
	*scratch = choices
	events := b.Arena.Events(len(b.Events))
	for i, channel := range s.channels {
		for _, n := range []need{required, optional} {
			events = events[:0]
			for j, c := range choices {
				if c[i] == n {
					events = append(events, b.Events[j].Share())
				}
			}
			put(f, channel, n, events)
		}
	}
}
