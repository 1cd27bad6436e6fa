package taildir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
)

// A group is the files in one folder whose names match a pattern.
type group struct {
	dir     string
	names   *regex.Java
	headers event.Record
	// positions is the position file. To read it, or the files that go with it, would change them for ever.
	positions string
}

// groups is a [follow.Finder]. Its paths are absolute, as they are in Flume's position file.
type groups []*group

func newGroups(env plugin.Env, c *Config) (all groups, err error) {
	positions, err := filepath.Abs(c.PositionFile)
	for _, name := range c.Groups {
		i := slices.IndexFunc(c.Paths, func(p plugin.Pair) bool { return p.Name == name })
		if i < 0 {
			env.Warn("filegroups", "there is no filegroups.%s, so that group is left out", name)
			continue
		}
		g, failure := newGroup(c.Paths[i].Value)
		if failure != nil {
			err = errors.Join(err, &plugin.ParamError{Param: "filegroups." + name, Err: failure})
			continue
		}
		for _, h := range c.Headers {
			if key, ours := strings.CutPrefix(h.Name, name+"."); ours {
				g.headers = append(g.headers, event.Field{Key: event.NewKey(key), Value: event.String(h.Value)})
			}
		}
		g.positions = positions
		all = append(all, g)
	}
	for _, p := range c.Paths {
		if !slices.Contains(c.Groups, p.Name) {
			env.Warn("filegroups."+p.Name, "is not read, as filegroups does not list it")
		}
	}
	if len(all) == 0 && err == nil {
		err = plugin.Invalid("filegroups", "names no group that has a path")
	}
	return all, err
}

func newGroup(path string) (g *group, err error) {
	dir, pattern := filepath.Split(path)
	g = new(group)
	if g.dir, err = filepath.Abs(dir); err == nil {
		g.names, err = regex.CompileJava(pattern)
	}
	return g, err
}

func (g *group) has(path string) bool {
	name := filepath.Base(path)
	if filepath.Dir(path) != g.dir || g.isOwn(name) {
		return false
	}
	found, _ := g.names.MatchWhole([]byte(name))
	return found
}

func (g *group) isOwn(name string) bool {
	own := filepath.Base(g.positions)
	return g.dir == filepath.Dir(g.positions) && (name == own || strings.HasPrefix(name, ".") && strings.Contains(name, own))
}

// of returns the first group that has path, or nil.
func (all groups) of(path string) *group {
	if i := slices.IndexFunc(all, func(g *group) bool { return g.has(path) }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all groups) Matches(path string) bool { return all.of(path) != nil }

func (all groups) Find(watch func(dir string)) (paths []string, err error) {
	for _, g := range all {
		watch(g.dir)
		entries, failure := os.ReadDir(g.dir)
		err = errors.Join(err, failure)
		for _, entry := range entries {
			if path := filepath.Join(g.dir, entry.Name()); !entry.IsDir() && g.has(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}
