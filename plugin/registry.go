package plugin

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
)

// Kind is a kind of plugin.
type Kind string

// The kinds of plugin.
const (
	KindInput     Kind = "input"
	KindParser    Kind = "parser"
	KindFilter    Kind = "filter"
	KindFormatter Kind = "formatter"
	KindOutput    Kind = "output"
)

// A Spec is a registered plugin.
type Spec struct {
	Kind Kind
	Name string
	// Doc says in a sentence or two what the plugin does. One without is left out of the reference.
	Doc string
	// Buffered is set for a [BufferedOutput].
	Buffered bool
	// Config is the type of the parameter struct.
	Config reflect.Type
	// New takes a pointer to a Config.
	New func(env Env, config any) (any, error)
}

var specs []Spec

// RegisterInput adds an input.
func RegisterInput[C any](name, doc string, construct func(Env, C) (Input, error)) {
	register(KindInput, name, doc, construct)
}

// RegisterParser adds a parser.
func RegisterParser[C any](name, doc string, construct func(Env, C) (Parser, error)) {
	register(KindParser, name, doc, construct)
}

// RegisterFilter adds a filter.
func RegisterFilter[C any](name, doc string, construct func(Env, C) (Filter, error)) {
	register(KindFilter, name, doc, construct)
}

// RegisterFormatter adds a formatter.
func RegisterFormatter[C any](name, doc string, construct func(Env, C) (Formatter, error)) {
	register(KindFormatter, name, doc, construct)
}

// RegisterOutput adds an output that passes events on within the process.
func RegisterOutput[C any](name, doc string, construct func(Env, C) (Output, error)) {
	register(KindOutput, name, doc, construct)
}

// RegisterBufferedOutput adds an output that delivers events.
func RegisterBufferedOutput[C any](name, doc string, construct func(Env, C) (BufferedOutput, error)) {
	register(KindOutput, name, doc, construct)
}

func register[C, P any](kind Kind, name, doc string, construct func(Env, C) (P, error)) {
	if _, taken := Lookup(kind, name); taken {
		panic(fmt.Sprintf("plugin: the %s %q is registered twice", kind, name))
	}
	specs = append(specs, Spec{kind, name, doc, reflect.TypeFor[P]() == reflect.TypeFor[BufferedOutput](), reflect.TypeFor[C](), func(env Env, config any) (any, error) {
		return construct(env, *config.(*C))
	}})
}

// Lookup finds a plugin.
func Lookup(kind Kind, name string) (Spec, bool) {
	if i := slices.IndexFunc(specs, func(s Spec) bool { return s.Kind == kind && s.Name == name }); i >= 0 {
		return specs[i], true
	}
	return Spec{}, false
}

// All returns the plugins of one kind, by name.
func All(kind Kind) []Spec {
	found := slices.DeleteFunc(slices.Clone(specs), func(s Spec) bool { return s.Kind != kind })
	slices.SortFunc(found, func(a, b Spec) int { return cmp.Compare(a.Name, b.Name) })
	return found
}
