// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import "strings"

// Nearest returns the known name closest to name, or "" if none is close.
// Letter case does not count, and swapping two neighbours is one mistake.
func Nearest(name string, known []string) string {
	best, allowed := "", min(1+len(name)/4, 4)
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) > allowed {
			continue
		}
		if d := distance(strings.ToLower(name), strings.ToLower(candidate)); d <= allowed && d < len(name) {
			best, allowed = candidate, d-1
		}
	}
	return best
}

// Hint returns `did you mean "x"?` for the [Nearest] name, or "".
func Hint(name string, known []string) string {
	if nearest := Nearest(name, known); nearest != "" {
		return `did you mean "` + nearest + `"?`
	}
	return ""
}

func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
