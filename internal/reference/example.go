package reference

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/plugin"
)

// examples holds parameters for a typical use of plugins, each after a line "== KIND:NAME...".
//
//go:embed examples.txt
var examples string

// IsFlume reports whether the plugin stands in for a component of Flume.
func (d Description) IsFlume() bool { return strings.HasPrefix(d.Name, "flume_") }

// example returns a configuration around the plugin's typical parameters, or else its required ones.
func (d Description) example() string {
	body := required(d.Params, d.IsFlume())
	for block := range strings.SplitSeq(examples, "== ") {
		if names, text, _ := strings.Cut(block, "\n"); strings.Contains(" "+names+" ", fmt.Sprintf(" %s:%s ", d.Kind, d.Name)) {
			body = strings.TrimRight(text, "\n") + "\n"
		}
	}
	if d.IsFlume() {
		return d.agentAround(body)
	}
	body = "@type " + d.Name + "\n" + body
	switch d.Kind {
	case plugin.KindInput:
		return section("source", body)
	case plugin.KindParser:
		return section("source", "@type tail\npath /var/log/app/*.log\ntag app\n"+section("parse", body))
	case plugin.KindFilter:
		return section("filter app.**", body)
	case plugin.KindFormatter:
		return section("match app.**", "@type stdout\n"+section("format", body))
	}
	if d.Name == "secondary_file" {
		body = "@type forward\n" + section("server", "host logs.example.com\n") + section("secondary", body)
	}
	if _, label, ok := strings.Cut(body, "@label "); ok {
		return section("match app.**", body) + section("label "+strings.Fields(label)[0], section("match **", "@type stdout\n"))
	}
	return section("match app.**", body)
}

func section(opening, body string) string {
	return "<" + opening + ">\n" + prefixed("  ", body) + "</" + strings.Fields(opening)[0] + ">\n"
}

func prefixed(prefix, lines string) string {
	var text strings.Builder
	for line := range strings.Lines(lines) {
		text.WriteString(prefix + line)
	}
	return text.String()
}

// required gives each required parameter a value of its type.
func required(params []Param, isFlume bool) string {
	values := map[string]string{"integer": "1", "number": "1", "time": "10s", "size": "1m", "boolean": "true", "regexp": "/error/", "hash": "{}", "JSON": "{}"}
	var body strings.Builder
	for _, p := range params {
		value := cmp.Or(append(p.Values, "")[0], values[p.Type], "example")
		switch {
		case !p.Required:
		case p.Type == string(plugin.KindParser), p.Type == string(plugin.KindFormatter):
			body.WriteString(section(p.Name, "@type json\n"))
		case p.IsSection:
			body.WriteString(section(p.Name, required(p.Params, false)))
		case isFlume:
			body.WriteString(p.Name + " = " + value + "\n")
		default:
			body.WriteString(p.Name + " " + value + "\n")
		}
	}
	return body.String()
}

// agentAround returns the smallest agent that uses the component.
func (d Description) agentAround(keys string) string {
	if !strings.HasPrefix(keys, "type =") {
		keys = "type = " + strings.TrimPrefix(d.Name, "flume_") + "\n" + keys
	}
	source, channel, sink := "type = seq\n", "type = memory\n", "type = logger\n"
	switch d.Role() {
	case "source":
		source = keys
	case "interceptor":
		source += "interceptors = i1\n" + prefixed("interceptors.i1.", keys)
	case "selector":
		source += prefixed("selector.", strings.ReplaceAll(keys, "channels = example\n", ""))
	case "channel":
		channel = keys
	default:
		sink = keys
	}
	return "a1.sources = r1\na1.channels = c1\na1.sinks = k1\n" +
		prefixed("a1.sources.r1.", "channels = c1\n"+source) + prefixed("a1.channels.c1.", channel) + prefixed("a1.sinks.k1.", "channel = c1\n"+sink)
}

// Role returns the plugin's kind, in Flume's words if it is Flume's.
func (d Description) Role() string {
	if !d.IsFlume() {
		return string(d.Kind)
	}
	switch strings.TrimPrefix(d.Name, "flume_") {
	case "memory", "spillablememory", "file", "kafka_channel":
		return "channel"
	case "replicating", "multiplexing", "load_balancing":
		return "selector"
	}
	return map[plugin.Kind]string{plugin.KindInput: "source", plugin.KindFilter: "interceptor", plugin.KindOutput: "sink"}[d.Kind]
}
