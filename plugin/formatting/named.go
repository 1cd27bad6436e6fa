package formatting

import "github.com/runnel-log/runnel/plugin"

// A Named formatter tells its @type, for an output that has its own way to write that format.
type Named interface {
	plugin.Formatter
	Name() string
}

// NameOf returns the name of f, or "" unless it is [Named].
func NameOf(f plugin.Formatter) string {
	if named, ok := f.(Named); ok {
		return named.Name()
	}
	return ""
}
