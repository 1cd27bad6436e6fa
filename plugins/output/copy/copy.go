// Package copy gives each event to several outputs.
package copy

import (
	"log/slog"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterOutput("copy", "Gives each event to every store. One store's failure or changes never reach another.", New)
}

// Config holds the parameters.
type Config struct {
	Stores   []Store `section:"store,required" doc:"An output, with its own parameters."`
	CopyMode string  `param:"copy_mode" default:"no_copy" enum:"no_copy,shallow,deep,marshal" doc:"Has no effect: each store always has its own view of a record."`

	_ plugin.Unneeded `param:"deep_copy" doc:"Each store always has its own view of a record."`
}

// Store is one <store> section.
type Store struct {
	plugin.StoreSection
	Options string `param:"@arg" doc:"ignore_error discards the events that this store fails on. ignore_if_prev_success gives it only those that the store before did not take."`

	ignoreError, fallback bool
}

// Prepare reads the options.
func (s *Store) Prepare(plugin.Env) error {
	s.ignoreError, s.fallback = strings.Contains(s.Options, "ignore_error"), strings.Contains(s.Options, "ignore_if_prev_success")
	return nil
}

// New returns the output.
func New(env plugin.Env, c Config) (plugin.Output, error) {
	if c.Stores[0].fallback {
		return nil, plugin.Invalid("store", "the first <store> has no store before it, so it cannot have ignore_if_prev_success")
	}
	return &output{c.Stores, env, env.Log()}, nil
}

type output struct {
	stores []Store
	env    plugin.Env
	log    *slog.Logger
}

func (o *output) Output(f plugin.Flow, b *event.Batch) {
	var refused []event.Event // by the store before
	for i, s := range o.stores {
		events := b.Events
		if s.fallback {
			events = refused
		}
		refused = nil
		hasFallback := i+1 < len(o.stores) && o.stores[i+1].fallback
		for j, err := range s.Store.Offer(f, events) {
			if err == nil {
				continue
			}
			refused = append(refused, events[j])
			if !s.ignoreError {
				s.Store.Reject(f, &events[j], err)
			} else if !hasFallback {
				o.env.CountDropped(1)
				o.log.Error("a store with ignore_error failed on an event", "store", i+1, "error", err)
			}
		}
	}
}

// Audit implements [plugin.Auditor].
func (o *output) Audit() (findings []plugin.Finding) {
	for i, s := range o.stores {
		if s.ignoreError && (i+1 == len(o.stores) || !o.stores[i+1].fallback) {
			findings = append(findings, plugin.Finding{
				Cause: "can lose data: a <store> with ignore_error discards the events that it fails on",
				Hint:  "remove ignore_error: one store's failure never reaches another anyway", Note: true,
			})
		}
	}
	return findings
}
