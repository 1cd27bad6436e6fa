package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/suggest"
)

// Unused warns of the parameters and sections of s that nothing has taken.
func (r *Report) Unused(s *Section, fields []Field, owner string) {
	params := []string{"@id", "@label", "@log_level", "@type"}
	var sections []string
	for _, f := range fields {
		if f.IsSection {
			sections = append(sections, f.Name)
		} else {
			params = append(params, f.Name)
		}
	}
	for _, p := range s.Params {
		if p.used || p.Origin != nil {
			continue
		}
		meant, hint := suggest.Nearest(p.Name, params), misplaced(p.Name, params, fields)
		if end := strings.IndexAny(p.Name, "=:") + 1; end > 0 && end < len(p.Name) {
			// The name is printed in the log and by monitors, and here it holds the value.
			p.Name = p.Name[:end] + mask
			meant = ""
			hint = "put a blank between a name and its value"
		}
		if meant == "" || slices.ContainsFunc(fields, func(f Field) bool { return f.Name == meant && f.Secret }) {
			p.Pos.conceal() // it may be a misspelt secret
		}
		r.Warnf(p.Pos, hint, "%s has no parameter %.100q", owner, p.Name)
	}
	for _, sub := range s.Sections {
		if !sub.used && !sub.isTranslatedFrom(s) {
			r.Warnf(sub.Pos, suggest.Hint(sub.Name, sections), "%s has no section <%s>", owner, sub.Name)
		}
	}
}

// isTranslatedFrom reports whether a reader made s from the flat parameters of its parent.
func (s *Section) isTranslatedFrom(parent *Section) bool {
	return len(s.Params) > 0 && s.Params[0].Origin != nil && s.Pos == parent.Pos
}

// misplaced suggests the subsection that a parameter belongs in, or else the nearest name.
func misplaced(name string, params []string, fields []Field) string {
	for _, f := range fields {
		if f.IsSection && f.declares(name) {
			return "it belongs in <" + f.Name + ">"
		}
	}
	if slices.Contains(params, name) {
		return ""
	}
	for _, known := range params { // in a properties file, a prefix such as "hdfs." is easily missed or added
		if strings.HasSuffix(known, "."+name) || strings.HasSuffix(name, "."+known) {
			return `did you mean "` + known + `"?`
		}
	}
	return suggest.Hint(name, params)
}

// declares reports whether the struct of the section f has a field with the given name.
func (f Field) declares(name string) bool {
	t := f.Type
	if t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	return t != nil && t.Kind() == reflect.Struct && slices.ContainsFunc(Fields(t, nil), func(inner Field) bool { return inner.Name == name })
}
