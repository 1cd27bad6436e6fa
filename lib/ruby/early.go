package ruby

import (
	"bytes"
	"cmp"
	"time"

	"github.com/runnel-log/runnel/lib/regex"
)

const regexpFlagLetters = "ixm"

type pattern struct{ *regex.Regexp }

func (v Value) regexp() *pattern { return v.obj.extra.(*pattern) }

func newRegexp(source string, flags int) (Value, error) {
	re, err := regex.Compile(source, regex.Flags(flags))
	return Value{obj: &object{kind: kindRegexp, frozen: true, extra: &pattern{re}}}, err
}

func (m *machine) unsupported() Value                          { return m.raise(runtimeError, "not supported") }
func (m *machine) regexpOf([]byte, int) Value                  { return m.unsupported() }
func (m *machine) search(Value, []byte, int) bool              { return m.unsupported().truthy() }
func (m *machine) covers(_, _ Value) bool                      { return m.unsupported().truthy() }
func (m *machine) newRange(_, _ Value, _ bool) Value           { return m.unsupported() }
func (m *machine) newTime(time.Time) Value                     { return m.unsupported() }
func (m *machine) newEnumerator(*method, Value, []Value) Value { return m.unsupported() }
func (m *machine) toList(v Value) []Value                      { return m.items(m.must(kindArray, v)) }
func (m *machine) compareNumbers(a, b Value) (order int, ok bool) {
	return cmp.Compare(a.plain.ToFloat(), b.plain.ToFloat()), true
}

var kernelFunctions = []method{
	{"raise", args0 | args1 | args2, raiseException},
	{"use_nil", args0 | embeddedOnly, func(call) Value { panic(loadSignal{ErrUseNil}) }},
	{"use_default", args0 | embeddedOnly, func(call) Value { panic(loadSignal{ErrUseDefault}) }},
}

var stringMethods = []method{
	{"+", args1, func(c call) Value { return c.joined(c.self.bytes(), c.text(0)) }},
	{"empty?", args0, func(c call) Value { return boolean(len(c.self.bytes()) == 0) }},
	{"upcase", args0, func(c call) Value { return c.str(bytes.ToUpper(c.self.bytes())) }},
	{"downcase", args0, func(c call) Value { return c.str(bytes.ToLower(c.self.bytes())) }},
	{"strip", args0, func(c call) Value { return c.str(bytes.TrimSpace(c.self.bytes())) }},
	{"to_i", args0, func(c call) Value { return Value{plain: c.self.plain.ToInt(c.arena)} }},
}

var socketFunctions = []method{
	{"gethostname", args0, func(c call) Value { return c.strOf(c.program.scope.Hostname) }},
}
