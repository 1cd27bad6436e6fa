package metrics

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/runnel-log/runnel/plugin"
)

// Labels are the labels of a series, as they stand between its braces.
type Labels []byte

// LongestValue is the number of bytes at which the value of a label is cut.
const LongestValue = 1024

// With returns a copy of l with one more label.
func (l Labels) With(name, value string) Labels { return l[:len(l):len(l)].Append(name, []byte(value)) }

// Append adds a label to l. Bytes that are not UTF-8 are replaced, since one of them fails a whole scrape.
func (l Labels) Append(name string, value []byte) Labels {
	if len(l) > 0 {
		l = append(l, ',')
	}
	l = append(append(l, name...), '=', '"')
	at, end := 0, min(len(value), LongestValue)
	for at < end && value[at] > '"' && value[at] < utf8.RuneSelf && value[at] != '\\' {
		at++ // most values need no escape, and are copied whole
	}
	for l = append(l, value[:at]...); at < end; {
		switch b := value[at]; {
		case b >= utf8.RuneSelf:
			r, size := utf8.DecodeRune(value[at:])
			l, at = utf8.AppendRune(l, r), at+size
		case b == '\n':
			l, at = append(l, '\\', 'n'), at+1
		case b == '\\' || b == '"':
			l, at = append(l, '\\', b), at+1
		default:
			l, at = append(l, b), at+1
		}
	}
	return append(l, '"')
}

// IsName reports whether text can name a metric.
func IsName(text string) bool {
	const digits = "0123456789"
	return text != "" && !strings.Contains(digits, text[:1]) &&
		strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_:"+digits) == ""
}

// A LabelSection is the <labels> section of the prometheus plugins.
type LabelSection struct {
	Pairs []plugin.Pair `param:"*" doc:"A label's name and its value."`
}

// Prepare checks the names.
func (s *LabelSection) Prepare(plugin.Env) error {
	for _, p := range s.Pairs {
		if !IsName(p.Name) || strings.Contains(p.Name, ":") || strings.HasPrefix(p.Name, "__") {
			return plugin.Invalid(p.Name, "a label's name consists of letters, digits and _, and starts with neither a digit nor __")
		}
	}
	return nil
}

// Merged returns the section's labels followed by others, which replace those of the same name where they stand.
func (s LabelSection) Merged(others ...plugin.Pair) LabelSection {
	merged := slices.Clone(s.Pairs)
	for _, other := range others {
		if i := slices.IndexFunc(merged, func(p plugin.Pair) bool { return p.Name == other.Name }); i >= 0 {
			merged[i] = other
		} else {
			merged = append(merged, other)
		}
	}
	return LabelSection{merged}
}

// ForWorker adds the label worker_id, if the configuration has several workers.
func (s LabelSection) ForWorker(system plugin.System) LabelSection {
	if system.Workers > 1 {
		return s.Merged(plugin.Pair{Name: "worker_id", Value: strconv.Itoa(system.WorkerID)})
	}
	return s
}

// IsAccessor reports whether the value of a label is the path of a field.
func IsAccessor(value string) bool {
	return strings.HasPrefix(value, "$.") || strings.HasPrefix(value, "$[")
}
