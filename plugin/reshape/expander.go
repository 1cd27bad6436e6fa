package reshape

import (
	"fmt"
	"log/slog"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/ruby"
	"github.com/runnel-log/runnel/plugin"
)

// An expander gives values to templates, in one of the two languages of ${...}.
type expander interface {
	// add compiles the template of a field, unless it is a constant, which is returned.
	// A typed template that is a single placeholder keeps its value's type.
	add(field, template string, typed bool) (constant *event.Value, err error)
	// expand returns the values in the order of adding. If that changed
	// values inside the record, it also returns the record as it should now be.
	expand(e *event.Event) (values []event.Value, changed event.Record, err error)
}

func newExpander(env plugin.Env, d Dialect) expander {
	if !d.Ruby {
		return &plainExpander{env: env, bareFields: d.Reformer}
	}
	x := &rubyExpander{program: ruby.NewProgram(ruby.Scope{Hostname: env.System().Hostname, BareFields: d.Reformer})}
	if d.Reformer {
		return &lenientExpander{rubyExpander: x, log: env.Log()}
	}
	return x
}

type rubyExpander struct {
	program     *ruby.Program
	expressions []*ruby.Expression
}

func (x *rubyExpander) add(_, template string, typed bool) (*event.Value, error) {
	expression, err := x.program.Template(template, typed)
	if err != nil {
		return nil, err
	}
	if v, ok := expression.Constant(); ok {
		return &v, nil
	}
	x.expressions = append(x.expressions, expression)
	return nil, nil
}

func (x *rubyExpander) expand(e *event.Event) ([]event.Value, event.Record, error) {
	run := x.program.Begin(e)
	values, err := run.Values(x.expressions)
	if err != nil {
		return nil, nil, err
	}
	changed, err := run.ShallowCopy()
	return values, changed, err
}

// A lenientExpander gives nil for a template that fails, unless it is the tag's.
type lenientExpander struct {
	*rubyExpander
	log    *slog.Logger
	hasTag bool // the first expression is the tag's
}

func (x *lenientExpander) expand(e *event.Event) ([]event.Value, event.Record, error) {
	run, values := x.program.Begin(e), e.Arena().Values(len(x.expressions))
	for i, expression := range x.expressions {
		v, err := run.Value(expression)
		if err != nil && i == 0 && x.hasTag {
			return nil, nil, fmt.Errorf("tag: %w", err)
		}
		if err != nil {
			x.log.Warn("an expression failed, so its field is nil", "error", err)
		}
		values = append(values, v)
	}
	changed, err := run.ShallowCopy()
	return values, changed, err
}
