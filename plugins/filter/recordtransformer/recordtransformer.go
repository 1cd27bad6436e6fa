// Package recordtransformer adds, computes and removes the fields of records.
package recordtransformer

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/reshape"
)

func init() {
	plugin.RegisterFilter("record_transformer", "Adds, computes and removes fields.", New)
}

// Config holds the parameters.
type Config struct {
	EnableRuby   bool `param:"enable_ruby" doc:"Evaluate ${...} as Ruby. Without it, only tag, tag_parts[N], tag_prefix[N], tag_suffix[N], hostname, time and record[\"name\"] are known."`
	AutoTypecast bool `param:"auto_typecast" default:"true" doc:"Keep the type of a value that is a single ${...}, rather than make it text."`
	reshape.Config
}

type filter struct{ *reshape.Reshaper }

// New compiles the templates.
func New(env plugin.Env, c Config) (plugin.Filter, error) {
	r, err := reshape.New(env, c.Config, reshape.Dialect{Ruby: c.EnableRuby, Typed: c.AutoTypecast})
	return filter{r}, err
}

func (f filter) Filter(_ plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		f.Apply(&b.Events[i])
	}
}
