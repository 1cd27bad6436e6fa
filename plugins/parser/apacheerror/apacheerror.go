// Package apacheerror parses the error log of the Apache web server.
package apacheerror

import (
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/captures"
)

func init() {
	plugin.RegisterParser("apache_error", "Parses Apache's error log.", New)
}

// Config is the parser's parameters.
type Config struct {
	captures.Preset
}

const pattern = `^\[[^ ]* (?<time>[^\]]*)\] \[(?<level>[^\]]*)\]` +
	`(?: \[pid (?<pid>[^\]]*)\])?(?: \[client (?<client>[^\]]*)\])? (?<message>.*)$`

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) { return c.NewPreset(pattern) }
