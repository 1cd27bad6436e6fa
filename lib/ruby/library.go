package ruby

import (
	"math"
	"slices"
	"strings"
	"sync"
)

// A library holds every method and constant by name.
// Methods reach it through their machine, since Go forbids a table that refers to itself.
type library struct {
	methods   map[string]*site
	functions map[*class][]method
	constants map[string]Value
}

// A definition gives a class its tables. Instances also have the methods of its ancestors.
type definition struct {
	class     *class
	methods   [][]method
	functions []method
}

func definitions() []definition {
	tables := func(t ...[]method) [][]method { return t }
	return []definition{
		{kernelModule, nil, kernelFunctions},
		{objectClass, tables(objectMethods), nil},
		{comparableClass, tables(comparableMethods), nil},
		{nilClass, tables(nilMethods), nil},
		{trueClass, tables(booleanMethods), nil},
		{falseClass, nil, nil},
		{hashClass, tables(hashMethods), hashFunctions},
		{exceptionClass, tables(exceptionMethods), nil},
		{classClass, tables(classMethods), nil},
		{stringClass, tables(stringMethods), nil},
		{&class{"Socket", objectClass}, nil, socketFunctions},
	}
}

var standardLibrary = sync.OnceValue(func() *library {
	lib := &library{map[string]*site{}, map[*class][]method{}, map[string]Value{
		"Float::INFINITY": float(math.Inf(1)), "Float::NAN": float(math.NaN()), "Float::EPSILON": float(0x1p-52),
		"Float::MAX": float(math.MaxFloat64), "Math::PI": float(math.Pi), "Math::E": float(math.E),
		"Regexp::IGNORECASE": integer(1), "Regexp::EXTENDED": integer(2), "Regexp::MULTILINE": integer(4),
		"Encoding::UTF_8": text("UTF-8"), "Encoding::BINARY": text("BINARY"), "Encoding::ASCII_8BIT": text("BINARY"),
		"Encoding::US_ASCII": text("US-ASCII"), "Encoding::ISO_8859_1": text("ISO-8859-1"),
	}}
	tables := map[*class][][]method{}
	for _, c := range exceptionClasses {
		lib.define(c, exceptionFunctions)
	}
	for _, d := range definitions() {
		tables[d.class] = d.methods
		if _, defined := lib.functions[d.class]; !defined {
			lib.define(d.class, d.functions)
		}
	}
	for k, c := range kindClasses {
		for ; c != nil; c = c.parent {
			for _, table := range tables[c] {
				lib.add(kind(k), table)
			}
		}
	}
	return lib
})

func (lib *library) define(c *class, functions []method) {
	lib.functions[c] = functions
	lib.constants[c.name] = Value{obj: &object{kind: kindClass, frozen: true, extra: c}}
}

// add gives a kind the methods in table that it does not have yet.
func (lib *library) add(k kind, table []method) {
	for i := range table {
		for name := range strings.FieldsSeq(table[i].names) {
			if lib.methods[name] == nil {
				lib.methods[name] = new(site)
			}
			if lib.methods[name][k] == nil {
				lib.methods[name][k] = &table[i]
			}
		}
	}
}

func (lib *library) function(module *class, name string) *method {
	table := lib.functions[module]
	if i := slices.IndexFunc(table, func(f method) bool { return slices.Contains(strings.Fields(f.names), name) }); i >= 0 {
		return &table[i]
	}
	return nil
}
