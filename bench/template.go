//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

var blank = regexp.MustCompile(`<[a-z]+>|<@[^>]+>`)

var fillings = map[string]func(r *rand.Rand, id int) string{
	"<id>":     func(_ *rand.Rand, id int) string { return marker(id) },
	"<word>":   func(r *rand.Rand, _ int) string { return name(r) },
	"<text>":   func(r *rand.Rand, _ int) string { return sentence(r) },
	"<n>":      func(r *rand.Rand, _ int) string { return strconv.Itoa(r.IntN(1000)) },
	"<ip>":     func(r *rand.Rand, _ int) string { return fmt.Sprint("198.51.100.", r.IntN(255)) },
	"<level>":  func(r *rand.Rand, _ int) string { return pick(r, levels) },
	"<method>": func(r *rand.Rand, _ int) string { return pick(r, methods) },
	"<agent>":  func(r *rand.Rand, _ int) string { return pick(r, agents) },
}

// lines returns the generator that fills a template's blanks: the names in fillings, and <@LAYOUT> for the time.
func lines(template string) generator {
	between, blanks := blank.Split(template, -1), blank.FindAllString(template, -1)
	return func(r *rand.Rand, id int) (line []byte, kept bool) {
		for i, b := range blanks {
			line = append(line, between[i]...)
			if layout, isTime := strings.CutPrefix(b, "<@"); isTime {
				line = when(id).AppendFormat(line, strings.TrimSuffix(layout, ">"))
			} else {
				line = append(line, fillings[b](r, id)...)
			}
		}
		return append(append(line, between[len(blanks)]...), '\n'), true
	}
}

func wideRecord(fields int) string {
	var record strings.Builder
	for i := range fields {
		fmt.Fprintf(&record, `"field_%d":%s,`, i, []string{`"<word>"`, "<n>"}[i%2])
	}
	return "{" + record.String() + `"id":"<id>"}`
}
