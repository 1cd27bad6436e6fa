package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/plugin/chunkfile"
)

// pathTemplate adds the time slice, the file's number and the suffix to the path, where Fluentd puts them.
func (c *Config) pathTemplate() (string, error) {
	number, suffix := "_"+chunkfile.Number, c.PathSuffix
	if c.Append {
		number = ""
	}
	if !c.AddPathSuffix {
		suffix = ""
	}
	before, after, starred := strings.Cut(c.Path, "*")
	if !c.Buffer.ByTime {
		if starred {
			return "", errors.New("a * stands for the time slice, so time must be a chunk key, as in <buffer time>")
		}
		return c.Path + number + suffix, nil
	}

	directives, slice := sliceDirectives(c.Buffer.Timekey), c.TimeSliceFormat
	if slice == "" {
		slice = strings.Join(directives, "")
	}
	if starred {
		return before + slice + number + strings.ReplaceAll(after, "*", slice), nil
	}
	missing := slices.DeleteFunc(slices.Clone(directives), func(d string) bool { return strings.Contains(c.Path, d) })
	switch {
	case c.TimeSliceFormat != "" || len(missing) == len(directives):
		return c.Path + "." + slice + number + suffix, nil
	case len(missing) > 0:
		return "", fmt.Errorf("it spells out only a part of the time slice: add %s", strings.Join(missing, " and "))
	}
	return c.Path + number + suffix, nil
}

// sliceDirectives returns what it takes to tell slices of the given length apart.
func sliceDirectives(timekey time.Duration) []string {
	all := []string{"%Y", "%m", "%d", "%H", "%M", "%S"}
	switch {
	case timekey < time.Minute:
		return all
	case timekey < time.Hour:
		return all[:5]
	case timekey < 24*time.Hour:
		return all[:4]
	}
	return all[:3]
}
