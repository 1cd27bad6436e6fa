// Package test checks the project as a whole.
package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/runnel-log/runnel/"
	allowed := map[string][]string{
		"event":    {},
		"lib":      {"event", "lib"},
		"plugin":   {"event", "lib", "plugin"},
		"plugins":  {"event", "lib", "plugin", "plugins"},
		"internal": {"event", "lib", "plugin", "internal"},
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(paths[0], module)
		layer, _, _ := strings.Cut(name, "/")
		if allowed[layer] == nil || name == "plugin/plugintest" { // the test kit runs the real engine
			continue
		}
		checked++
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			if target, _, _ := strings.Cut(imported, "/"); ours && !slices.Contains(allowed[layer], target) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
	if checked < len(allowed) {
		t.Errorf("only %d packages were found", checked)
	}
}
