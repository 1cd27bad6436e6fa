package follow

import (
	"path/filepath"
	"slices"
	"strings"
)

const (
	separators = ".-_"
	digits     = "0123456789"
)

func stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// isRelated reports whether name starts as original does, up to its extension.
func isRelated(name, original string) bool {
	rest, ok := strings.CutPrefix(name, stem(original))
	return ok && (rest == "" || strings.IndexByte(separators, rest[0]) >= 0)
}

// withoutSuffix returns the names that give name when a number or a date
// is appended, as app.log gives app.log.1 and app.log-20240131.
func withoutSuffix(name string) []string {
	var originals []string
	start := len(strings.TrimRight(name, digits+separators+"T:"))
	for i := max(start, 1); i < strings.LastIndexAny(name, digits); i++ {
		if strings.IndexByte(separators, name[i]) >= 0 {
			originals = append(originals, name[:i])
		}
	}
	return originals
}

// withoutInfix is withoutSuffix for a number that stands before the extension, as in app-1.log.
func withoutInfix(name string) []string {
	originals := withoutSuffix(stem(name))
	for i := range originals {
		originals[i] += filepath.Ext(name)
	}
	return originals
}

// Originals returns the paths that a rotation could have moved to path.
func Originals(path string) (paths []string) {
	dir, name := filepath.Split(path)
	for _, original := range append(withoutSuffix(name), withoutInfix(name)...) {
		paths = append(paths, dir+original)
	}
	return paths
}

func hasSuffixOn(name, original string) bool { return slices.Contains(withoutSuffix(name), original) }
func hasInfixOn(name, original string) bool  { return slices.Contains(withoutInfix(name), original) }

// originalsOf returns the trails whose files a rotation could move to path.
func (f *Follower) originalsOf(path string) []*trail {
	var trails []*trail
	for _, original := range Originals(path) {
		trails = append(trails, f.byPlace[original]...)
	}
	return trails
}

// olderName orders the rotated names of original where their times cannot: numbers count down, and dates up.
func olderName(a, b, original string) int {
	const longestNumber = len(".999")
	order := strings.Compare(a, b)
	if len(a) != len(b) {
		order = len(a) - len(b)
	}
	if max(len(a), len(b))-len(original) <= longestNumber {
		return -order
	}
	return order
}
