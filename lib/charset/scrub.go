package charset

import "unicode/utf8"

// CutInvalid cuts s around its first stray byte or broken UTF-8 character, which is what Ruby's scrub replaces.
func CutInvalid(s []byte) (before, invalid, after []byte) {
	for at := 0; at < len(s); {
		r, size := utf8.DecodeRune(s[at:])
		if r == utf8.RuneError && size == 1 {
			end := at + invalidSize(s[at:])
			return s[:at], s[at:end], s[end:]
		}
		at += size
	}
	return s, nil, nil
}

// AppendScrubbed appends s with a question mark for each piece that is not UTF-8, as Fluentd does before it matches a pattern.
func AppendScrubbed(dst, s []byte) []byte {
	for len(s) > 0 {
		before, invalid, after := CutInvalid(s)
		dst, s = append(dst, before...), after
		if invalid != nil {
			dst = append(dst, '?')
		}
	}
	return dst
}

// invalidSize returns how many bytes make up the broken UTF-8 character that s starts with.
func invalidSize(s []byte) int {
	size := 1
	for size < len(s) && !utf8.FullRune(s[:size+1]) {
		size++
	}
	return size
}
