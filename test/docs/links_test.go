package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestLinksLeadToFiles(t *testing.T) {
	link, checked := regexp.MustCompile(`\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)`), 0
	for _, pattern := range []string{"*.md", "*/*.md", "*/*/*.md"} {
		pages, _ := filepath.Glob("../../" + pattern)
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range link.FindAllStringSubmatch(string(text), -1) {
				checked++
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
					t.Errorf("%s links to %s, which is missing", strings.TrimPrefix(page, "../../"), match[1])
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found")
	}
}
