package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/plugin"
)

// A Field is what the tags of one struct field declare. See package plugin for their meaning.
type Field struct {
	Name       string
	Type       reflect.Type
	Index      []int
	IsSection  bool
	Required   bool
	Secret     bool
	Numbered   bool
	Again      bool
	Alias      string
	Deprecated string
	Doc        string
	Enum       []string
	Default    string
	HasDefault bool
	Defaults   Defaults // for the fields within a section
}

// Defaults override the default values of parameters, by name.
type Defaults map[string]string

func parseDefaults(tag string) Defaults {
	defaults := Defaults{}
	for pair := range strings.SplitSeq(tag, ";") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			defaults[name] = value
		}
	}
	return defaults
}

// Fields lists the parameters and sections of a struct type, those of embedded structs included.
func Fields(t reflect.Type, defaults Defaults) []Field {
	var fields []Field
	for i := range t.NumField() {
		sf := t.Field(i)
		if f, ok := declared(sf, defaults); ok {
			fields = append(fields, f)
		} else if sf.Anonymous && sf.Type.Kind() == reflect.Struct {
			inner := parseDefaults(sf.Tag.Get("defaults"))
			maps.Copy(inner, defaults)
			for _, f := range Fields(sf.Type, inner) {
				f.Index = append([]int{i}, f.Index...)
				fields = append(fields, f)
			}
		}
	}
	return fields
}

func declared(sf reflect.StructField, defaults Defaults) (Field, bool) {
	tag, isSection := sf.Tag.Lookup("section")
	if !isSection {
		tag = sf.Tag.Get("param")
	}
	options := strings.Split(tag, ",")
	f := Field{
		Name: options[0], Type: sf.Type, Index: sf.Index, IsSection: isSection,
		Required: slices.Contains(options[1:], "required"),
		Secret:   slices.Contains(options[1:], "secret"),
		Numbered: slices.Contains(options[1:], "numbered"),
		Again:    slices.Contains(options[1:], "again"),
		Alias:    sf.Tag.Get("alias"), Deprecated: sf.Tag.Get("deprecated"), Doc: sf.Tag.Get("doc"),
	}
	if enum := sf.Tag.Get("enum"); enum != "" {
		f.Enum = strings.Split(enum, ",")
	}
	if isSection {
		f.Defaults = parseDefaults(sf.Tag.Get("defaults"))
	} else if f.Default, f.HasDefault = defaults[f.Name]; f.HasDefault {
		f.Required, f.HasDefault = false, f.Default != ""
	} else {
		f.Default, f.HasDefault = sf.Tag.Lookup("default")
	}
	return f, tag != ""
}

// Unneeded reports whether the field is accepted but has no meaning here.
func (f Field) Unneeded() bool { return f.Type == reflect.TypeFor[plugin.Unneeded]() }

// Unsupported reports whether the field is refused.
func (f Field) Unsupported() bool { return f.Type == reflect.TypeFor[plugin.Unsupported]() }

// PluginKind returns the kind of plugin that a type stands for, or "".
func PluginKind(t reflect.Type) plugin.Kind {
	switch t {
	case reflect.TypeFor[plugin.Parser]():
		return plugin.KindParser
	case reflect.TypeFor[plugin.Formatter]():
		return plugin.KindFormatter
	case reflect.TypeFor[plugin.Store]():
		return plugin.KindOutput
	}
	return ""
}
