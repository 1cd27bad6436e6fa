// Package relabel sends events to another label.
package relabel

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterOutput("relabel", "Sends events, unchanged, to the top of another label.", New)
}

// Config holds the parameters.
type Config struct {
	Label plugin.Label `param:"@label,required" doc:"The label to go to."`
}

// New returns the output.
func New(_ plugin.Env, c Config) (plugin.Output, error) { return output(c), nil }

type output Config

func (o output) Output(f plugin.Flow, b *event.Batch) { f.Route(o.Label, b.Events) }

// Hops implements [plugin.Rerouter].
func (o output) Hops(tag string) []plugin.Hop { return []plugin.Hop{{Label: o.Label, Tag: tag}} }
