package flume

import "github.com/runnel-log/runnel/plugin"

// FailFrom is the result of a Write that has met the failures so far, and was ended by err at the event with the given index.
func FailFrom(c plugin.Chunk, index int, err error, failures plugin.Partial) error {
	if index == 0 {
		return err
	}
	for ; index < c.Len(); index++ {
		failures = append(failures, plugin.Failure{Index: index, Err: err})
	}
	return failures
}
