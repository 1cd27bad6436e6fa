// Package tdlog accepts the Treasure Data output, which the stock td-agent.conf has.
package tdlog

import (
	"errors"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterOutput("tdlog", "Accepted with a warning. Nothing is sent to Treasure Data: its events become dead letters.", New)
}

// Config holds the parameters.
type Config struct {
	Others []plugin.Pair `param:"*,secret" doc:"Accepted, with no effect."`

	_ plugin.Unneeded `section:"buffer" doc:"Nothing is sent."`
	_ plugin.Unneeded `section:"secondary" doc:"Nothing is sent."`
}

// New returns an output that fails every event.
func New(env plugin.Env, _ Config) (plugin.Output, error) {
	env.Warn("", "runnel cannot send to Treasure Data, so the events that reach this tdlog output become dead letters")
	return output{}, nil
}

type output struct{}

var errUnsupported = errors.New("runnel cannot send to Treasure Data")

func (output) Output(_ plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		b.Events[i].Fail(errUnsupported)
	}
}

// Hops implements [plugin.Rerouter]. The output is the end of its events.
func (output) Hops(string) []plugin.Hop { return nil }
