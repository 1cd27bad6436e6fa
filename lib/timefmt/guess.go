package timefmt

// guess reads a time of no stated format, as Ruby's Time.parse does.
func guess(r *reading, text []byte) error {
	at, ok := r.readDateAndClock(text, 0, true)
	if !ok {
		return errNoTime
	}
	if c := byteAt(text, at); c == '.' || c == ',' {
		at = r.readDecimals(text, at)
	}
	r.readISOZone(text, skip(text, at, isSpace))
	return nil
}
