// Package redact hides all but the end of some fields.
package redact

import (
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterFilter("redact", "Replaces all but the end of some fields with stars.", New)
}

// Config declares the parameters. Decoding, checks, suggestions and help all come from these tags.
type Config struct {
	Keys []event.Path `param:"keys,required" doc:"The fields to hide. Paths such as $.a.b reach nested ones."`
	Keep int          `param:"keep" default:"4" doc:"How many characters stay readable."`
}

type filter struct{ Config }

// New runs for --dry-run too, so it opens nothing.
func New(_ plugin.Env, c Config) (plugin.Filter, error) {
	if c.Keep < 0 {
		return nil, plugin.Invalid("keep", "must not be negative")
	}
	return &filter{c}, nil
}

// Filter is called from many goroutines at once, each with a batch of its own.
func (f *filter) Filter(_ plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		e := &b.Events[i]
		for _, key := range f.Keys {
			if v, _ := e.Get(key); !v.IsNil() {
				e.SetRecord(key.Set(b.Arena, e.Edit(), f.hide(b.Arena, v.Text(b.Arena))))
			}
		}
	}
}

// hide writes into the batch's arena: text is borrowed and must not change, and the arena costs no allocation.
func (f *filter) hide(a *event.Arena, text []byte) event.Value {
	hidden := a.Scratch()
	for range utf8.RuneCount(text) - f.Keep {
		_, size := utf8.DecodeRune(text)
		hidden, text = append(hidden, '*'), text[size:]
	}
	return event.Bytes(a.Keep(append(hidden, text...)))
}
