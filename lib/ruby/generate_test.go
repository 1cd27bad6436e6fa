package ruby

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A generator writes expressions that call the methods in the tables, with arguments that are sensible and not.
type generator struct {
	*rand.Rand
	names map[kind][]string
}

var samples = map[kind][]string{
	kindNil:      {`nil`, `record["absent"]`},
	kindBool:     {`true`, `false`},
	kindInt:      {`0`, `1`, `2`, `3`, `(-1)`, `(-2)`, `7`, `(-15)`, `record["total"]`, `25`},
	kindBigInt:   {`(2**64)`, `(-10**20)`},
	kindFloat:    {`0.5`, `2.5`, `(-1.25)`, `record["f"]`, `3.0`, `0.0`},
	kindRational: {`Rational(7, 2)`, `Rational(-1, 3)`},
	kindString: {
		`""`, `"a"`, `"l"`, `" "`, `"a-l"`, `"é"`, `"12"`, `"=" `, `record["m"]`, `record["u"]`, `record["s"]`, `record["kv"]`,
		`"a,b,,c,,"`, `"x\ny\r\n"`, `"-1.5e2z"`, `'<\0\1>'`,
	},
	kindSymbol: {`:a`, `:+`},
	kindArray:  {`[]`, `record["n"]`, `record["t"]`, `[[1, 2], [3, 4]]`, `["b", "a", "c"]`, `[1, [2.5, [nil]]]`, `tag_parts`},
	kindHash:   {`({})`, `record["h"]`, `record["client"]`, `({a: 1, 2 => nil})`},
	kindRange:  {`(1..3)`, `(0...2)`, `(2..-1)`, `(-3..-2)`, `(3..1)`},
	kindRegexp: {`/l+/`, `/(\d)(x)?/`, `/\s*/`, `/(?<a>[a-z])=/`, `/$/`, `/É/i`},
	kindMatch:  {`record["m"].match(/(\d)(x)?(.)/)`, `record["kv"].match(/(?<a>.)=/)`},
	kindTime:   {`time`, `Time.utc(2021, 3, 28, 0, 59, 59)`},
}

// unrepeatable methods give random results, or leave the order of equal members open.
var unrepeatable = []string{"sample", "shuffle", "min_by", "max_by"}

var sampleBlocks = []string{
	"{ |x| x }", "{ |x| x.to_s.size }", "{ |x| x.to_s > '2' }", "{ |a, b| b }", "{ |a, b| [b, a] }", "{ nil }", "{ |a, b| a.to_s <=> b.to_s }",
}

func newGenerator(seed uint64) *generator {
	g := &generator{rand.New(rand.NewPCG(seed, 0)), map[kind][]string{}}
	methods := standardLibrary().methods
	for _, name := range keysOf(methods) {
		for k := range samples {
			if methods[name].byKind[k] != nil && !slices.Contains(unrepeatable, name) {
				g.names[k] = append(g.names[k], name)
			}
		}
	}
	return g
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) kind() kind {
	return pick(g, kindNil, kindBool, kindInt, kindInt, kindInt, kindInt, kindBigInt, kindFloat, kindFloat, kindRational, kindString, kindString,
		kindString, kindString, kindString, kindSymbol, kindArray, kindArray, kindArray, kindHash, kindHash, kindRange, kindRegexp, kindMatch, kindTime)
}

// expression makes one call, and shows both its result and what became of its receiver.
func (g *generator) expression() string {
	k := g.kind()
	name := pick(g, g.names[k]...)
	f := standardLibrary().methods[name].byKind[k]
	count := g.IntN(4)
	for !f.traits.accepts(count) {
		count = g.IntN(4)
	}
	args := make([]string, count)
	for i := range args {
		args[i] = pick(g, samples[pick(g, k, kindInt, g.kind(), g.kind())]...)
	}
	given := func(k kind) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(samples[k], arg) })
	}
	if f.traits&enumerates != 0 && (k == kindBigInt || given(kindBigInt)) || name == "step" && (given(kindNil) || given(kindHash)) {
		return g.expression() // it would count for ever
	}
	if k == kindRange && name == "sum" && count > 0 {
		return g.expression() // Ruby's shortcut for ranges converts an odd start in a way of its own
	}
	block := ""
	if f.traits&(enumerates|needsBlock) != 0 {
		block = pick(g, sampleBlocks...)
	}
	return "r = " + pick(g, samples[k]...) + "; [r." + name + "(" + strings.Join(args, ", ") + ")" + block + ", r]"
}

// Values get an identity only in programs that can change them. That must not show.
func TestIdentitiesChangeNoResult(t *testing.T) {
	g := newGenerator(1)
	for range 2000 {
		src := g.expression()
		plain, _ := inspect(t, src)
		if identified, _ := inspect(t, "[] << 1; "+src); plain != identified {
			t.Errorf("%s\ngives %s\nbut with identities %s", src, plain, identified)
		}
	}
}

func FuzzExpression(f *testing.F) {
	expressions, _ := recorded(f)
	for _, src := range expressions {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		_, err := inspect(t, src)
		if failure, ok := errors.AsType[*Error](err); ok && (failure.Offset > len(src) || failure.Class == crashClass) {
			t.Errorf("%#v", failure)
		}
	})
}
