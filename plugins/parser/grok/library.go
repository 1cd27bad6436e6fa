package grok

import (
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/plugin"
)

var (
	//go:embed patterns/common
	commonPatterns string
	//go:embed patterns/legacy
	legacyPatterns string
	//go:embed patterns/ecs-v1
	ecsPatterns string
)

// maxExpansion bounds the regexp that a pattern stands for, since each level of nesting can multiply its size.
const maxExpansion = 1 << 20

// A library holds patterns by name.
type library map[string]string

func standardLibrary(series string) library {
	l := library{}
	l.define(commonPatterns)
	if series == "ecs-v1" {
		l.define(ecsPatterns)
	} else {
		l.define(legacyPatterns)
	}
	return l
}

// define reads lines of a name, blanks and a pattern. Blanks at the end of a line belong to its pattern.
func (l library) define(text string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimLeft(strings.TrimRight(line, "\r\n"), " \t")
		if end := strings.IndexAny(line, " \t"); end > 0 && line[0] != '#' {
			l[line[:end]] = strings.TrimLeft(line[end:], " \t")
		}
	}
}

// load defines the patterns in a file, or in the visible files of a folder.
func (l library) load(path string) error {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		l.define(string(text))
	}
	return nil
}

// An expansion is a pattern written out as a regexp.
type expansion struct {
	regexp strings.Builder
	named  bool        // some reference names a field
	types  plugin.Hash // of the fields that are not text
}

// A reference is %{NAME}, %{NAME:field} or %{NAME:field:type}.
type reference struct {
	name, field, kind string
}

// expand appends pattern to x. The patterns that led to it are within.
func (l library) expand(x *expansion, pattern string, within []string) error {
	for {
		before, ref, after, found := cutReference(pattern)
		x.regexp.WriteString(before)
		if x.regexp.Len() > maxExpansion {
			return fmt.Errorf("written out, the pattern exceeds %d bytes", maxExpansion)
		}
		if !found {
			return nil
		}
		definition, known := l[ref.name]
		if !known {
			return l.unknown(ref.name)
		}
		path := append(within, ref.name) //nolint:gocritic // a stack: each reference reuses the place of the last
		if slices.Contains(within, ref.name) {
			return fmt.Errorf("%%{%s} contains itself: %s", ref.name, strings.Join(path, " > "))
		}
		x.open(ref)
		if err := l.expand(x, definition, path); err != nil {
			return err
		}
		x.regexp.WriteByte(')')
		pattern = after
	}
}

func (l library) unknown(name string) error {
	public := slices.DeleteFunc(slices.Sorted(maps.Keys(l)), func(name string) bool { return name[0] == '_' })
	if hint := suggest.Hint(name, public); hint != "" {
		return fmt.Errorf("there is no pattern %%{%s}; %s", name, hint)
	}
	return fmt.Errorf("there is no pattern %%{%s}; define it in a file, and name that in custom_pattern_path", name)
}

// open starts the group for ref. Of several references to one field, the last decides its type.
func (x *expansion) open(ref reference) {
	if ref.field == "" {
		x.regexp.WriteString("(?:")
		return
	}
	x.regexp.WriteString("(?<" + ref.field + ">")
	x.named = true
	x.types = slices.DeleteFunc(x.types, func(p plugin.Pair) bool { return p.Name == ref.field })
	if ref.kind != "" && ref.kind != "string" {
		x.types = append(x.types, plugin.Pair{Name: ref.field, Value: ref.kind})
	}
}

// cutReference splits pattern around its first reference. A %{ that starts none is left as text.
func cutReference(pattern string) (before string, ref reference, after string, found bool) {
	for from := 0; ; {
		i := strings.Index(pattern[from:], "%{")
		if i < 0 {
			return pattern, ref, "", false
		}
		from += i + len("%{")
		if inside, after, closed := strings.Cut(pattern[from:], "}"); closed {
			if ref, ok := parseReference(inside); ok {
				return pattern[:from-len("%{")], ref, after, true
			}
		}
	}
}

func parseReference(text string) (ref reference, ok bool) {
	const nameBytes = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
	ref.name, text, _ = strings.Cut(text, ":")
	ref.field, ref.kind, _ = strings.Cut(text, ":")
	if strings.HasPrefix(ref.field, "[") && strings.HasSuffix(ref.field, "]") {
		ref.field = strings.ReplaceAll(ref.field[1:len(ref.field)-1], "][", ".")
	}
	if ref.kind == "int" { // Logstash's spelling
		ref.kind = "integer"
	}
	return ref, ref.name != "" && strings.Trim(ref.name, nameBytes) == ""
}
