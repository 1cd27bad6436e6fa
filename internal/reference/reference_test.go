package reference

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/plugin"
	_ "github.com/runnel-log/runnel/plugins/all"
)

var update = flag.Bool("update", false, "write the pages")

const folder = "../../docs/reference"

func TestPagesAreCurrent(t *testing.T) {
	pages := Pages()
	if *update {
		if err := os.RemoveAll(folder); err != nil {
			t.Fatal(err)
		}
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
		for name, text := range pages {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	if files, _ := os.ReadDir(folder); len(files) != len(pages) {
		t.Errorf("docs/reference has %d files, want %d; run go generate ./internal/reference", len(files), len(pages))
	}
	for name, want := range pages {
		if got, _ := os.ReadFile(filepath.Join(folder, name)); string(got) != want {
			t.Errorf("docs/reference/%s is stale; run go generate ./internal/reference", name)
		}
	}
}

func TestEveryParameterIsDeclaredOnceAndExplained(t *testing.T) {
	var check func(owner string, fields []config.Field)
	check = func(owner string, fields []config.Field) {
		seen := map[string]bool{}
		for _, f := range fields {
			if f.Again || f.IsSection && f.Doc == "" && strings.Contains(owner, " flume_") { // neither is shown to users
				continue
			}
			name := Param{Name: f.Name, IsSection: f.IsSection, Numbered: f.Numbered}.Spellings()[0]
			if seen[name] {
				t.Errorf("%s declares %s twice", owner, name)
			}
			seen[name] = true
			if !strings.HasSuffix(f.Doc, ".") && f.Deprecated == "" {
				t.Errorf("%s: %s has no sentence of doc", owner, name)
			}
			if inner := element(f.Type); f.IsSection && inner.Kind() == reflect.Struct {
				check(owner+" "+name, config.Fields(inner, f.Defaults))
			}
		}
	}
	for _, kind := range Kinds {
		for _, spec := range plugin.All(kind) {
			check(string(kind)+" "+spec.Name, config.Fields(spec.Config, nil))
		}
	}
}
