package syntax

import (
	"strings"
	"sync"
	"unicode"
)

func anyChar() Set   { return Set{{0, unicode.MaxRune}} }
func asciiChar() Set { return Set{{0, unicode.MaxASCII}} }

// wordChars is kept, since a pattern may have many a \b.
var wordChars = sync.OnceValue(func() Set {
	return union(alphabetic(), fromTables(unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control))
})

func alphabetic() Set { return fromTables(unicode.L, unicode.Nl, unicode.Other_Alphabetic) }
func graphic() Set {
	return fromTables(unicode.White_Space, unicode.Cc, unicode.Cs, unicode.Cn).negate()
}

// posixClass returns the characters of [[:name:]], in all of Unicode.
func posixClass(name string) (Set, bool) {
	switch name {
	case "alpha":
		return alphabetic(), true
	case "alnum":
		return union(alphabetic(), fromTables(unicode.Nd)), true
	case "ascii":
		return asciiChar(), true
	case "blank":
		return union(spans("\t\t"), fromTables(unicode.Zs)), true
	case "cntrl":
		return fromTables(unicode.Cc), true
	case "digit":
		return fromTables(unicode.Nd), true
	case "graph":
		return graphic(), true
	case "lower":
		return fromTables(unicode.Ll, unicode.Other_Lowercase), true
	case "print":
		return union(graphic(), fromTables(unicode.Zs)), true
	case "punct":
		return union(spans("!/:@[`{~"), fromTables(unicode.P)), true
	case "space":
		return fromTables(unicode.White_Space), true
	case "upper":
		return fromTables(unicode.Lu, unicode.Other_Uppercase), true
	case "word":
		return wordChars(), true
	case "xdigit":
		return spans("09AFaf"), true
	}
	return nil, false
}

// property returns the characters of \p{name}: a POSIX class, a category, a script or a binary property.
func property(name string) (Set, bool) {
	name = looseName(name)
	switch name {
	case "any":
		return anyChar(), true
	case "assigned":
		return fromTables(unicode.Cn).negate(), true
	case "punct":
		return fromTables(unicode.P), true
	case "xposixpunct":
		return posixClass("punct")
	case "alphabetic", "lowercase", "uppercase":
		return posixClass(name[:len("alpha")])
	}
	if set, ok := posixClass(name); ok {
		return set, true
	}
	for alias, category := range unicode.CategoryAliases {
		if looseName(alias) == name {
			return fromTables(unicode.Categories[category]), true
		}
	}
	for _, tables := range []map[string]*unicode.RangeTable{unicode.Categories, unicode.Scripts, unicode.Properties} {
		for known, table := range tables {
			if looseName(known) == name {
				return fromTables(table), true
			}
		}
	}
	return nil, false
}

// looseName drops what does not count in a property's name.
func looseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// lineBreak is \R.
func lineBreak() *Node {
	crlf := wrap(OpConcat, char(spans("\r\r")), char(spans("\n\n")))
	return wrap(OpAtomic, wrap(OpAlternate, crlf, char(spans("\n\r\u0085\u0085\u2028\u2029"))))
}

// grapheme is \X. Go has no tables for grapheme breaks, so this follows their
// definition in categories, and leaves out prefixed marks and Indic conjuncts.
func grapheme() *Node {
	many := func(n *Node) *Node { return repeat(n, 0, Unbounded) }
	var (
		extend  = union(fromTables(unicode.M, unicode.Other_Grapheme_Extend), spans("\u200d\u200d\U0001F3FB\U0001F3FF"))
		control = fromTables(unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp).Intersect(extend.negate())
		flag    = char(fromTables(unicode.Regional_Indicator))
		picture = char(spans("\u00a9\u00a9\u00ae\u00ae\u2194\u21aa\u231a\u23fa\u25aa\u27bf\u2b05\u2b55\U0001F000\U0001F1E5\U0001F200\U0001F3FA\U0001F400\U0001FAFF"))
		lead    = char(spans("\u1100\u115f"))
		vowel   = char(spans("\u1160\u11a7"))
		trail   = char(spans("\u11a8\u11ff"))
	)
	joined := wrap(OpConcat, many(char(extend)), char(spans("\u200d\u200d")), picture)
	base := wrap(OpAlternate,
		wrap(OpConcat, flag, flag),
		wrap(OpConcat, picture, many(joined)),
		wrap(OpConcat, many(lead), char(spans("\u1100\u11a7\uac00\ud7a3")), many(vowel), many(trail)),
		char(control.negate()))
	return wrap(OpAtomic, wrap(OpAlternate, lineBreak(), wrap(OpConcat, base, many(char(extend))), char(control)))
}
