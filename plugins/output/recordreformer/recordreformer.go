// Package recordreformer changes records and their tags, and routes them again.
package recordreformer

import (
	"cmp"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/tagpattern"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/reshape"
)

func init() {
	plugin.RegisterOutput("record_reformer", "Adds, computes and removes fields, gives each event a new tag, and routes it again from the top.", New)
}

// Config holds the parameters.
type Config struct {
	Tag          string             `param:"tag" doc:"The new tag, which may hold ${...}. It is required."`
	OutputTag    string             `param:"output_tag" deprecated:"write tag" doc:"The old name of tag."`
	EnableRuby   bool               `param:"enable_ruby" default:"true" doc:"Evaluate ${...} as Ruby. Without it, only a field's name, tag, tag_parts[N], tag_prefix[N], tag_suffix[N], hostname, time and record[\"name\"] are known."`
	AutoTypecast bool               `param:"auto_typecast" doc:"Keep the type of a value that is a single ${...}, rather than make it text."`
	Fields       []plugin.TypedPair `param:"*" doc:"A field to set, as in <record>."`
	reshape.Config
}

type output struct {
	*reshape.Reshaper
	shape tagpattern.Shape
}

// New compiles the templates.
func New(env plugin.Env, c Config) (plugin.Output, error) {
	tag := cmp.Or(c.Tag, c.OutputTag)
	if tag == "" {
		return nil, plugin.Invalid("tag", "is required")
	}
	fields := slices.DeleteFunc(c.Fields, func(p plugin.TypedPair) bool { return p.Name == "type" }) // v0.12's @type
	c.Records = slices.Insert(c.Records, 0, reshape.Fields{Pairs: fields})
	r, err := reshape.New(env, c.Config, reshape.Dialect{Ruby: c.EnableRuby, Typed: c.AutoTypecast, Reformer: true, Tag: tag})
	return output{r, tagpattern.OfTemplate(tag)}, err
}

func (o output) Output(f plugin.Flow, b *event.Batch) {
	reformed := b.Arena.Events(len(b.Events))
	for i := range b.Events {
		e := &b.Events[i]
		o.Apply(e)
		if e.Err() == nil {
			reformed = append(reformed, *e)
		}
	}
	f.Route("", reformed)
}

// Hops implements [plugin.Rerouter].
func (o output) Hops(string) []plugin.Hop { return []plugin.Hop{{Tag: string(o.shape)}} }
