package timefmt

// readISO8601 reads what Ruby's Time.iso8601 does: a date, T, a clock, and perhaps a fraction and an offset.
func readISO8601(r *reading, text []byte) error {
	start := skip(text, 0, isSpace)
	at, ok := r.readDateAndClock(text, start, false)
	if !ok {
		return mismatch(at)
	}
	if byteAt(text, at) == '.' {
		at = r.readDecimals(text, at)
	}
	at = r.readISOZone(text, at)
	at = skip(text, at, isSpace)
	if at < len(text) {
		return mismatch(at)
	}
	return nil
}

// readDateAndClock reads 2006-01-02T15:04:05. If loose is set, a space may stand for the T.
func (r *reading) readDateAndClock(text []byte, at int, loose bool) (end int, ok bool) {
	digits := at
	if byteAt(text, at) == '-' {
		digits++
	}
	year, end := readDigits(text, digits, unlimited)
	if end == digits {
		return at, false
	}
	if digits > at {
		year = -year
	}
	r.set(unitYear, year)
	for i, separator := range []byte("--T::") {
		if end+2 >= len(text) || !isDigit(text[end+1]) || !isDigit(text[end+2]) {
			return end, false
		}
		c := text[end]
		standsForT := c == 't' || c == ' ' && loose
		if c != separator && (separator != 'T' || !standsForT) {
			return end, false
		}
		r.set(unitMonth+unit(i), int(text[end+1]-'0')*10+int(text[end+2]-'0'))
		end += 3
	}
	return end, true
}

// readDecimals reads the fraction after the decimal mark at text[at], if digits follow it.
func (r *reading) readDecimals(text []byte, at int) (end int) {
	nsec, end := readFraction(text, at+1)
	if end == at+1 {
		return at
	}
	end = skip(text, end, isDigit)
	r.set(unitNanosecond, nsec)
	r.fractionStart, r.fractionEnd = at+1, end
	return end
}

// readISOZone reads Z, +hh, +hhmm or +hh:mm, if one is there.
func (r *reading) readISOZone(text []byte, at int) (end int) {
	if lower(byteAt(text, at)) == 'z' {
		r.setZone(text[at : at+1])
		return at + 1
	}
	for _, size := range [...]int{len("+hh:mm"), len("+hhmm"), len("+hh")} {
		if at+size <= len(text) {
			if _, ok := numericOffset(text[at : at+size]); ok {
				r.setZone(text[at : at+size])
				return at + size
			}
		}
	}
	return at
}
