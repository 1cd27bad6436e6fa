// Package metrics writes Prometheus's text format, and serves a collector's metrics, health and readiness over HTTP.
//
// Nothing is registered or kept up to date between scrapes: each one asks the plugins in force.
// A plugin with metrics of its own is an [Exposer].
package metrics

import (
	"io"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// An Exposer is a plugin that adds metrics to every scrape.
type Exposer interface {
	// Expose may be called from any goroutine at any time. It gets the status of all plugins.
	Expose(page *Page, all []plugin.Status)
}

// Type is the type of a metric.
type Type string

// The types of the text format.
const (
	Counter   Type = "counter"
	Gauge     Type = "gauge"
	Histogram Type = "histogram"
	Summary   Type = "summary"
	Untyped   Type = "untyped"
)

// A Page is the answer to one scrape. The zero Page is empty.
type Page struct {
	families []*Family
	byName   map[string]*Family
}

// A Family is the samples of one metric on a [Page].
type Family struct {
	name string
	text []byte
	seen map[string]bool
}

// Family returns the metric with the given name, and adds it if it is new.
func (p *Page) Family(name string, t Type, help string) *Family {
	if f := p.byName[name]; f != nil {
		return f
	}
	help = strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(strings.ToValidUTF8(help, "\uFFFD"))
	f := &Family{name, []byte("# TYPE " + name + " " + string(t) + "\n# HELP " + name + " " + help + "\n"), map[string]bool{}}
	if p.byName == nil {
		p.byName = map[string]*Family{}
	}
	p.families = append(p.families, f)
	p.byName[name] = f
	return f
}

// Add adds a sample, unless its series has one already.
func (f *Family) Add(labels Labels, value float64) { f.AddPart("", labels, value) }

// AddPart is Add for the parts of a histogram or a summary, whose names end in a suffix such as _sum.
func (f *Family) AddPart(suffix string, labels Labels, value float64) {
	series := suffix
	if len(labels) > 0 {
		series += "{" + string(labels) + "}"
	}
	if !f.seen[series] {
		f.seen[series] = true
		f.text = append(append(append(f.text, f.name...), series...), ' ')
		f.text = append(event.Float(value).AppendText(f.text, nil), '\n')
	}
}

// WriteTo writes the page.
func (p *Page) WriteTo(w io.Writer) (written int64, err error) {
	for _, f := range p.families {
		n, err := w.Write(f.text)
		written += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
