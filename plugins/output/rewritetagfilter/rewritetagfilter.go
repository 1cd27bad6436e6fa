// Package rewritetagfilter gives events new tags by what their fields hold, and routes them again.
package rewritetagfilter

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/child"
)

func init() {
	plugin.RegisterOutput("rewrite_tag_filter", "Gives events new tags by matching their fields against patterns, and routes them again from the top.", New)
}

// Limits on hostname_command.
const (
	hostnameTimeout = 10 * time.Second
	maxHostname     = 4096
)

type output struct {
	Config
	env      plugin.Env
	hostname string
	scratch  event.Local[scratch]
}

// New returns the output.
func New(env plugin.Env, c Config) (plugin.Output, error) {
	return &output{Config: c, env: env, hostname: env.System().Hostname}, nil
}

// Open runs hostname_command. As in Fluentd, what it printed counts even if it fails.
func (o *output) Open() error {
	if o.HostnameCommand == "hostname" {
		return nil
	}
	process, err := child.Command{Line: o.HostnameCommand, Output: true, Log: o.env.Log()}.Start()
	if err != nil {
		return fmt.Errorf("hostname_command: %w", err)
	}
	defer time.AfterFunc(hostnameTimeout, process.Kill).Stop()
	name, _ := io.ReadAll(io.LimitReader(process.Output(), maxHostname)) // Wait tells why it was cut short
	if err := process.Wait(); err != nil {
		o.env.Log().Warn("hostname_command failed", "error", err)
	}
	o.hostname = strings.TrimSuffix(strings.TrimSuffix(string(name), "\n"), "\r")
	return nil
}

// A destination is where a rule sends an event.
type destination struct {
	label plugin.Label
	tag   string
}

// A parcel is the events that go to one destination together.
type parcel struct {
	destination
	size   int
	events []event.Event
}

type scratch struct {
	caps     []int
	tag      []byte
	parcels  []parcel
	parcelTo map[destination]int
	parcelOf []int // by event; -1 for one that goes nowhere
}

func (o *output) Output(f plugin.Flow, b *event.Batch) {
	if len(b.Events) == 0 {
		return
	}
	// The scratch space is taken out, since a routed event may come back here with the same arena.
	home := o.scratch.In(b.Arena)
	s := *home
	*home = scratch{}

	o.sort(&s, b)
	for i := range s.parcels {
		s.parcels[i].events = b.Arena.Events(s.parcels[i].size)
	}
	for i, index := range s.parcelOf {
		if index >= 0 {
			p := &s.parcels[index]
			p.events = append(p.events, b.Events[i])
			p.events[len(p.events)-1].Tag = p.tag
		}
	}
	for _, p := range s.parcels {
		f.Route(p.label, p.events)
	}

	clear(s.parcels)
	clear(s.parcelTo)
	s.parcels, s.parcelOf = s.parcels[:0], s.parcelOf[:0]
	*home = s
}

// sort finds the parcel of each event, or drops or fails it.
func (o *output) sort(s *scratch, b *event.Batch) {
	old, trimErr := o.trim(s, b.Arena, b.Events[0].Tag)
	for i := range b.Events {
		e, index := &b.Events[i], -1
		switch to, ok, err := o.destination(s, e, old); {
		case trimErr != nil:
			e.Fail(fmt.Errorf("remove_tag_regexp: %w", trimErr))
		case err != nil:
			e.Fail(err)
		case !ok || to == destination{tag: e.Tag}:
			e.Drop()
		default:
			index = s.parcelFor(to, o.EmitMode == "batch")
			s.parcels[index].size++
		}
		s.parcelOf = append(s.parcelOf, index)
	}
}

// parcelFor returns the latest parcel if it goes the same way, or any such parcel if the order may change, or else a new one.
func (s *scratch) parcelFor(to destination, reorder bool) int {
	next := len(s.parcels)
	if next > 0 && s.parcels[next-1].destination == to {
		return next - 1
	}
	if reorder {
		if index, ok := s.parcelTo[to]; ok {
			return index
		}
		if s.parcelTo == nil {
			s.parcelTo = map[destination]int{}
		}
		s.parcelTo[to] = next
	}
	s.parcels = append(s.parcels, parcel{destination: to})
	return next
}

// trim returns the tag as the placeholders see it.
func (o *output) trim(s *scratch, a *event.Arena, tag string) (string, error) {
	switch {
	case o.RemovePrefix != nil && strings.HasPrefix(tag, *o.RemovePrefix):
		return strings.TrimPrefix(tag[len(*o.RemovePrefix):], "."), nil
	case o.RemovePattern != nil:
		s.tag = append(s.tag[:0], tag...)
		caps := s.capsFor(o.RemovePattern.NumGroups())
		if found, err := o.RemovePattern.Find(s.tag, 0, caps); !found {
			return tag, err
		}
		return a.Intern(slices.Delete(s.tag, caps[0], caps[1])), nil
	}
	return tag, nil
}

func (s *scratch) capsFor(groups int) []int {
	if len(s.caps) < 2*(groups+1) {
		s.caps = make([]int, 2*(groups+1))
	}
	return s.caps
}

// destination follows the first rule that applies to e.
func (o *output) destination(s *scratch, e *event.Event, old string) (to destination, found bool, err error) {
	for i := range o.Rules {
		r := &o.Rules[i]
		value := e.Text(r.Key)
		switch {
		case len(value) == 0 && !r.Invert:
			continue
		case r.useGroups:
			found, err = r.Pattern.Find(value, 0, s.capsFor(r.Pattern.NumGroups()))
		default:
			found, err = r.Pattern.Match(value)
		}
		if err != nil {
			return to, false, fmt.Errorf("matching %s: %w", r.Key, err)
		}
		if found == r.Invert {
			continue
		}
		if len(r.pieces) == 1 && r.pieces[0].kind == plainText {
			return destination{r.Label, r.pieces[0].text}, true, nil
		}
		s.tag = o.appendTag(s.tag[:0], r, old, value, s.caps)
		return destination{r.Label, e.Arena().Intern(s.tag)}, true, nil
	}
	return to, false, nil
}
