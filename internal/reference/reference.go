// Package reference describes plugins in Markdown, from their parameter structs.
package reference

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/plugin"
)

// Kinds lists the kinds of plugin in the order that events meet them.
var Kinds = []plugin.Kind{plugin.KindInput, plugin.KindParser, plugin.KindFilter, plugin.KindFormatter, plugin.KindOutput}

const generated = "<!-- Generated from the parameter structs: go generate ./internal/reference -->\n\n"

//go:generate go test -run TestPagesAreCurrent -update

// Pages returns the reference, by file name.
func Pages() map[string]string {
	var settings, index strings.Builder
	settings.WriteString(generated + "# System and buffer settings\n\n## `<system>`\n\n")
	writeFields(&settings, config.Fields(reflect.TypeFor[engine.System](), nil), "")
	settings.WriteString("## Every `<match>`\n\n")
	writeFields(&settings, config.Fields(reflect.TypeFor[engine.OutputOptions](), nil), "")
	settings.WriteString("## `<buffer>`\n\n")
	writeFields(&settings, config.Fields(reflect.TypeFor[plugin.Buffering](), nil), "")
	pages := map[string]string{"settings.md": settings.String()}

	index.WriteString(generated + "# Reference\n\n[`<system>` and `<buffer>`](settings.md) have a page of their own. " +
		"Every input, filter and output also takes `@id`, `@label` and `@log_level`, and every output with a buffer takes a `<secondary>`.\n\n")
	for _, kind := range Kinds {
		fmt.Fprintf(&index, "## %s%ss\n\n| Plugin | What it does |\n| --- | --- |\n", strings.ToUpper(string(kind[:1])), kind[1:])
		for _, spec := range plugin.All(kind) {
			if name := fmt.Sprintf("%s-%s.md", kind, spec.Name); spec.Doc != "" {
				pages[name] = generated + Plugin(spec)
				fmt.Fprintf(&index, "| [`%s`](%s) | %s |\n", spec.Name, name, cell(spec.Doc))
			}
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
	fmt.Fprintf(&text, "# The `%s` %s\n\n%s\n\n", spec.Name, spec.Kind, cell(spec.Doc))
	writeFields(&text, config.Fields(spec.Config, nil), "")
	return text.String()
}

func writeFields(text *strings.Builder, fields []config.Field, within string) {
	var taken, unneeded, refused []string
	fields = slices.DeleteFunc(fields, func(f config.Field) bool { return f.Doc == "" && f.Deprecated == "" })
	for _, f := range fields {
		switch {
		case f.Unneeded():
			unneeded = append(unneeded, fmt.Sprintf("| %s | %s |", nameOf(f), cell(f.Doc)))
		case f.Unsupported():
			refused = append(refused, fmt.Sprintf("| %s | %s |", nameOf(f), cell(f.Doc)))
		default:
			taken = append(taken, fmt.Sprintf("| %s | %s | %s | %s |", nameOf(f), typeOf(f), defaultOf(f), docOf(f)))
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
	for _, f := range fields {
		t := element(f.Type)
		if f.IsSection && t.Kind() == reflect.Struct && t != reflect.TypeFor[plugin.Buffering]() {
			if inner := config.Fields(t, f.Defaults); len(inner) > 0 {
				fmt.Fprintf(text, "### `%s<%s>`\n\n", within, f.Name)
				writeFields(text, inner, within+"<"+f.Name+"> ")
			}
		}
	}
}

func element(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

func nameOf(f config.Field) string {
	switch {
	case f.IsSection:
		return "`<" + f.Name + ">`"
	case f.Name == "@arg":
		return "the argument"
	case f.Name == "*":
		return "any name"
	case f.Numbered:
		return "`" + f.Name + "1` to `" + f.Name + "20`"
	case f.Alias != "":
		return "`" + f.Name + "`, `" + f.Alias + "`"
	}
	return "`" + f.Name + "`"
}

func typeOf(f config.Field) string {
	t, many := f.Type, f.Type.Kind() == reflect.Slice && !f.Numbered
	switch {
	case f.IsSection && element(t) == reflect.TypeFor[plugin.Buffering]():
		return "[section](settings.md#buffer)"
	case f.IsSection && config.PluginKind(element(t)) != "":
		return fmt.Sprintf("[%s](README.md#%[1]ss)", config.PluginKind(element(t)))
	case f.IsSection && many:
		return "sections"
	case f.IsSection:
		return "section"
	case f.Enum != nil:
		return "`" + strings.Join(f.Enum, "`, `") + "`"
	case t == reflect.TypeFor[plugin.Hash]():
		return "hash"
	case many && f.Name != "*" && !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "list"
	}
	return scalarName(element(t))
}

func scalarName(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "time"
	case t == reflect.TypeFor[plugin.Size]():
		return "size"
	case t == reflect.TypeFor[event.Value]():
		return "JSON"
	case t == reflect.TypeFor[event.Path]():
		return "field path"
	case t.Name() == "Regexp":
		return "regexp"
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.Int, t.Kind() == reflect.Int64:
		return "integer"
	case t.Kind() == reflect.Float64:
		return "number"
	}
	return "text"
}

func defaultOf(f config.Field) string {
	var defaults []string
	for name, value := range f.Defaults {
		defaults = append(defaults, code(strings.TrimPrefix(name+" "+value, "@arg ")))
	}
	slices.Sort(defaults)
	switch {
	case f.Required:
		return "required"
	case f.HasDefault && f.Default != "":
		return code(f.Default)
	case f.Type.Kind() == reflect.Bool:
		return "`false`"
	}
	return strings.Join(defaults, ", ")
}

func docOf(f config.Field) string {
	doc := cell(f.Doc)
	if f.Secret {
		doc += " Never printed."
	}
	if f.Deprecated != "" {
		doc += " Deprecated: " + cell(strings.TrimSuffix(f.Deprecated, ".")) + "."
	}
	return strings.TrimSpace(doc)
}

func code(text string) string {
	return "`" + strings.NewReplacer("|", `\|`, "\n", `\n`, "\t", `\t`).Replace(text) + "`"
}

// cell keeps text from being read as Markdown or HTML.
func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, `\`, `\\`, "$", `\$`).Replace(text)
}
