// Package reference describes plugins from their parameter structs: as data, and in Markdown.
package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/plugin"
)

// Kinds lists the kinds of plugin in the order that events meet them.
var Kinds = []plugin.Kind{plugin.KindInput, plugin.KindParser, plugin.KindFilter, plugin.KindFormatter, plugin.KindOutput}

const generated = "<!-- Generated from the parameter structs: go generate ./internal/reference -->\n\n"

//go:generate go test -run TestPagesAreCurrent -update

// Pages returns the reference, by file name.
func Pages() map[string]string {
	var settings, index strings.Builder
	settings.WriteString(generated + "# System and buffer settings\n\n")
	for _, d := range Settings() {
		fmt.Fprintf(&settings, "## `<%s>`\n\n%s\n\n", d.Name, d.Doc)
		writeParams(&settings, d.Params, "")
	}
	pages := map[string]string{"settings.md": settings.String()}

	index.WriteString(generated + "# Reference\n\n[`<system>` and `<buffer>`](settings.md) have a page of their own. " +
		"Every input, filter and output also takes `@id`, `@label` and `@log_level`, and every output with a buffer takes a `<secondary>`.\n\n")
	for _, kind := range Kinds {
		fmt.Fprintf(&index, "## %s%ss\n\n| Plugin | What it does |\n| --- | --- |\n", strings.ToUpper(string(kind[:1])), kind[1:])
		for _, spec := range Documented(kind) {
			name := fmt.Sprintf("%s-%s.md", kind, spec.Name)
			pages[name] = generated + Plugin(spec)
			fmt.Fprintf(&index, "| [`%s`](%s) | %s |\n", spec.Name, name, cell(spec.Doc))
		}
		index.WriteString("\n")
	}
	pages["README.md"] = index.String()
	for name, text := range pages {
		pages[name] = strings.TrimRight(text, "\n") + "\n"
	}
	return pages
}

// Plugin describes one plugin.
func Plugin(spec plugin.Spec) string {
	var text strings.Builder
	d, language := Describe(spec), "conf"
	if d.IsFlume() {
		language = "properties"
	}
	fmt.Fprintf(&text, "# The `%s` %s\n\n%s\n\n```%s\n%s```\n\n", d.Name, d.Role(), cell(d.Doc), language, d.Example)
	writeParams(&text, d.Params, "")
	return text.String()
}

func writeParams(text *strings.Builder, params []Param, within string) {
	var taken, unneeded, refused []string
	for _, p := range params {
		switch name, meaning := codes(p.Spellings()), cell(p.Meaning()); {
		case p.Unneeded:
			unneeded = append(unneeded, fmt.Sprintf("| %s | %s |", name, meaning))
		case p.Refused:
			refused = append(refused, fmt.Sprintf("| %s | %s |", name, meaning))
		default:
			taken = append(taken, fmt.Sprintf("| %s | %s | %s | %s |", name, typeCell(p), defaultCell(p), meaning))
		}
	}
	for _, table := range []struct {
		head string
		rows []string
	}{
		{"| Parameter | Type | Default | Meaning |\n| --- | --- | --- | --- |\n", taken},
		{"| Accepted, with no effect | Why |\n| --- | --- |\n", unneeded},
		{"| Refused | Instead |\n| --- | --- |\n", refused},
	} {
		if len(table.rows) > 0 {
			text.WriteString(table.head + strings.Join(table.rows, "\n") + "\n\n")
		}
	}
	for _, p := range params {
		if p.Params != nil {
			fmt.Fprintf(text, "### `%s<%s>`\n\n", within, p.Name)
			writeParams(text, p.Params, within+"<"+p.Name+"> ")
		}
	}
}

func typeCell(p Param) string {
	switch {
	case p.Type == BufferType:
		return "[section](settings.md#buffer)"
	case slices.Contains(Kinds, plugin.Kind(p.Type)):
		return fmt.Sprintf("[%s](README.md#%[1]ss)", p.Type)
	}
	return cmp.Or(codes(p.Values), p.Type)
}

func defaultCell(p Param) string {
	switch {
	case p.Required:
		return "required"
	case p.Default != "":
		return code(p.Default)
	}
	return codes(p.Defaults)
}

func codes(texts []string) string {
	var all []string
	for _, text := range texts {
		all = append(all, code(text))
	}
	return strings.Join(all, ", ")
}

func code(text string) string {
	return "`" + strings.NewReplacer("|", `\|`, "\n", `\n`, "\t", `\t`).Replace(text) + "`"
}

// cell keeps text from being read as Markdown or HTML.
func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, `\`, `\\`, "$", `\$`).Replace(text)
}
