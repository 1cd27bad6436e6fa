package timefmt

import (
	"bytes"
	"time"
)

// zoneHours are the names that Ruby's Time knows wherever it runs, besides UTC's and the military letters.
var zoneHours = [...]struct {
	name  string
	hours int
}{{"gmt", 0}, {"est", -5}, {"edt", -4}, {"cst", -6}, {"cdt", -5}, {"mst", -7}, {"mdt", -6}, {"pst", -8}, {"pdt", -7}}

// setZone takes the zone as it was written. As in Ruby, one that is not understood counts as none.
func (r *reading) setZone(zone []byte) {
	r.given &^= 1 << unitOffset
	r.values[unitOffset], r.utc, r.zone = 0, false, nil
	if offset, ok := numericOffset(zone); ok {
		r.set(unitOffset, offset)
		r.utc = offset == 0 && zone[0] == '-' && len(zone) <= len("-00:00")
		return
	}
	if isWord(zone, "z") || isWord(zone, "utc") || isWord(zone, "ut") {
		r.set(unitOffset, 0)
		r.utc = true
		return
	}
	if len(zone) == 1 {
		const military = "yxwvutsrqponzabcdefghiklm" // from twelve hours west
		if i := bytes.IndexByte([]byte(military), lower(zone[0])); i >= 0 {
			r.set(unitOffset, (i-12)*hour)
		}
		return
	}
	for _, known := range zoneHours {
		if isWord(zone, known.name) {
			r.set(unitOffset, known.hours*hour)
			return
		}
	}
	r.zone = zone
}

// numericOffset reads +hh, +hhmm, +hhmmss, +hh:mm or +hh:mm:ss.
func numericOffset(zone []byte) (offset int, ok bool) {
	if len(zone) < len("+hh") || !isSign(zone[0]) {
		return 0, false
	}
	colons := len(zone) > 3 && zone[3] == ':'
	rest := zone[1:]
	for _, size := range [...]int{hour, minute, 1} {
		if size != hour && colons {
			if rest, ok = bytes.CutPrefix(rest, []byte(":")); !ok {
				return 0, false
			}
		}
		if len(rest) < 2 || !isDigit(rest[0]) || !isDigit(rest[1]) {
			return 0, false
		}
		offset += size * (int(rest[0]-'0')*10 + int(rest[1]-'0'))
		rest = rest[2:]
		if len(rest) == 0 {
			break
		}
	}
	if zone[0] == '-' {
		offset = -offset
	}
	return offset, len(rest) == 0
}

// resolveZoneName gives r an offset if its zone is what the location calls its winter or summer time.
func (r *reading) resolveZoneName(rules *rules) {
	year := r.values[unitYear]
	if !r.has(unitYear) {
		year = rules.now().Year()
	}
	for _, month := range [...]time.Month{time.January, time.July} {
		if name, offset := time.Date(year, month, 1, 0, 0, 0, 0, rules.location).Zone(); isWord(r.zone, name) {
			r.set(unitOffset, offset)
			return
		}
	}
}

// zoneLength measures the zone that text starts with, as %z and %Z do: an offset, perhaps after
// GMT or UTC; a phrase such as "Tokyo Standard Time"; or a word, perhaps followed by DST.
func zoneLength(text []byte) int {
	if at := utcPrefix(text); isSign(byteAt(text, at)) && isDigit(byteAt(text, at+1)) {
		at = skip(text, at+1, isDigit)
		if c := byteAt(text, at); (c == ':' || c == '.' || c == ',') && isDigit(byteAt(text, at+1)) {
			at = skip(text, at+1, isDigit)
			if byteAt(text, at) == ':' && isDigit(byteAt(text, at+1)) {
				at = skip(text, at+1, isDigit)
			}
		}
		return at
	}
	phrase := skip(text, 0, func(c byte) bool { return isLetter(c) || isSpace(c) || c == '.' })
	for at := phrase - len("standard time"); at > 0; at-- {
		if hasWord(text[at:], "standard") || hasWord(text[at:], "daylight") {
			if end := wordAfterBlanks(text, at+len("standard"), "time"); end > 0 {
				return end
			}
		}
	}
	word := skip(text, 0, isLetter)
	if word == 0 || isWordByte(byteAt(text, word)) {
		return 0
	}
	return max(word, wordAfterBlanks(text, word, "dst"))
}

// utcPrefix measures a leading GMT, UTC or UT.
func utcPrefix(text []byte) int {
	switch {
	case len(text) == 0 || !isLetter(text[0]):
	case hasWord(text, "gmt"), hasWord(text, "utc"):
		return 3
	case hasWord(text, "ut"):
		return 2
	}
	return 0
}

// wordAfterBlanks returns where word ends if it stands whole after the blanks at text[at:], and otherwise 0.
func wordAfterBlanks(text []byte, at int, word string) int {
	start := skip(text, at, isSpace)
	if end := start + len(word); start > at && hasWord(text[start:], word) && !isWordByte(byteAt(text, end)) {
		return end
	}
	return 0
}
