package cli

import (
	"fmt"
	"strconv"
)

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// quantity writes a count or a rate in at most six characters.
func quantity(n float64) string {
	switch {
	case n < 10:
		return strconv.FormatFloat(n, 'f', -1, 64)
	case n < 10_000:
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return scaled(n, 1000, "", "k", "M", "G", "T")
}

func byteSize(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n, " B")
	}
	return scaled(float64(n), 1024, " B", " KB", " MB", " GB", " TB")
}

func scaled(n, step float64, units ...string) string {
	for ; n >= 999.95 && len(units) > 1; units = units[1:] {
		n /= step
	}
	return strconv.FormatFloat(n, 'f', 1, 64) + units[0]
}
