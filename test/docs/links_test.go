package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// anchors returns the names that GitHub gives the headings of a page.
func anchors(page []byte) (names []string) {
	for _, match := range heading.FindAllSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(string(match[1])), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestLinksLeadToFilesAndHeadings(t *testing.T) {
	checked := 0
	for _, pattern := range []string{"*.md", "*/*.md", "*/*/*.md"} {
		pages, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range link.FindAllStringSubmatch(string(text), -1) {
				checked++
				if !leadsSomewhere(page, match[1], match[2]) {
					t.Errorf("%s links to %s, which is missing", strings.TrimPrefix(page, root+"/"), strings.Trim(match[0], "]()"))
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found")
	}
}

func leadsSomewhere(from, path, anchor string) bool {
	target := from
	if path != "" {
		target = filepath.Join(filepath.Dir(from), path)
	}
	if anchor == "" {
		_, err := os.Stat(target)
		return err == nil
	}
	text, _ := os.ReadFile(target) // a missing page has no headings
	return slices.Contains(anchors(text), anchor)
}
