// Package grep keeps or drops events by matching their fields against patterns.
package grep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterFilter("grep", "Keeps or drops events by matching their fields against patterns.", New)
}

// Config is the filter's parameters.
type Config struct {
	Keep    []Rule    `section:"regexp" doc:"Keep an event only if all of these match."`
	Drop    []Rule    `section:"exclude" doc:"Drop an event if any of these matches."`
	And     []Group   `section:"and" doc:"Keep an event only if every <regexp> matches, or drop it if every <exclude> does."`
	Or      []Group   `section:"or" doc:"Keep an event only if some <regexp> matches, or drop it if some <exclude> does."`
	OldKeep []OldRule `param:"regexp,numbered" deprecated:"use a <regexp> section" doc:"A <regexp> on one line: the key, a blank, and a pattern without slashes."`
	OldDrop []OldRule `param:"exclude,numbered" deprecated:"use an <exclude> section" doc:"An <exclude> on one line: the key, a blank, and a pattern without slashes."`
}

// A Rule tests one field.
type Rule struct {
	Key     event.Path    `param:"key,required" doc:"The field to test, as text. A missing field is empty."`
	Pattern *regex.Regexp `param:"pattern,required" doc:"What to look for in it."`
}

// An OldRule is a [Rule] in the spelling of Fluentd v0.12.
type OldRule Rule

// UnmarshalText reads a key and a pattern.
func (r *OldRule) UnmarshalText(text []byte) (err error) {
	key, pattern, ok := strings.Cut(string(text), " ")
	if !ok {
		return fmt.Errorf("%q must be a key and a pattern, with a blank between them", text)
	}
	if r.Key, err = event.ParsePath(key); err == nil {
		r.Pattern, err = regex.Compile(pattern, 0)
	}
	return err
}

// A Group is an <and> or an <or>. All groups of one kind count as one.
type Group struct {
	Keep []Rule `section:"regexp" doc:"A condition for keeping an event."`
	Drop []Rule `section:"exclude" doc:"A condition for dropping an event."`
}

// Prepare refuses a group that could be read in two ways.
func (g *Group) Prepare(plugin.Env) error {
	if len(g.Keep) > 0 && len(g.Drop) > 0 {
		return errors.New("<and> and <or> hold either <regexp> or <exclude> sections, not both")
	}
	return nil
}

// A condition joins rules by "and" or by "or", and must come out as wanted for an event to stay.
type condition struct {
	rules        []Rule
	either, want bool
}

type filter []condition

// New returns the filter.
func New(_ plugin.Env, c Config) (plugin.Filter, error) {
	var keepIfAll, keepIfAny, dropIfAll, dropIfAny []Rule
	for _, r := range c.OldKeep {
		keepIfAll = append(keepIfAll, Rule(r))
	}
	for _, r := range c.OldDrop {
		dropIfAny = append(dropIfAny, Rule(r))
	}
	keepIfAll = append(keepIfAll, c.Keep...)
	dropIfAny = append(dropIfAny, c.Drop...)
	for _, g := range c.And {
		keepIfAll = append(keepIfAll, g.Keep...)
		dropIfAll = append(dropIfAll, g.Drop...)
	}
	for _, g := range c.Or {
		keepIfAny = append(keepIfAny, g.Keep...)
		dropIfAny = append(dropIfAny, g.Drop...)
	}
	f := filter{
		{rules: keepIfAll, want: true},
		{rules: keepIfAny, either: true, want: true},
		{rules: dropIfAll},
		{rules: dropIfAny, either: true},
	}
	var errs []error
	for _, cond := range f {
		errs = append(errs, cond.checkKeys())
	}
	return slices.DeleteFunc(f, func(cond condition) bool { return len(cond.rules) == 0 }), errors.Join(errs...)
}

func (c *condition) checkKeys() error {
	seen := map[string]bool{}
	for _, r := range c.rules {
		if seen[r.Key.String()] {
			return fmt.Errorf("two rules of one kind have the key %s; join their patterns, or use two filters", r.Key)
		}
		seen[r.Key.String()] = true
	}
	return nil
}

func (f filter) Filter(_ plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		f.judge(&b.Events[i])
	}
}

func (f filter) judge(e *event.Event) {
	for i := range f {
		holds, err := f[i].holds(e)
		if err != nil {
			e.Fail(err)
			return
		}
		if holds != f[i].want {
			e.Drop()
			return
		}
	}
}

func (c *condition) holds(e *event.Event) (bool, error) {
	for i := range c.rules {
		r := &c.rules[i]
		found, err := r.Pattern.Match(e.Text(r.Key))
		if err != nil {
			return false, fmt.Errorf("matching %s: %w", r.Key, err)
		}
		if found == c.either {
			return found, nil
		}
	}
	return !c.either, nil
}
