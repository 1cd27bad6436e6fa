package syntax

import (
	"cmp"
	"slices"
	"unicode"
)

// A Range is the characters from Lo to Hi, both included.
type Range struct{ Lo, Hi rune }

// A Set is a set of characters: ranges in order that do not touch. It never changes.
type Set []Range

// Contains reports whether r is in s.
func (s Set) Contains(r rune) bool {
	lo, hi := 0, len(s)
	for lo < hi {
		switch mid := (lo + hi) / 2; {
		case r < s[mid].Lo:
			hi = mid
		case r > s[mid].Hi:
			lo = mid + 1
		default:
			return true
		}
	}
	return false
}

// Single returns the character of a set that has just one.
func (s Set) Single() (rune, bool) {
	if len(s) == 1 && s[0].Lo == s[0].Hi {
		return s[0].Lo, true
	}
	return 0, false
}

// Intersect returns the characters that are in both sets.
func (s Set) Intersect(other Set) Set { return union(s.negate(), other.negate()).negate() }

// spans returns the set whose ranges are given as pairs of characters.
func spans(pairs string) Set {
	var set Set
	for pair := range slices.Chunk([]rune(pairs), 2) {
		set = append(set, Range{pair[0], pair[1]})
	}
	return union(set)
}

// union also puts ranges in order.
func union(sets ...Set) Set {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b Range) int { return cmp.Compare(a.Lo, b.Lo) })
	merged := all[:0]
	for _, r := range all {
		if last := len(merged) - 1; last >= 0 && r.Lo <= merged[last].Hi+1 {
			merged[last].Hi = max(merged[last].Hi, r.Hi)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (s Set) negate() Set {
	var gaps Set
	next := rune(0)
	for _, r := range s {
		if r.Lo > next {
			gaps = append(gaps, Range{next, r.Lo - 1})
		}
		next = r.Hi + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, Range{next, unicode.MaxRune})
	}
	return gaps
}

func (s Set) negateIf(negated bool) Set {
	if negated {
		return s.negate()
	}
	return s
}

// fold adds the other cases of each character.
func (s Set) fold() Set {
	var others Set
	add := func(lo, hi rune) {
		for c := lo; c <= hi; c++ {
			for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
				if !s.Contains(other) {
					others = append(others, Range{other, other})
				}
			}
		}
	}
	for _, r := range s {
		if r.Hi-r.Lo < 1024 {
			add(r.Lo, r.Hi)
			continue
		}
		for _, cased := range unicode.CaseRanges {
			add(max(r.Lo, rune(cased.Lo)), min(r.Hi, rune(cased.Hi)))
		}
	}
	return union(s, others)
}

func fromTables(tables ...*unicode.RangeTable) Set {
	var set Set
	add := func(lo, hi, stride rune) {
		if stride == 1 {
			set = append(set, Range{lo, hi})
			return
		}
		for c := lo; c <= hi; c += stride {
			set = append(set, Range{c, c})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return union(set)
}
