package reference

import (
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/plugin"
)

// A Description is all that users need to know of a plugin.
type Description struct {
	Kind    plugin.Kind `json:"kind"`
	Name    string      `json:"name"`
	Doc     string      `json:"doc"`
	Params  []Param     `json:"parameters,omitempty"`
	Example string      `json:"example,omitempty"`
}

// A Param is a parameter or a section.
type Param struct {
	Name       string   `json:"name"` // @arg for the section's argument, and * for any name
	Alias      string   `json:"alias,omitempty"`
	Type       string   `json:"type,omitempty"`
	Values     []string `json:"values,omitempty"`
	Default    string   `json:"default,omitempty"`
	Required   bool     `json:"required,omitempty"`
	Numbered   bool     `json:"numbered,omitempty"`
	Secret     bool     `json:"secret,omitempty"`
	Deprecated string   `json:"deprecated,omitempty"` // what to use instead
	Unneeded   bool     `json:"unneeded,omitempty"`   // it is accepted, with no effect
	Refused    bool     `json:"refused,omitempty"`
	Doc        string   `json:"doc,omitempty"`

	IsSection bool     `json:"section,omitempty"`
	Defaults  []string `json:"defaults,omitempty"` // of a section, each a name and a value
	Params    []Param  `json:"parameters,omitempty"`
}

// BufferType is the type of a <buffer> section, which is the same for every output.
const BufferType = "buffer"

// Documented lists the plugins of some kinds that are meant for users.
func Documented(kinds ...plugin.Kind) (specs []plugin.Spec) {
	for _, kind := range kinds {
		specs = append(specs, slices.DeleteFunc(plugin.All(kind), func(s plugin.Spec) bool { return s.Doc == "" })...)
	}
	return specs
}

// Describe reads a plugin's parameter struct.
func Describe(spec plugin.Spec) Description {
	d := Description{Kind: spec.Kind, Name: spec.Name, Doc: spec.Doc, Params: paramsOf(spec.Config, nil)}
	if d.IsFlume() { // an agent's file has no sections
		d.Params = slices.DeleteFunc(d.Params, func(p Param) bool { return p.IsSection && p.Doc == "" })
	}
	d.Example = d.example()
	return d
}

// Settings describes the sections that belong to no one plugin, by name.
func Settings() []Description {
	return []Description{
		{Name: "system", Doc: "The settings of the whole process.", Params: paramsOf(reflect.TypeFor[engine.System](), nil)},
		{Name: "match", Doc: "What every output takes.", Params: paramsOf(reflect.TypeFor[engine.OutputOptions](), nil)},
		{Name: "buffer", Doc: "How an output gathers, keeps and retries its events.", Params: paramsOf(reflect.TypeFor[plugin.Buffering](), nil)},
	}
}

func paramsOf(t reflect.Type, defaults config.Defaults) (params []Param) {
	for _, f := range config.Fields(t, defaults) {
		if f.Again || f.Doc == "" && f.Deprecated == "" && !f.Required && !f.IsSection {
			continue
		}
		p := Param{
			Name: f.Name, Alias: f.Alias, Values: f.Enum, Required: f.Required, Numbered: f.Numbered, Secret: f.Secret,
			Deprecated: strings.TrimSuffix(f.Deprecated, "."), Unneeded: f.Unneeded(), Refused: f.Unsupported(), Doc: f.Doc, IsSection: f.IsSection,
		}
		if !p.Unneeded && !p.Refused {
			p.Type, p.Default = typeOf(f), f.Default
		}
		if p.Type == "boolean" && p.Default == "" && f.Type.Kind() == reflect.Bool {
			p.Default = "false"
		}
		for _, name := range slices.Sorted(maps.Keys(f.Defaults)) {
			p.Defaults = append(p.Defaults, strings.TrimPrefix(name+" "+f.Defaults[name], "@arg "))
		}
		if inner := element(f.Type); f.IsSection && inner.Kind() == reflect.Struct && p.Type != BufferType {
			p.Params = paramsOf(inner, f.Defaults)
		}
		params = append(params, p)
	}
	return params
}

func element(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

func typeOf(f config.Field) string {
	t, many := f.Type, f.Type.Kind() == reflect.Slice && !f.Numbered
	switch {
	case f.IsSection && element(t) == reflect.TypeFor[plugin.Buffering]():
		return BufferType
	case f.IsSection && config.PluginKind(element(t)) != "":
		return string(config.PluginKind(element(t)))
	case f.IsSection && many:
		return "sections"
	case f.IsSection:
		return "section"
	case t == reflect.TypeFor[plugin.Hash]():
		return "hash"
	case many && f.Name != "*" && !f.IsFamily() && !readsText(t):
		return "list"
	}
	return scalarName(element(t))
}

func readsText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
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
	case t.Name() == "Regexp", t.Name() == "Java":
		return "regexp"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case readsText(t):
		return "text"
	case t.Kind() == reflect.Int, t.Kind() == reflect.Int64:
		return "integer"
	case t.Kind() == reflect.Float64:
		return "number"
	}
	return "text"
}

// Spellings returns the ways to write the parameter, in a few words each.
func (p Param) Spellings() []string {
	switch {
	case p.IsSection:
		return []string{"<" + p.Name + ">"}
	case p.Name == "@arg":
		return []string{"(the argument)"}
	case p.Name == "*":
		return []string{"(any name)"}
	case p.Numbered:
		return []string{p.Name + "1", p.Name + "2", "..."}
	case p.Alias != "":
		return []string{p.Name, p.Alias}
	}
	return []string{p.Name}
}

// Meaning returns the parameter's doc, with its remarks.
func (p Param) Meaning() string {
	doc := p.Doc
	if p.Secret && !p.Unneeded && !p.Refused {
		doc += " Never printed."
	}
	if p.Deprecated != "" {
		doc += " Deprecated: " + p.Deprecated + "."
	}
	return strings.TrimSpace(doc)
}
