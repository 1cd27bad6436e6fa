// Package nginx parses the access log of nginx.
package nginx

import (
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/captures"
)

func init() {
	plugin.RegisterParser("nginx", "Parses the access log of nginx in its default format, with or without X-Forwarded-For at the end.", New)
}

// Config is the parser's parameters.
type Config struct {
	captures.Preset `defaults:"time_format=%d/%b/%Y:%H:%M:%S %z"`
}

const pattern = `^(?<remote>[^ ]*) (?<host>[^ ]*) (?<user>[^ ]*) \[(?<time>[^\]]*)\] ` +
	`"(?<method>\S+)(?: +(?<path>[^"]*?)(?: +\S*)?)?" (?<code>[^ ]*) (?<size>[^ ]*)` +
	`(?: "(?<referer>[^"]*)" "(?<agent>[^"]*)"(?:\s+"?(?<http_x_forwarded_for>[^"]*)"?)?)?$`

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) { return c.NewPreset(pattern) }
