package timefmt

import (
	"math/rand/v2"
	"strings"
	"time"
)

// A generator makes formats, times and texts for the property tests and for the comparison with Ruby.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 1))} }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }
func (g generator) byteOf(set string) string      { return string(set[g.IntN(len(set))]) }

func (g generator) time() time.Time {
	t := time.Unix(g.Int64N(4e9)-1e9, g.Int64N(1e9))
	switch g.IntN(8) {
	case 0: // where week numbers are hard
		t = time.Date(t.Year(), 1, g.IntN(10)-4, g.IntN(24), 0, 0, 0, time.UTC)
	case 1: // where daylight saving changes in New York
		t = time.Unix([]int64{1615705200, 1636264800}[g.IntN(2)]+g.Int64N(4*hour)-2*hour, 0)
	}
	offset := []int{0, 9 * hour, -5 * hour, 5*hour + 45*minute, -30 * minute, -3*hour - 30*minute}[g.IntN(6)]
	if g.IntN(4) == 0 {
		return t.UTC()
	}
	return t.In(time.FixedZone("", offset))
}

// layout makes a format for writing, with any flags, widths and mistakes.
func (g generator) layout() string {
	var format strings.Builder
	for range 1 + g.IntN(3) {
		format.WriteString(g.pick("", "", "|", " é") + "%")
		for g.IntN(3) == 0 {
			format.WriteString(g.byteOf("-0^#_"))
		}
		format.WriteString(g.pick("", "", "", "1", "2", "3", "6", "7", "10", "12", "25"))
		if g.IntN(8) == 0 {
			format.WriteString(g.pick(":z", "::z", ":::z", "::::z", ":", "E", "O"))
		}
		format.WriteString(g.byteOf("aAbBcCdDeFgGhHIjklLmMnNpPrRsStTuUvVwWxXyYzzZ%+Qfi"))
	}
	return format.String()
}

var usualFormats = []string{
	"%Y-%m-%dT%H:%M:%S.%NZ", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%N%:z", "%d/%b/%Y:%H:%M:%S %z",
	"%Y-%m-%dT%T.%L%Z", "%m%d %H:%M:%S.%N", "%b %d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%N%z", "%s.%L", "%Y%m%d%H%M%S%L",
	"%a %b %e %I:%M:%S %p %Y", "%c", "%G-W%V-%u", "%Y %U %a %R", "%Y %W %w", "%y.%j %r", "%C%y%m%d", "%v %X", "%H:%M",
}

// pattern makes a format for reading.
func (g generator) pattern() string {
	if g.IntN(2) == 0 {
		return g.pick(usualFormats...)
	}
	verbs := g.pick("aAbBcCdDeFhHIjklLmMnNpPrRsStTvxXyYzZ%", "bBdeHMSNYymzn")
	var format strings.Builder
	for range 1 + g.IntN(6) {
		format.WriteString("%" + g.byteOf(verbs) + g.pick("", " ", " ", "-", ":", ", ", "T"))
	}
	return format.String()
}

// stamp makes a time in one of the spellings that logs have.
func (g generator) stamp() string {
	date := g.pick("%F", "%F", "%Y/%m/%d", "%d %b %Y", "%a, %d %b %Y", "%B %-d, %Y", "%d-%b-%Y", "%b-%d-%Y", "%Y.%m.%d", "%d.%m.%Y",
		"%b %e", "%m/%d", "%y-%m-%d", "%d/%b/%Y", "%A %-dth %B %Y", "%Y-%j", "%D", "%b %Y", "%d%b%Y", "%d-%^b-%y", "%-d/%-m/%Y", "%b. %d '%y", "")
	clock := g.pick("%T", "%T", "%T.%L", "%T,%L", "%T.%N", "%T.%12N", "%R", "%r", "%-I:%M%P", "%-I %p", "%Hh%Mm%Ss", "")
	zone := g.pick("", "", "Z", "%z", " %z", "%:z", " UTC", " EST", " PDT", " JST", " %z CET", " GMT%z (X)", " +09", " Tokyo Standard Time")
	format := date + g.pick(" ", " ", "T", "  ", "_", " at ", ", ") + clock + zone
	switch g.IntN(10) {
	case 0:
		format = g.pick("%Y%m%d", "%y%m%d", "%Y%j") + g.pick("", "T%H%M%S", " %H%M", "%H%M%S", "%H%M%S.%L", "T%H%M%S,%L") + g.pick("", "Z", "%z")
	case 1:
		format = "%a %b %e " + clock + zone + " %Y"
	case 2:
		format = g.pick("[", "I ", " ") + format + g.pick("]", " ", "\n")
	}
	return g.write(format)
}

func (g generator) write(format string) string {
	return string(NewLayout(format).Append(nil, g.time()))
}

// damage changes, adds or removes a byte of some texts.
func (g generator) damage(text string) string {
	if text == "" || g.IntN(3) > 0 {
		return text
	}
	at := g.IntN(len(text))
	return text[:at] + g.pick("", g.byteOf("0123456789"), g.byteOf("0123456789 -+:.,/TZz")) + text[at+g.IntN(2):]
}
