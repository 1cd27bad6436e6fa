package parsing

import (
	"slices"

	"github.com/runnel-log/runnel/event"
)

// Repeats reports whether a name comes twice among the keys of a parser's columns. Only then do its records need [event.Record.Dedupe].
func Repeats(keys []event.Key) bool {
	for i, key := range keys {
		if slices.ContainsFunc(keys[:i], key.Equal) {
			return true
		}
	}
	return false
}
