// Package rubystats accepts the inputs with which Fluentd reports on its Ruby heap.
package rubystats

import (
	"context"

	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterInput("gc_stat", "Accepted with a warning, and emits nothing: there is no Ruby garbage collector.", New[gcConfig])
	plugin.RegisterInput("object_space", "Accepted with a warning, and emits nothing: there are no Ruby objects.", New[objectConfig])
}

// Config holds the parameters that both inputs have.
type Config struct {
	_ plugin.Unneeded `param:"tag" doc:"Nothing is emitted."`
	_ plugin.Unneeded `param:"emit_interval" doc:"Nothing is emitted."`
}

type gcConfig struct {
	Config
	_ plugin.Unneeded `param:"use_symbol_keys" doc:"Nothing is emitted."`
}

type objectConfig struct {
	Config
	_ plugin.Unneeded `param:"top" doc:"Nothing is emitted."`
}

// New returns an input that does nothing.
func New[C any](env plugin.Env, _ C) (plugin.Input, error) {
	env.Warn("", "runnel has no Ruby heap to report on, so this input emits nothing; you can remove this section")
	return input{}, nil
}

type input struct{}

func (input) Run(context.Context, plugin.Emitter) {}

// Tags implements [plugin.Tagger].
func (input) Tags() []string { return nil }
