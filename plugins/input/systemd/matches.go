package systemd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/journal"
)

// A selection takes the entries that fit any of its alternatives, and all if it has none.
type selection []alternative

// An alternative lists, for each of its fields, the NAME=value of which an entry must have one.
type alternative [][]string

var errShape = errors.New(`must be an array of objects, such as [{"_SYSTEMD_UNIT":"kubelet.service"}]`)

func newSelection(matches event.Value) (s selection, err error) {
	a := new(event.Arena)
	if !matches.IsNil() && matches.Kind() != event.KindArray {
		return nil, errShape
	}
	for _, match := range matches.Array(a) {
		if match.Kind() != event.KindMap {
			return nil, errShape
		}
		byName := map[string][]string{}
		for _, f := range match.Map(a) {
			name := strings.ToUpper(f.Key.String())
			if name == "" || strings.HasPrefix(name, "__") || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" {
				return nil, fmt.Errorf("%q cannot be the name of a field in the journal", f.Key)
			}
			for _, v := range listOf(a, f.Value) {
				if !v.IsNil() {
					byName[name] = append(byName[name], name+"="+v.String())
				}
			}
		}
		if len(byName) > 0 {
			s = append(s, slices.Collect(maps.Values(byName)))
		}
	}
	return s, nil
}

func (s selection) takes(e *journal.Entry) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(alt alternative) bool {
		for _, fields := range alt {
			if !slices.ContainsFunc(fields, e.Has) {
				return false
			}
		}
		return true
	})
}
