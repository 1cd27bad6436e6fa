package ruby

// A compiled is a pattern or format that was compiled during a run.
type compiled struct {
	form   int
	source string
	value  any
}

// The forms of what is compiled. A regexp's form is its flags.
const (
	formStrftime = -1 - iota
	formDateStrftime
	formISO8601
	formStrptime
	formZone
	formOffset
	formCharset
	formDigest
	formCharacters
)

// cached returns what build makes of source, which it remembers within bounds.
// Nearly all programs have so few that a search is quicker than a map.
func cached[T any](m *machine, form int, source []byte, build func(source string) T) T {
	const mostEntries, longestSource, stepsPerByte = 128, 64 << 10, 16
	for i := range m.compiled {
		if known := &m.compiled[i]; known.form == form && known.source == string(source) {
			return known.value.(T)
		}
	}
	if len(source) > longestSource {
		m.raise(argumentError, "a pattern or format is longer than %d KiB", longestSource>>10)
	}
	m.step(1000 + len(source)*stepsPerByte)
	if len(m.compiled) >= mostEntries {
		m.compiled = nil
	}
	kept := string(source)
	built := build(kept)
	m.compiled = append(m.compiled, compiled{form, kept, built})
	return built
}
