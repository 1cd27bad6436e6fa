// Package apache parses the access log of the Apache web server.
package apache

import (
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/captures"
)

func init() {
	plugin.RegisterParser("apache", "Parses Apache's common and combined access logs into strings. See apache2 for typed fields.", New)
}

// Config is the parser's parameters.
type Config struct {
	captures.Preset `defaults:"time_format=%d/%b/%Y:%H:%M:%S %z"`
}

const pattern = `^(?<host>[^ ]*) [^ ]* (?<user>[^ ]*) \[(?<time>[^\]]*)\] ` +
	`"(?<method>\S+)(?: +(?<path>[^ ]*) +\S*)?" (?<code>[^ ]*) (?<size>[^ ]*)` +
	`(?: "(?<referer>[^"]*)" "(?<agent>[^"]*)")?$`

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) { return c.NewPreset(pattern) }
