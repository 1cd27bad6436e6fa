package tail

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/glob"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

// A finder lists the files that path and exclude_path select.
type finder struct {
	include, exclude []*pathPattern
	zone             *time.Location
	maxAge           time.Duration
	posFile          string
}

// A pathPattern is one entry of path or exclude_path.
type pathPattern struct {
	layout *timefmt.Layout // nil if the time plays no part
	policy string
	text   string // as of the last use
	glob   *glob.Pattern
	isGlob bool
}

func newFinder(c *Config) (*finder, error) {
	switch {
	case slices.Contains([]string{"", "/", "*", "%"}, c.PathDelimiter):
		return nil, plugin.Invalid("path_delimiter", "it cannot be empty, /, * or %%")
	case c.GlobPolicy == "always" && c.PathDelimiter == ",":
		return nil, plugin.Invalid("glob_policy", "always needs another path_delimiter, since commas belong to {a,b}")
	case c.GlobPolicy == "extended" && hasInOrder(c.Path, "{", ",", "}") && isGlob(c.Path, c.GlobPolicy):
		return nil, plugin.Invalid("path", "{a,b} needs glob_policy always")
	}
	f := &finder{zone: c.PathTimezone.Location(), maxAge: c.LimitRecentlyModified, posFile: c.PosFile}
	var err error
	if f.include, err = f.compile(strings.Split(c.Path, c.PathDelimiter), c.GlobPolicy); err != nil {
		return nil, plugin.Invalid("path", "%w", err)
	}
	if len(f.include) == 0 {
		return nil, plugin.Invalid("path", "it names no file")
	}
	if f.exclude, err = f.compile(c.ExcludePath, c.GlobPolicy); err != nil {
		return nil, plugin.Invalid("exclude_path", "%w", err)
	}
	return f, nil
}

func (f *finder) compile(entries []string, policy string) ([]*pathPattern, error) {
	var patterns []*pathPattern
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		p := &pathPattern{policy: policy}
		if strings.Contains(entry, "%") {
			p.layout = timefmt.NewLayout(entry)
		}
		if err := p.set(entry); err != nil {
			return nil, err
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

func isGlob(path, policy string) bool {
	return strings.Contains(path, "*") ||
		policy != "backward_compatible" && (strings.Contains(path, "?") || hasInOrder(path, "[", "]")) ||
		policy == "always" && hasInOrder(path, "{", ",", "}")
}

func hasInOrder(text string, marks ...string) bool {
	for _, mark := range marks {
		var found bool
		if _, text, found = strings.Cut(text, mark); !found {
			return false
		}
	}
	return true
}

func (p *pathPattern) set(text string) error {
	p.text, p.glob, p.isGlob = text, glob.Literal(text), isGlob(text, p.policy)
	if !p.isGlob {
		return nil
	}
	compiled, err := glob.Compile(text)
	if err == nil {
		p.glob = compiled
	}
	return err
}

// at returns the pattern with the time filled in.
func (p *pathPattern) at(now time.Time) *glob.Pattern {
	if p.layout != nil {
		if text := p.layout.Append(nil, now); string(text) != p.text {
			_ = p.set(string(text)) // only braces can be refused, and those were accepted at load
		}
	}
	return p.glob
}

func (f *finder) Find(watch func(dir string)) ([]string, error) {
	now := time.Now().In(f.zone)
	var paths []string
	var errs []error
	for _, p := range f.include {
		found, err := p.at(now).Expand(watch)
		errs = append(errs, err)
		paths = append(paths, slices.DeleteFunc(found, func(path string) bool { return !f.admits(p, path, now) })...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), errors.Join(errs...)
}

func (f *finder) Matches(path string) bool {
	now := time.Now().In(f.zone)
	return slices.ContainsFunc(f.include, func(p *pathPattern) bool { return p.at(now).Match(path) && f.admits(p, path, now) })
}

// admits reports whether a path that p matches is to be read.
func (f *finder) admits(p *pathPattern, path string, now time.Time) bool {
	if slices.ContainsFunc(f.exclude, func(e *pathPattern) bool { return e.at(now).Match(path) }) || f.isPosFile(path) {
		return false
	}
	if f.maxAge > 0 && p.isGlob {
		info, err := os.Stat(path)
		return err != nil || now.Sub(info.ModTime()) <= f.maxAge
	}
	return true
}

// isPosFile keeps the input from reading its own positions, which would change them for ever.
func (f *finder) isPosFile(path string) bool {
	if f.posFile == "" || filepath.Base(path) != filepath.Base(f.posFile) {
		return false
	}
	ours, _ := os.Stat(filepath.Dir(f.posFile))
	theirs, _ := os.Stat(filepath.Dir(path))
	return os.SameFile(ours, theirs)
}
