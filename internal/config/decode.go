package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/plugin"
)

// A Decoder builds one plugin, with its parser and formatter, from a section.
type Decoder struct {
	Report *Report
	// Env is the plugin's. The decoder adds Given and Warn for each section.
	Env plugin.Env
	// Strict refuses the sloppy numbers that Fluentd accepts.
	Strict bool
	// Buffering, if set, stands in for the <buffer> section, as it does inside <secondary>.
	Buffering *plugin.Buffering
	// NewStore builds an output within this one. It returns nil after reporting a problem.
	NewStore func(s *Section) plugin.Store
	// UseLabel is told of each label that a parameter names.
	UseLabel func(label plugin.Label, pos Pos)

	// Parser is the last parser that was built: the outermost.
	Parser plugin.Parser
}

// Plugin builds the plugin that s describes. It returns nil after reporting a problem.
func (d *Decoder) Plugin(kind plugin.Kind, s *Section, defaults Defaults) any {
	spec, ok := d.lookUp(kind, s, defaults)
	if !ok {
		return nil
	}
	config := reflect.New(spec.Config)
	if !d.decode(s, config.Elem(), defaults, cmp.Or(s.Title, "the "+spec.Name+" "+string(kind))) {
		return nil
	}
	built, err := spec.New(sectionEnv{d.Env, s, d.Report}, config.Interface())
	if err != nil {
		d.blame(s, err)
		return nil
	}
	if parser, ok := built.(plugin.Parser); ok && kind == plugin.KindParser {
		d.Parser = parser
	}
	return built
}

func (d *Decoder) lookUp(kind plugin.Kind, s *Section, defaults Defaults) (plugin.Spec, bool) {
	if p := s.Param("@type"); p != nil && p.State == Broken {
		d.Report.errors++
		return plugin.Spec{}, false
	}
	name := cmp.Or(s.Take("@type"), defaults["@type"])
	spec, ok := plugin.Lookup(kind, name)
	if ok {
		return spec, true
	}
	var names []string
	for _, spec := range plugin.All(kind) {
		if spec.Doc != "" && !strings.HasPrefix(spec.Name, "flume_") { // an agent's types are checked by its reader
			names = append(names, spec.Name)
		}
	}
	hint := suggest.Hint(name, names)
	if hint == "" {
		hint = fmt.Sprintf("the %ss are %s", kind, strings.Join(names, ", "))
	}
	if name == "" {
		d.Report.Errorf(s.Pos, hint, "%s needs @type", s)
	} else {
		d.Report.Errorf(s.PosOf("@type"), hint, "there is no %s plugin %q", kind, name)
	}
	return spec, false
}

// Decode fills the struct that target points to, and reports whether all went well.
func (d *Decoder) Decode(s *Section, target any) bool {
	return d.decode(s, reflect.ValueOf(target).Elem(), nil, s.String())
}

// DecodeShared fills a struct with the parameters that all plugins of a kind take, and leaves the rest of s to the plugin.
func (d *Decoder) DecodeShared(s *Section, target any) {
	v := reflect.ValueOf(target).Elem()
	for _, f := range Fields(v.Type(), nil) {
		d.param(s, f, v.FieldByIndex(f.Index), s.String())
	}
}

func (d *Decoder) decode(s *Section, v reflect.Value, defaults Defaults, owner string) bool {
	before := d.Report.errors
	fields := Fields(v.Type(), defaults)
	for _, f := range fields {
		switch target := v.FieldByIndex(f.Index); {
		case f.IsSection:
			d.sections(s, f, target, owner)
		case f.Numbered:
			d.numbered(s, f, target)
		case f.Name != "*" && !f.IsFamily() && PluginKind(f.Type) == "":
			d.param(s, f, target, owner)
		}
	}
	d.families(s, fields, v, owner)
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == "*" }); i >= 0 {
		takeRest(s, fields[i], v.FieldByIndex(fields[i].Index))
	}
	if !d.innerPlugin(s, fields, v) {
		d.Report.Unused(s, fields, owner)
	}
	if d.Report.errors == before {
		d.prepare(s, v)
	}
	return d.Report.errors == before
}

// innerPlugin builds the plugin that shares s with the struct v, and reports whether
// there is one. It is then for that plugin to warn of what neither of them knows.
func (d *Decoder) innerPlugin(s *Section, fields []Field, v reflect.Value) bool {
	if section := embedded[plugin.StoreSection](v); section.IsValid() {
		section.Set(reflect.ValueOf(plugin.StoreSection{Store: d.NewStore(s)}))
		return true
	}
	if section := embedded[plugin.ParserSection](v); section.IsValid() {
		parser, _ := d.Plugin(plugin.KindParser, s, nil).(plugin.Parser) // nil after a problem
		section.Set(reflect.ValueOf(plugin.ParserSection{Parser: parser}))
		return true
	}
	i := slices.IndexFunc(fields, func(f Field) bool { return !f.IsSection && PluginKind(f.Type) != "" })
	if i >= 0 {
		d.delegate(s, fields[i], v.FieldByIndex(fields[i].Index))
	}
	return i >= 0
}

// embedded returns the T that the struct v embeds, or the zero Value.
func embedded[T any](v reflect.Value) reflect.Value {
	t := reflect.TypeFor[T]()
	if field, ok := v.Type().FieldByName(t.Name()); ok && field.Type == t {
		return v.FieldByIndex(field.Index)
	}
	return reflect.Value{}
}

// delegate builds the plugin that a parameter names, from the section that holds the parameter.
func (d *Decoder) delegate(s *Section, f Field, target reflect.Value) {
	inner := *s
	inner.Params = slices.DeleteFunc(slices.Clone(s.Params), func(p *Param) bool { return p.Name == "@type" || p.Name == f.Name })
	if p := s.Param(f.Name); p != nil {
		inner.Put(&Param{Name: "@type", Value: p.Value, State: p.State, Pos: p.Pos, Origin: p})
	}
	f.Defaults = Defaults{"@type": f.Default}
	d.section(&inner, f, target)
}

func takeRest(s *Section, f Field, target reflect.Value) {
	for _, p := range s.Params {
		if p.used {
			continue
		}
		p.used = true
		p.hideIfSecret(f)
		pair := plugin.Pair{Name: p.Name, Value: p.Value}
		element := reflect.ValueOf(pair)
		if f.Type.Elem() == reflect.TypeFor[plugin.TypedPair]() {
			element = reflect.ValueOf(plugin.TypedPair{Pair: pair, Typed: p.Typed})
		}
		target.Set(reflect.Append(target, element))
	}
}

func (d *Decoder) param(s *Section, f Field, target reflect.Value, owner string) {
	p := s.Param(f.Name)
	if alias := s.Param(f.Alias); f.Alias != "" && p == nil {
		p = alias
	} else if f.Alias != "" && alias != nil && p.Origin == alias {
		alias.Use()
	}
	if f.Name == "@arg" && s.Arg != "" {
		p = &Param{Name: "the argument", Value: s.Arg, Pos: s.Pos}
	}
	state := Default
	if p != nil {
		p.Use()
		p.hideIfSecret(f)
		state = p.State
	}
	switch {
	case state == Broken:
		d.Report.errors++
	case state == Set:
		d.assign(p, f, target)
	case state == Nil && (f.Required || f.Type.Kind() == reflect.Bool):
		d.Report.Errorf(p.Pos, "give a value, or use use_default", "%s cannot be nil", p.Name)
	case f.Required && f.Name == "@arg":
		d.Report.Errorf(s.Pos, f.Doc, "%s needs an argument", s)
	case f.Required:
		d.Report.Errorf(s.PosOf(f.Name), missingHint(s, f), "%s needs the parameter %q", owner, f.Name)
	case f.HasDefault && !f.Unneeded() && !f.Unsupported():
		if err := d.convert(target, f.Default, Pos{}); err != nil {
			panic(fmt.Sprintf("the default of %q in %s: %v", f.Name, owner, err))
		}
	}
}

func missingHint(s *Section, f Field) string {
	for _, p := range s.Params {
		if !p.used && suggest.Nearest(p.Name, []string{f.Name}) != "" {
			return fmt.Sprintf("is %q on line %d meant to be it?", p.Name, p.Pos.Line)
		}
	}
	return f.Name + ": " + f.Doc
}

func (d *Decoder) numbered(s *Section, f Field, target reflect.Value) {
	byNumber := map[uint64]*Param{}
	for _, p := range s.Params {
		digits, ok := strings.CutPrefix(p.Name, f.Name)
		if n, err := strconv.ParseUint(digits, 10, 64); ok && err == nil && byNumber[n] == nil {
			byNumber[n] = p
		}
	}
	for _, n := range slices.Sorted(maps.Keys(byNumber)) {
		p := byNumber[n]
		p.Use()
		if p.State == Set {
			element := reflect.New(f.Type.Elem()).Elem()
			d.assign(p, f, element)
			target.Set(reflect.Append(target, element))
		}
	}
}

func (d *Decoder) assign(p *Param, f Field, target reflect.Value) {
	p.hideIfSecret(f)
	problem := Problem{Pos: p.Pos}
	var doubt *doubtful
	switch {
	case f.Unneeded(), f.Unsupported() && f.HasDefault && sameSetting(p.Value, f.Default):
		return
	case f.Unsupported():
		problem.Cause, problem.Hint = p.Name+" is not supported", f.Doc
	case f.Enum != nil && f.Type.Kind() != reflect.Slice && !slices.Contains(f.Enum, p.Value):
		problem.Cause = fmt.Sprintf("%s is %q, but must be one of %s", p.Name, p.Value, strings.Join(f.Enum, ", "))
		problem.Hint = suggest.Hint(p.Value, f.Enum)
	default:
		err := d.convert(target, p.Value, p.Pos)
		switch {
		case err != nil && p.Shown() != p.Value:
			problem.Cause = p.Name + " has an invalid value"
		case d.Strict && errors.As(err, &doubt):
			problem.Cause = fmt.Sprintf("%s: %q is not a plain number", p.Name, doubt.text)
		case err != nil:
			problem.Cause = p.Name + ": " + err.Error()
		case f.Deprecated != "" && p.Origin == nil:
			problem.Cause, problem.Hint = p.Name+" is deprecated", f.Deprecated
		default:
			return
		}
		problem.Warning = err == nil || errors.As(err, &doubt) && !d.Strict
	}
	d.Report.Add(problem)
}

func (d *Decoder) sections(s *Section, f Field, target reflect.Value, owner string) {
	found := s.Named(f.Name, f.Alias)
	for _, sub := range found {
		sub.Use()
	}
	many := f.Type.Kind() == reflect.Slice
	switch {
	case f.Unneeded(), f.Unsupported() && len(found) == 0:
	case f.Unsupported():
		d.Report.Errorf(found[0].Pos, f.Doc, "<%s> is not supported", f.Name)
	case d.Buffering != nil && f.Type == reflect.TypeFor[plugin.Buffering]():
		if len(found) > 0 && found[0].Pos != s.Pos {
			d.Report.Errorf(found[0].Pos, "remove it", "<secondary> uses the buffer of its primary output")
		}
		target.Set(reflect.ValueOf(*d.Buffering))
	case len(found) == 0 && f.Required:
		d.Report.Errorf(s.Pos, f.Name+": "+f.Doc, "%s needs a <%s> section", owner, f.Name)
	case len(found) > 1 && !many:
		d.Report.Errorf(found[1].Pos, "merge it with the one at "+found[0].Pos.String(), "%s takes only one <%s>", owner, f.Name)
	case many:
		target.Set(reflect.MakeSlice(f.Type, len(found), len(found)))
		for i, sub := range found {
			d.section(sub, f, target.Index(i))
		}
	case len(found) == 1:
		d.section(found[0], f, target)
	case f.Type.Kind() == reflect.Struct, PluginKind(f.Type) != "" && f.Defaults["@type"] != "":
		d.section(&Section{Name: f.Name, Pos: s.Pos}, f, target)
	}
}

func (d *Decoder) section(s *Section, f Field, target reflect.Value) {
	var built any
	switch kind := PluginKind(target.Type()); {
	case kind == plugin.KindOutput:
		built = d.NewStore(s)
	case kind != "":
		built = d.Plugin(kind, s, f.Defaults)
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.section(s, f, target.Elem())
	default:
		d.decode(s, target, f.Defaults, cmp.Or(s.Title, "<"+s.Name+">"))
	}
	if built != nil {
		target.Set(reflect.ValueOf(built))
	}
}
