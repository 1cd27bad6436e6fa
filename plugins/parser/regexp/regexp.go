// Package regexp parses text with a pattern of the user's.
package regexp

import (
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/captures"
)

func init() { plugin.RegisterParser("regexp", "Makes a field of each named group in a pattern.", New) }

// Config is the parser's parameters.
type Config struct {
	Expression *regex.Regexp `param:"expression,required" doc:"The pattern, with at least one named group."`
	captures.Config
}

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) {
	return c.NewParser("expression", c.Expression)
}
