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
	module := func(name string, functions []method) definition {
		return definition{&class{name, objectClass}, nil, functions}
	}
	all := []definition{
		{kernelModule, nil, kernelFunctions},
		{objectClass, tables(objectMethods, jsonMethods), nil},
		{comparableClass, tables(comparableMethods), nil},
		{enumerableClass, tables(enumerableMethods), nil},
		{nilClass, tables(nilMethods), nil},
		{trueClass, tables(booleanMethods), nil},
		{falseClass, nil, nil},
		{numericClass, tables(numericMethods), nil},
		{integerClass, tables(integerMethods), nil},
		{floatClass, tables(floatMethods), nil},
		{rationalClass, tables(rationalMethods), nil},
		{stringClass, tables(stringMethods, letterMethods, searchMethods, encodingMethods), stringFunctions},
		{symbolClass, tables(symbolMethods), nil},
		{arrayClass, tables(arrayMethods), arrayFunctions},
		{hashClass, tables(hashMethods), hashFunctions},
		{rangeClass, tables(rangeMethods), nil},
		{enumeratorClass, tables(enumeratorMethods), nil},
		{regexpClass, tables(regexpMethods), regexpFunctions},
		{matchClass, tables(matchMethods), nil},
		{timeClass, tables(timeMethods, clockMethods, momentMethods), timeFunctions},
		{dateClass, tables(dateMethods, momentMethods), dateFunctions},
		{dateTimeClass, tables(dateTimeMethods, clockMethods), dateTimeFunctions},
		{eventTimeClass, tables(eventTimeMethods), eventTimeFunctions},
		{uriClass, tables(uriMethods), slices.Concat(uriFunctions, uriParserFunctions)},
		{ipAddrClass, tables(ipAddrMethods), ipAddrFunctions},
		{fileClass, tables(fileMethods), fileFunctions},
		{exceptionClass, tables(exceptionMethods), exceptionFunctions},
		{classClass, tables(classMethods), nil},
		module("Base64", base64Functions),
		module("CGI", cgiFunctions),
		module("Dir", dirFunctions),
		module("ERB::Util", erbFunctions),
		module("Etc", etcFunctions),
		module("Fluent::Engine", engineFunctions),
		module("IO", ioFunctions),
		module("JSON", jsonFunctions),
		module("Math", mathFunctions),
		module("OpenSSL::Digest", namedDigestFunctions),
		module("OpenSSL::HMAC", hmacFunctions),
		module("Process", processFunctions),
		module("Random", randomFunctions),
		module("SecureRandom", secureRandomFunctions),
		module("Socket", socketFunctions),
		module("URI::DEFAULT_PARSER", uriParserFunctions),
		module("Yajl", yajlFunctions),
		module("Yajl::Encoder", yajlEncoderFunctions),
		module("Yajl::Parser", yajlParserFunctions),
		module("Zlib", zlibFunctions),
	}
	for _, a := range algorithms {
		all = append(all, module("Digest::"+a.name, digestFunctions), module("OpenSSL::Digest::"+a.name, digestFunctions))
	}
	return all
}

var standardLibrary = sync.OnceValue(func() *library {
	lib := &library{map[string]*site{}, map[*class][]method{}, map[string]Value{
		"Float::INFINITY": float(math.Inf(1)), "Float::NAN": float(math.NaN()), "Float::EPSILON": float(0x1p-52),
		"Float::MAX": float(math.MaxFloat64), "Math::PI": float(math.Pi), "Math::E": float(math.E),
		"Regexp::IGNORECASE": integer(1), "Regexp::EXTENDED": integer(2), "Regexp::MULTILINE": integer(4),
		"Encoding::UTF_8": text("UTF-8"), "Encoding::BINARY": text("BINARY"), "Encoding::ASCII_8BIT": text("BINARY"),
		"Encoding::US_ASCII": text("US-ASCII"), "Encoding::ISO_8859_1": text("ISO-8859-1"), "Encoding::Windows_1252": text("Windows-1252"),
		"Encoding::Shift_JIS": text("Shift_JIS"), "Encoding::Windows_31J": text("Windows-31J"), "Encoding::EUC_JP": text("EUC-JP"),
		"Encoding::UTF_16LE": text("UTF-16LE"), "Encoding::UTF_16BE": text("UTF-16BE"),
	}}
	tables := map[*class][][]method{}
	for _, c := range exceptionClasses {
		lib.define(c, exceptionFunctions)
	}
	for _, d := range definitions() {
		tables[d.class] = d.methods
		lib.define(d.class, d.functions)
	}
	inherit := func(k kind, c *class) {
		for ; c != nil; c = c.parent {
			for _, table := range tables[c] {
				lib.add(k, table)
			}
		}
	}
	lib.add(kindEventTime, eventTimeMethods)
	inherit(kindEventTime, integerClass)
	for k, c := range kindClasses {
		inherit(kind(k), c)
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
			lib.addMethod(k, name, &table[i])
			if table[i].traits&hasBang != 0 {
				lib.addMethod(k, name+"!", bang(&table[i], name))
			}
		}
	}
}

func (lib *library) addMethod(k kind, name string, f *method) {
	if lib.methods[name] == nil {
		lib.methods[name] = &site{name: name}
	}
	if s := lib.methods[name]; s.byKind[k] == nil {
		s.byKind[k] = f
	}
}

func (lib *library) function(module *class, name string) *method {
	table := lib.functions[module]
	if i := slices.IndexFunc(table, func(f method) bool { return slices.Contains(strings.Fields(f.names), name) }); i >= 0 {
		return &table[i]
	}
	return nil
}
