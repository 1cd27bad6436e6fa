// Package docs_test loads every configuration that the project shows to users.
package docs_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/config/flume"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/internal/reference"
	_ "github.com/runnel-log/runnel/plugins/all"
)

const root = "../.."

var (
	fence     = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	agentKey  = regexp.MustCompile(`(?m)^\s*([\w-]+)\.channels\s*=`)
	directive = regexp.MustCompile(`(?m)^\s*<(source|match|filter)\b`)
)

// load fails on an error, and on a parameter or section that does not exist.
func load(t *testing.T, name, path, text string) {
	t.Helper()
	sources := []engine.Source{{Path: path}}
	if agents := agentKey.FindAllStringSubmatch(text, -1); agents != nil {
		sources = nil
		for _, agent := range agents {
			sources = append(sources, engine.Source{Path: path, Agent: &flume.Agent{Name: agent[1], Files: []string{path}}})
		}
	}
	for _, source := range sources {
		config := source.Read()
		_, _ = engine.New(logging.New(io.Discard), buffer.NewPool()).Check(config) // the report holds the errors too
		for _, problem := range config.Report.Sorted() {
			if !problem.Warning || strings.Contains(problem.Cause, " has no parameter") || strings.Contains(problem.Cause, " has no section") {
				t.Errorf("%s does not load:\n%s", name, problem.Show())
			}
		}
	}
}

func loadText(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "block")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	load(t, name, path, text)
}

// files visits the files that lie below some of the project's folders.
func files(t *testing.T, visit func(path, text string), folders ...string) {
	t.Helper()
	for _, folder := range folders {
		err := filepath.WalkDir(filepath.Join(root, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			text, err := os.ReadFile(path)
			visit(path, string(text))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestPrintedConfigurationsLoad(t *testing.T) {
	loaded := 0
	files(t, func(path, text string) {
		if filepath.Ext(path) != ".md" || filepath.Base(filepath.Dir(path)) == "reference" { // the next test has those
			return
		}
		for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
			language, block := text[at[2]:at[3]], text[at[4]:at[5]]
			switch name := fmt.Sprintf("the block at %s:%d", path, 1+strings.Count(text[:at[0]], "\n")); {
			case language == "conf", language == "properties":
				loaded++
				loadText(t, name, block)
			case language == "" && (directive.MatchString(block) || agentKey.MatchString(block)):
				t.Errorf("%s holds a configuration; mark it conf or properties, or text if it is not meant to load", name)
			}
		}
	}, "README.md", "docs", "examples")
	if loaded == 0 {
		t.Error("the docs hold no configuration")
	}
}

func TestPluginsExamplesLoad(t *testing.T) {
	for _, spec := range reference.Documented(reference.Kinds...) {
		loadText(t, fmt.Sprintf("the example of %s:%s", spec.Kind, spec.Name), reference.Describe(spec).Example)
	}
}

func TestExampleFilesLoad(t *testing.T) {
	loaded := 0
	files(t, func(path, text string) {
		// An example with a module of its own needs plugins that only its own build has.
		_, err := os.Stat(filepath.Join(filepath.Dir(path), "go.mod"))
		if extension := filepath.Ext(path); err != nil && (extension == ".conf" || extension == ".properties") {
			loaded++
			load(t, path, path, text)
		}
	}, "examples")
	if loaded == 0 {
		t.Error("there is no example")
	}
}
