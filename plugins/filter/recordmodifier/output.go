package recordmodifier

import (
	"errors"
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/tagpattern"
	"github.com/runnel-log/runnel/plugin"
)

// OutputConfig holds the parameters of the output.
type OutputConfig struct {
	Config
	Tag string `param:"tag,required" doc:"The new tag. It may hold Ruby in ${...}, which sees the changed record."`
}

type output struct {
	*modifier
	tag   template
	shape tagpattern.Shape
}

// NewOutput compiles the fields and the tag.
func NewOutput(env plugin.Env, c OutputConfig) (plugin.Output, error) {
	m, err := newModifier(env, c.Config)
	keys := make([]event.Key, len(c.RemoveKeys))
	for i, name := range c.RemoveKeys {
		keys[i] = event.NewKey(name)
	}
	m.remove = func(_ *event.Arena, r event.Record) event.Record {
		for _, key := range keys {
			r = r.Delete(key)
		}
		return r
	}
	tag, tagErr := m.compile("tag", c.Tag)
	return output{m, tag, tagpattern.OfTemplate(c.Tag)}, errors.Join(err, tagErr)
}

func (o output) Output(f plugin.Flow, b *event.Batch) {
	changed := b.Arena.Events(len(b.Events))
	for i := range b.Events {
		changed = append(changed, b.Events[i])
		if err := o.retag(&changed[len(changed)-1]); err != nil {
			b.Events[i].Fail(err)
			changed = changed[:len(changed)-1]
		}
	}
	f.Route("", changed)
}

func (o output) retag(e *event.Event) error {
	r, err := o.modify(e)
	if err != nil {
		return err
	}
	e.SetRecord(r)
	tag := o.tag.constant
	if o.tag.expression != nil {
		if tag, err = o.program.Begin(e).Value(o.tag.expression); err != nil {
			return err
		}
	}
	if tag.Kind() != event.KindString {
		return fmt.Errorf("the new tag is no text, but a value of type %s", tag.Kind())
	}
	e.Tag = e.Arena().Intern(tag.Bytes())
	return nil
}

// Hops implements [plugin.Rerouter].
func (o output) Hops(string) []plugin.Hop { return []plugin.Hop{{Tag: string(o.shape)}} }
