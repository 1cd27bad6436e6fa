package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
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
	name := defaults["@type"]
	if p := s.Param("@type"); p != nil && p.State == Broken {
		d.Report.errors++
		return plugin.Spec{}, false
	} else if given := s.Take("@type"); given != "" {
		name = given
	}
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
	if field, ok := v.Type().FieldByName("StoreSection"); ok && field.Type == reflect.TypeFor[plugin.StoreSection]() {
		if store := d.NewStore(s); store != nil { // the store reports what neither of them knows
			v.FieldByIndex(field.Index).Set(reflect.ValueOf(plugin.StoreSection{Store: store}))
		}
	} else if field, ok := v.Type().FieldByName("ParserSection"); ok && field.Type == reflect.TypeFor[plugin.ParserSection]() {
		if parser, ok := d.Plugin(plugin.KindParser, s, nil).(plugin.Parser); ok {
			v.FieldByIndex(field.Index).Set(reflect.ValueOf(plugin.ParserSection{Parser: parser}))
		}
	} else if i := slices.IndexFunc(fields, func(f Field) bool { return !f.IsSection && PluginKind(f.Type) != "" }); i >= 0 {
		d.delegate(s, fields[i], v.FieldByIndex(fields[i].Index)) // and so does this plugin
	} else {
		d.Report.Unused(s, fields, owner)
	}
	if d.Report.errors == before {
		d.prepare(s, v)
	}
	return d.Report.errors == before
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
		p.used, p.secret = true, f.Secret
		pair := plugin.Pair{Name: p.Name, Value: p.Value}
		element := reflect.ValueOf(pair)
		if f.Type.Elem() == reflect.TypeFor[plugin.TypedPair]() {
			element = reflect.ValueOf(plugin.TypedPair{Pair: pair, Typed: p.Typed})
		}
		target.Set(reflect.Append(target, element))
	}
}

// Unused warns of the parameters and sections of s that nothing has taken.
func (r *Report) Unused(s *Section, fields []Field, owner string) {
	params, sections := []string{"@id", "@label", "@log_level", "@type"}, []string(nil)
	for _, f := range fields {
		if f.IsSection {
			sections = append(sections, f.Name)
		} else {
			params = append(params, f.Name)
		}
	}
	for _, p := range s.Params {
		if !p.used && p.Origin == nil {
			meant := suggest.Nearest(p.Name, params)
			r.Add(Problem{
				Pos: p.Pos, Warning: true, Cause: fmt.Sprintf("%s has no parameter %q", owner, p.Name), Hint: misplaced(p.Name, params, fields),
				secret: meant == "" || slices.ContainsFunc(fields, func(f Field) bool { return f.Name == meant && f.Secret }), // it may be a misspelt one
			})
		}
	}
	for _, sub := range s.Sections {
		if translated := len(sub.Params) > 0 && sub.Params[0].Origin != nil && sub.Pos == s.Pos; !sub.used && !translated {
			r.Warnf(sub.Pos, suggest.Hint(sub.Name, sections), "%s has no section <%s>", owner, sub.Name)
		}
	}
}

// misplaced suggests the subsection that a parameter belongs in, or else the nearest name.
func misplaced(name string, params []string, fields []Field) string {
	for _, f := range fields {
		t := f.Type
		if t == nil {
			continue
		}
		if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if f.IsSection && t.Kind() == reflect.Struct && slices.ContainsFunc(Fields(t, nil), func(inner Field) bool { return inner.Name == name }) {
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
	if p != nil {
		p.Use()
	}
	switch {
	case p != nil && p.State == Broken:
		d.Report.errors++
	case p != nil && p.State == Set:
		d.assign(p, f, target)
	case p != nil && p.State == Nil && (f.Required || f.Type.Kind() == reflect.Bool):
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
	for q := p; q != nil; q = q.Origin {
		q.secret = f.Secret
	}
	problem := Problem{Pos: p.Pos, secret: f.Secret}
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

// prepare calls Prepare on the embedded structs of v, then on v.
func (d *Decoder) prepare(s *Section, v reflect.Value) {
	before, embeds := d.Report.errors, false
	for i := range v.NumField() {
		if f := v.Type().Field(i); f.Anonymous && f.Type.Kind() == reflect.Struct && f.Tag.Get("param")+f.Tag.Get("section") == "" {
			embeds = true
			d.prepare(s, v.Field(i))
		}
	}
	pointer := reflect.NewAt(v.Type(), v.Addr().UnsafePointer()) // reaches unexported embedded structs too
	if preparer, ok := pointer.Interface().(plugin.Preparer); ok && d.Report.errors == before && (!embeds || !promoted(pointer.Type())) {
		if err := preparer.Prepare(sectionEnv{d.Env, s, d.Report}); err != nil {
			d.blame(s, err)
		}
	}
}

// promoted reports whether a type's Prepare is an embedded struct's. Reflection
// does not tell, but the compiler marks the forwarding method that it writes.
func promoted(t reflect.Type) bool {
	method, _ := t.MethodByName("Prepare")
	code := runtime.FuncForPC(method.Func.Pointer())
	file, _ := code.FileLine(code.Entry())
	return file == "<autogenerated>"
}

// blame reports a plugin's own complaints, each at its parameter if it names one.
func (d *Decoder) blame(s *Section, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			d.blame(s, err)
		}
		return
	}
	problem := Problem{Pos: s.Pos, Cause: maskURLs(err.Error())}
	if invalid, ok := errors.AsType[*plugin.ParamError](err); ok {
		holder := s.holderOf(invalid.Param)
		p := holder.Param(invalid.Param)
		problem.Pos, problem.secret = holder.PosOf(invalid.Param), p != nil && p.secret
		problem.Cause = strings.TrimPrefix(problem.Cause, "@arg: ")
	}
	d.Report.Add(problem)
}

// holderOf returns s or the first subsection that sets a parameter, or else s.
func (s *Section) holderOf(name string) *Section {
	for _, holder := range append([]*Section{s}, s.Sections...) {
		if holder.Param(name) != nil {
			return holder
		}
	}
	return s
}

// sectionEnv answers the questions of plugin.Env that concern one section.
type sectionEnv struct {
	plugin.Env
	section *Section
	report  *Report
}

func (e sectionEnv) Given(name string) bool {
	if p := e.section.Param(name); p != nil {
		return p.State == Set
	}
	return len(e.section.Named(name)) > 0 || name == "@arg" && e.section.Arg != ""
}

func (e sectionEnv) Warn(param, format string, args ...any) {
	cause := maskURLs(fmt.Sprintf(format, args...))
	if param != "" {
		cause = param + ": " + cause
	}
	e.report.Warnf(e.section.holderOf(param).PosOf(param), "", "%s", cause)
}
