// Package route sends events on under other tags or into other labels, by their tags alone.
package route

import (
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/tagpattern"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterOutput("route", "Routes events again, with a changed tag or into a label, by the first <route> that matches their tag.", New)
}

// Config holds the parameters.
type Config struct {
	Routes []Route `section:"route,required" doc:"Where the events with certain tags go."`
	Prefixes
	CacheSize int `param:"match_cache_size" default:"256" doc:"For how many tags the routes are remembered."`

	_ plugin.Unneeded    `param:"tag_cache_size" doc:"New tags are remembered with their routes."`
	_ plugin.Unsupported `section:"store" doc:"Send the events to a <label> instead."`
}

// A Route is one <route> section.
type Route struct {
	Pattern string       `param:"@arg" default:"**" doc:"The tags that take this route, after the plugin's own change of prefix."`
	Label   plugin.Label `param:"@label" doc:"The label to go to. The default is the present one."`
	Copy    bool         `param:"copy" doc:"Try the later routes as well."`
	Prefixes

	pattern tagpattern.Pattern
}

// Prepare compiles the pattern.
func (r *Route) Prepare(plugin.Env) (err error) {
	if r.pattern, err = tagpattern.Compile(r.Pattern); err != nil {
		return &plugin.ParamError{Param: "@arg", Err: err}
	}
	return nil
}

// Prefixes change the start of a tag.
type Prefixes struct {
	Remove string `param:"remove_tag_prefix" doc:"Taken off the tag, with its dot, if the tag starts so."`
	Add    string `param:"add_tag_prefix" doc:"Then put before the tag, with a dot."`
}

func (p Prefixes) apply(tag string) string {
	if p.Remove != "" {
		tag = strings.TrimPrefix(tag, p.Remove+".")
	}
	if p.Add != "" {
		tag = p.Add + "." + tag
	}
	return tag
}

type output struct {
	Config
	cache event.Local[map[string][]plugin.Hop]
}

// New returns the output.
func New(_ plugin.Env, c Config) (plugin.Output, error) { return &output{Config: c}, nil }

// noRouteError makes a dead letter at once, as an unmatched tag does.
type noRouteError struct{}

func (noRouteError) Error() string { return "no <route> matches the tag" }
func (noRouteError) Unwrap() error { return plugin.ErrKeep }

func (o *output) Output(f plugin.Flow, b *event.Batch) {
	if len(b.Events) == 0 {
		return
	}
	destinations := o.destinations(b.Arena, b.Events[0].Tag)
	if len(destinations) == 0 {
		for i := range b.Events {
			b.Events[i].Fail(noRouteError{})
		}
	}
	for _, to := range destinations {
		events := b.Arena.Events(len(b.Events))[:len(b.Events)]
		for i := range events {
			events[i] = b.Events[i]
			if len(destinations) > 1 {
				events[i] = b.Events[i].Share()
			}
			events[i].Tag = to.Tag
		}
		f.Route(to.Label, events)
	}
}

func (o *output) destinations(a *event.Arena, tag string) []plugin.Hop {
	cache := o.cache.In(a)
	found, known := (*cache)[tag]
	if known {
		return found
	}
	found = o.follow(tag)
	if *cache == nil || len(*cache) >= o.CacheSize {
		*cache = map[string][]plugin.Hop{}
	}
	(*cache)[tag] = found
	return found
}

func (o *output) follow(tag string) (hops []plugin.Hop) {
	tag = o.apply(tag)
	for i := range o.Routes {
		if r := &o.Routes[i]; r.pattern.Matches(tag) {
			hops = append(hops, plugin.Hop{Label: r.Label, Tag: r.apply(tag)})
			if !r.Copy {
				break
			}
		}
	}
	return hops
}

// Hops implements [plugin.Rerouter].
func (o *output) Hops(tag string) (hops []plugin.Hop) {
	if !strings.Contains(tag, "*") {
		return o.follow(tag)
	}
	for _, r := range o.Routes {
		shapes, complete := tagpattern.Shapes(r.Pattern)
		if !complete {
			shapes = []tagpattern.Shape{tagpattern.Any}
		}
		for _, shape := range shapes {
			for _, common := range shape.Intersect(tagpattern.Shape(o.apply(tag))) {
				if string(common)+".**" != r.Pattern { // a.** matches a too, but nobody means to send that
					hops = append(hops, plugin.Hop{Label: r.Label, Tag: r.apply(string(common))})
				}
			}
		}
	}
	return hops
}
