package ruby

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var updateDocs = flag.Bool("update", false, "rewrite the method lists in docs/ruby.md")

func methodList(tables ...[]method) string {
	var names []string
	for _, f := range slices.Concat(tables...) {
		for name := range strings.FieldsSeq(f.names) {
			names = append(names, name)
			if f.traits&hasBang != 0 {
				names = append(names, name+"!")
			}
		}
	}
	slices.Sort(names)
	return "`" + strings.ReplaceAll(strings.Join(slices.Compact(names), " "), "|", `\|`) + "`"
}

func methodLists() string {
	instances, modules := "| Value | Methods |\n| --- | --- |\n", "| Class or module | Functions |\n| --- | --- |\n"
	var lists []string
	owners := map[string][]string{}
	for _, d := range definitions() {
		if d.methods != nil {
			instances += fmt.Sprintf("| %s | %s |\n", d.class.name, methodList(d.methods...))
		}
		if list := methodList(d.functions); d.functions != nil {
			if owners[list] == nil {
				lists = append(lists, list)
			}
			owners[list] = append(owners[list], d.class.name)
		}
	}
	for _, list := range lists {
		modules += fmt.Sprintf("| %s | %s |\n", strings.Join(owners[list], ", "), list)
	}
	var constants []string
	for _, name := range keysOf(standardLibrary().constants) {
		if v := standardLibrary().constants[name]; v.kind() != kindClass || slices.Contains(exceptionClasses, v.obj.extra.(*class)) {
			constants = append(constants, name)
		}
	}
	return instances + "\n" + modules + "\nConstants and exceptions: `ENV " + strings.Join(constants, " ") + "`.\n"
}

func TestDocsListEveryMethod(t *testing.T) {
	const path, mark = "../../docs/ruby.md", "<!-- The rest is written by: go test ./lib/ruby -run Docs -update -->\n\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, lists, _ := strings.Cut(string(page), mark)
	switch {
	case *updateDocs:
		if err := os.WriteFile(path, []byte(prose+mark+methodLists()), 0o644); err != nil {
			t.Fatal(err)
		}
	case lists != methodLists():
		t.Error("the lists in docs/ruby.md are stale; run: go test ./lib/ruby -run Docs -update")
	}
}
