package timefmt

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"time"
)

// A moment is a time taken apart for formatting.
type moment struct {
	wall                 time.Time
	year, month, day     int
	hour, minute, second int
	nsec                 uint32
	unix                 int64
	offset               int
	zone                 string
	utc                  bool
}

func (l *Layout) momentOf(unix, offset int64, zone string, location *time.Location) moment {
	m := moment{wall: wallClock(unix + offset), unix: unix, offset: int(offset), utc: location == time.UTC}
	year, month, dayOfMonth := m.wall.Date()
	m.year, m.month, m.day = year, int(month), dayOfMonth
	m.hour, m.minute, m.second = m.wall.Clock()
	if !l.nameless {
		m.zone = zone
	}
	return m
}

func (m *moment) append(dst []byte, d *directive) []byte {
	if len(d.before) == 1 {
		dst = append(dst, d.before[0])
	} else {
		dst = append(dst, d.before...)
	}
	switch d.verb {
	case 0:
		return dst
	case 'Y':
		return d.appendYear(dst, m.year)
	case 'm':
		return d.appendNumber(dst, m.month, 2, '0')
	case 'd':
		return d.appendNumber(dst, m.day, 2, '0')
	case 'H':
		return d.appendNumber(dst, m.hour, 2, '0')
	case 'M':
		return d.appendNumber(dst, m.minute, 2, '0')
	case 'S':
		return d.appendNumber(dst, m.second, 2, '0')
	case 'L', 'N':
		start, digits := len(dst), d.fractionDigits()
		dst = appendRepeated(dst, '0', digits)
		putFraction(dst[start:][:min(digits, nanoDigits)], m.nsec)
		return dst
	case verbISOZone:
		if m.utc {
			return append(dst, 'Z')
		}
		return m.appendOffset(dst, d)
	case 'z':
		return m.appendOffset(dst, d)
	case 'c', 'D', 'F', 'r', 'R', 'T', 'v', 'x', 'X', '+':
		return m.appendParts(dst, d)
	case 'a', 'A', 'b', 'B', 'h', 'p', 'P', 'Z', 'n', 't', '%':
		return m.appendWord(dst, d)
	}
	return m.appendRareNumber(dst, d)
}

func (m *moment) appendRareNumber(dst []byte, d *directive) []byte {
	weekday := int(m.wall.Weekday())
	n, width, pad := 0, 2, byte('0')
	switch d.verb {
	case 'C':
		n = floorDiv(m.year, 100)
	case 'y':
		n = floorMod(m.year, 100)
	case 'e':
		n, pad = m.day, ' '
	case 'j':
		n, width = m.wall.YearDay(), 3
	case 'k':
		n, pad = m.hour, ' '
	case 'I':
		n = (m.hour+11)%12 + 1
	case 'l':
		n, pad = (m.hour+11)%12+1, ' '
	case 's':
		n, width = int(m.unix), 1
	case 'Q':
		n, width = int(m.unix)*1000+int(m.nsec/1e6), 1
	case 'u':
		n, width = (weekday+6)%7+1, 1
	case 'w':
		n, width = weekday, 1
	case 'U':
		n = (m.wall.YearDay() + 6 - weekday) / 7
	case 'W':
		n = (m.wall.YearDay() + 6 - (weekday+6)%7) / 7
	case 'V':
		_, n = m.wall.ISOWeek()
	case 'g':
		n, _ = m.wall.ISOWeek()
		n = floorMod(n, 100)
	case 'G':
		n, _ = m.wall.ISOWeek()
		return d.appendYear(dst, n)
	}
	return d.appendNumber(dst, n, width, pad)
}

func (d *directive) appendYear(dst []byte, year int) []byte {
	switch {
	case year < 0:
		return d.appendNumber(dst, year, 5, '0')
	case 1000 <= year && year <= 9999 && d.width == 0:
		return appendTwoDigits(appendTwoDigits(dst, year/100), year%100)
	}
	return d.appendNumber(dst, year, 4, '0')
}

// appendNumber pads n to the given width with pad, unless the directive says otherwise.
func (d *directive) appendNumber(dst []byte, n, width int, pad byte) []byte {
	width, pad = cmp.Or(d.width, width), cmp.Or(d.pad, pad)
	switch {
	case d.left:
		width = 1
	case width == 2 && pad == '0' && uint(n) < 100:
		return appendTwoDigits(dst, n)
	}
	start := len(dst)
	dst = strconv.AppendInt(dst, int64(n), 10)
	if n < 0 && pad == '0' {
		start, width = start+1, width-1
	}
	return padFrom(dst, start, width, pad)
}

func (m *moment) appendWord(dst []byte, d *directive) []byte {
	var word string
	switch d.verb {
	case 'A':
		word = dayNames[m.wall.Weekday()]
	case 'a':
		word = dayNames[m.wall.Weekday()][:abbreviated]
	case 'B':
		word = monthNames[m.month-1]
	case 'b', 'h':
		word = monthNames[m.month-1][:abbreviated]
	case 'p':
		word = [...]string{"AM", "PM"}[m.hour/12]
	case 'P':
		word = [...]string{"am", "pm"}[m.hour/12]
	case 'Z':
		word = m.zone
	case 'n':
		word = "\n"
	case 't':
		word = "\t"
	default:
		word = "%"
	}
	start := len(dst)
	dst = append(dst, word...)
	switch {
	case d.swap && (d.verb == 'p' || d.verb == 'Z'):
		shiftLetters(dst[start:], 'A', 'a')
	case d.swap || d.upper:
		shiftLetters(dst[start:], 'a', 'A')
	}
	if d.left || word == "" {
		return dst
	}
	return padFrom(dst, start, d.width, cmp.Or(d.pad, ' '))
}

func (m *moment) appendParts(dst []byte, d *directive) []byte {
	start := len(dst)
	for i := range d.parts {
		dst = m.append(dst, &d.parts[i])
	}
	if d.upper {
		shiftLetters(dst[start:], 'a', 'A')
	}
	return padFrom(dst, start, d.width, cmp.Or(d.pad, ' '))
}

func (m *moment) appendOffset(dst []byte, d *directive) []byte {
	offset, sign := m.offset, byte('+')
	if offset < 0 || m.utc && d.left { // -00:00 is RFC 3339's "no local offset"
		offset, sign = -offset, '-'
	}
	units := max(d.colons, 1) // how many of minutes and seconds follow the hours
	if d.colons == 3 {
		units = min(offset%hour, 1) + min(offset%minute, 1)
	}
	width := max(d.width-2*units-min(d.colons, 1)*units, 3) // of the sign and the hours

	start := len(dst)
	dst = append(dst, sign)
	if hours := offset / hour; d.pad == ' ' {
		dst = padFrom(strconv.AppendInt(dst, int64(hours), 10), start, width, ' ')
	} else {
		dst = padFrom(appendTwoDigits(dst, hours), start+1, width-1, '0')
	}
	for _, n := range []int{offset / minute % 60, offset % 60}[:units] {
		if d.colons > 0 {
			dst = append(dst, ':')
		}
		dst = appendTwoDigits(dst, n)
	}
	return dst
}

const nanoDigits = 9

func (d *directive) fractionDigits() int {
	if d.verb == 'L' {
		return cmp.Or(d.width, 3)
	}
	return cmp.Or(d.width, nanoDigits)
}

// putFraction fills dst with the leading digits of nsec.
func putFraction(dst []byte, nsec uint32) {
	switch len(dst) {
	case 3:
		millis := nsec / 1e6
		dst[0], dst[1], dst[2] = '0'+byte(millis/100), '0'+byte(millis/10%10), '0'+byte(millis%10)
	case nanoDigits:
		dst[0] = '0' + byte(nsec/1e8)
		binary.LittleEndian.PutUint64(dst[1:], eightDigits(nsec%1e8))
	default:
		var all [nanoDigits]byte
		putFraction(all[:], nsec)
		copy(dst, all[:])
	}
}

// eightDigits spells n with its first digit in the lowest byte. It halves all the pieces
// of n at once, three times, dividing by 100 and by 10 with a multiplication and a shift.
func eightDigits(n uint32) uint64 {
	fours := uint64(n/1e4) | uint64(n%1e4)<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8 | 0x30303030_30303030
}

func appendTwoDigits(dst []byte, n int) []byte { return append(dst, '0'+byte(n)/10, '0'+byte(n)%10) }

func appendRepeated(dst []byte, c byte, count int) []byte {
	dst = slices.Grow(dst, count)
	for range count {
		dst = append(dst, c)
	}
	return dst
}

// padFrom widens dst[start:] to width, by inserting pad before it.
func padFrom(dst []byte, start, width int, pad byte) []byte {
	missing := width - (len(dst) - start)
	if missing <= 0 {
		return dst
	}
	dst = appendRepeated(dst, pad, missing)
	copy(dst[start+missing:], dst[start:])
	appendRepeated(dst[:start], pad, missing)
	return dst
}

// shiftLetters changes the case of ASCII letters, from the alphabet that starts with one letter to that of the other.
func shiftLetters(text []byte, from, to byte) {
	for i, c := range text {
		if c-from < 26 {
			text[i] = c - from + to
		}
	}
}
