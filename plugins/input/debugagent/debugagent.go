// Package debugagent accepts Fluentd's debug_agent, which the stock td-agent.conf has.
package debugagent

import (
	"context"

	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterInput("debug_agent", "Accepted with a warning, and opens nothing: in Fluentd it lets whoever connects run code.", New)
}

// Config holds the parameters.
type Config struct {
	_ plugin.Unneeded `param:"bind" doc:"Nothing is opened."`
	_ plugin.Unneeded `param:"port" doc:"Nothing is opened."`
	_ plugin.Unneeded `param:"unix_path" doc:"Nothing is opened."`
	_ plugin.Unneeded `param:"object" doc:"Nothing is opened."`
}

// New returns an input that does nothing.
func New(env plugin.Env, _ Config) (plugin.Input, error) {
	env.Warn("", "debug_agent is a remote Ruby console, so runnel opens nothing for it; you can remove this section")
	return input{}, nil
}

type input struct{}

func (input) Run(context.Context, plugin.Emitter) {}

// Tags implements [plugin.Tagger].
func (input) Tags() []string { return nil }
