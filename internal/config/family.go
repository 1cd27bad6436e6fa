package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/plugin"
)

// IsFamily reports whether the field stands for all the parameters with one prefix, as "headers.*" does.
func (f Field) IsFamily() bool { return !f.IsSection && strings.HasSuffix(f.Name, ".*") }

// families gives each parameter that no field names to the family with the longest prefix that fits.
func (d *Decoder) families(s *Section, fields []Field, v reflect.Value, owner string) {
	families := slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return !f.IsFamily() })
	slices.SortStableFunc(families, func(a, b Field) int { return len(b.Name) - len(a.Name) })
	var taken []*Param
	for _, f := range families {
		var pairs []plugin.Pair
		for _, p := range s.Params {
			name, ok := strings.CutPrefix(p.Name, strings.TrimSuffix(f.Name, "*"))
			if !ok || slices.Contains(taken, p) || slices.ContainsFunc(fields, func(f Field) bool { return f.Name == p.Name || f.Alias == p.Name }) {
				continue
			}
			p.Use()
			p.hideIfSecret(f)
			taken = append(taken, p)
			pairs = append(pairs, plugin.Pair{Name: name, Value: p.Value})
			if f.Unsupported() {
				d.assign(p, f, reflect.Value{})
			}
		}
		switch {
		case f.Required && pairs == nil:
			d.Report.Errorf(s.Pos, f.Name+": "+f.Doc, "%s needs a parameter %q", owner, f.Name)
		case !f.Unneeded() && !f.Unsupported():
			v.FieldByIndex(f.Index).Set(reflect.ValueOf(pairs).Convert(f.Type))
		}
	}
}
