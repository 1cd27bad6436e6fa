package compat

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A testCase is one txtar archive: a script, its input files and the expected results.
type testCase struct {
	source string // the archive up to its first want/ section
	script string
	files  map[string]string
	want   map[string]string
}

var sectionHeader = regexp.MustCompile(`(?m)^-- (\S+) --\n`)

func readCase(path string) (*testCase, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := string(data)
	c := &testCase{files: map[string]string{}, want: map[string]string{}}
	c.source, _, _ = strings.Cut(text, "-- want/")
	bodies := sectionHeader.Split(text, -1)
	c.script = bodies[0]
	for i, header := range sectionHeader.FindAllStringSubmatch(text, -1) {
		name, body := header[1], bodies[i+1]
		if observed, ok := strings.CutPrefix(name, "want/"); ok {
			c.want[observed] = body
			continue
		}
		if plain, ok := strings.CutSuffix(name, ".quoted"); ok {
			name = plain
			if body, err = unquoteLines(body); err != nil {
				return nil, fmt.Errorf("%s: %w", header[1], err)
			}
		}
		c.files[name] = body
	}
	return c, nil
}

// unquoteLines joins Go string literals, one a line, into the bytes they spell.
func unquoteLines(body string) (string, error) {
	var out strings.Builder
	for line := range strings.Lines(body) {
		s, err := strconv.Unquote(strings.TrimSpace(line))
		if err != nil {
			return "", err
		}
		out.WriteString(s)
	}
	return out.String(), nil
}

func (c *testCase) save(path string, got map[string]string) error {
	text := []byte(c.source)
	for _, name := range slices.Sorted(maps.Keys(got)) {
		text = fmt.Appendf(text, "-- want/%s --\n%s", name, got[name])
	}
	return os.WriteFile(path, text, 0o644)
}

// compare reports the first differing line of each result that differs.
func compare(want, got map[string]string) error {
	if len(want) == 0 {
		return fmt.Errorf("the case has no want/ section")
	}
	names := maps.Clone(want)
	maps.Copy(names, got)
	var diffs []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		w, g := strings.Split(want[name], "\n"), strings.Split(got[name], "\n")
		for i := range max(len(w), len(g)) {
			if lineAt(w, i) != lineAt(g, i) {
				diffs = append(diffs, fmt.Sprintf("%s:%d\n  want %s\n  got  %s", name, i+1, lineAt(w, i), lineAt(g, i)))
				break
			}
		}
	}
	if len(diffs) > 0 {
		return errors.New(strings.Join(diffs, "\n"))
	}
	return nil
}

func lineAt(lines []string, i int) string {
	if i >= len(lines)-1 {
		return "(nothing)"
	}
	return lines[i]
}
