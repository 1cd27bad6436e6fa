package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/runnel-log/runnel/internal/admin"
)

// reportLines lays out a report: a heading, a table of the plugins, and what there is to say about each.
// If width is not 0, the table is made to fit it.
func reportLines(r admin.Report, colour palette, width int) []string {
	// The router is worth a line only once an event has found no <match>.
	plugins := slices.DeleteFunc(slices.Clone(r.Plugins), func(f admin.Figures) bool { return f.Kind == "router" && f.In == 0 && f.Warnings == nil })
	process := fmt.Sprintf("  runnel %s, pid %d, up %s", printable(r.Version), r.PID, admin.Span(r.At.Sub(r.Started)))
	lines := []string{colour.bold(printable(r.String())) + colour.dim(process), ""}
	lines = append(lines, tableLines(plugins, colour, width)...)
	var troubled, others []admin.Figures
	for _, f := range plugins {
		if f.Troubles != nil {
			troubled = append(troubled, f)
		} else {
			others = append(others, f)
		}
	}
	for _, f := range slices.Concat(troubled, others) {
		lines = append(lines, remarkLines(f, r.At, colour)...)
	}
	if troubled != nil {
		return append(lines, "", colour.red("Trouble in "+count(int64(len(troubled)), "plugin")+"."))
	}
	return append(lines, "", colour.green("No trouble."))
}

func tableLines(plugins []admin.Figures, colour palette, width int) (lines []string) {
	const gap, shortestName = "  ", 10
	rows := [][]string{{"PLUGIN", "TYPE", "EVENTS", "IN/S", "OUT/S", "UNREAD", "BUFFER", "AGE", "RETRIES", "DEAD"}}
	for _, f := range plugins {
		rows = append(rows, rowOf(f))
	}
	widths, total := make([]int, len(rows[0])), len(gap)*(len(rows[0])-1)
	for column := range widths {
		for _, row := range rows {
			widths[column] = max(widths[column], utf8.RuneCountInString(row[column]))
		}
		total += widths[column]
	}
	// A narrow window loses the types first, since generated names hold them too.
	textColumns := 2
	if width > 0 && total > width {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 1, 2)
		}
		textColumns = 1
		total -= widths[1] + len(gap)
		widths = slices.Delete(widths, 1, 2)
		widths[0] = min(widths[0], max(widths[0]-(total-width), shortestName))
	}
	for i, row := range rows {
		for column, cell := range row {
			if column < textColumns {
				row[column] = fmt.Sprintf("%-*s", widths[column], shorten(cell, widths[column]))
			} else {
				row[column] = fmt.Sprintf("%*s", widths[column], cell)
			}
		}
		switch line := strings.Join(row, gap); {
		case i == 0:
			lines = append(lines, colour.dim(line))
		case plugins[i-1].Troubles != nil:
			lines = append(lines, colour.red(line))
		case plugins[i-1].Warnings != nil:
			lines = append(lines, colour.yellow(line))
		default:
			lines = append(lines, line)
		}
	}
	return lines
}

func rowOf(f admin.Figures) []string {
	unread, size, age, retries := "-", "-", "-", "-"
	if f.UnreadBytes != nil {
		unread = byteSize(*f.UnreadBytes)
	}
	if b := f.Buffer; b != nil {
		size, retries = byteSize(b.Bytes), quantity(float64(b.Retries))
		if b.Bytes > 0 {
			age = admin.Span(time.Duration(b.AgeSeconds * float64(time.Second)))
		}
	}
	return []string{
		printable(f.ID), printable(f.Type), quantity(float64(f.In)), quantity(f.InRate), quantity(f.OutRate),
		unread, size, age, retries, quantity(float64(f.DeadLetters)),
	}
}

// recentError is how long a last error is worth showing for a plugin that is otherwise well.
const recentError = time.Hour

func remarkLines(f admin.Figures, now time.Time, colour palette) (lines []string) {
	add := func(word string, texts ...string) {
		for _, text := range texts {
			lines = append(lines, "  "+word+" "+printable(text))
		}
	}
	add(colour.red("trouble:"), f.Troubles...)
	add(colour.yellow("warning:"), f.Warnings...)
	add(colour.dim("note:"), f.Notes...)
	if age := now.Sub(f.LastErrorAt); f.LastError != "" && f.Troubles == nil && (age < recentError || f.Warnings != nil) {
		add(colour.dim("last error, "+admin.Span(age)+" ago:"), f.LastError)
	}
	if lines == nil {
		return nil
	}
	where := cmp.Or(f.Place, "events that no <match> takes")
	return append([]string{"", colour.bold(printable(f.ID)) + colour.dim(" ("+printable(f.Type+", "+where)+")")}, lines...)
}

// shorten leaves out the middle of a name, since generated names differ at their ends.
func shorten(name string, width int) string {
	runes := []rune(name)
	if len(runes) <= width {
		return name
	}
	tail := width / 3
	return string(runes[:width-tail-1]) + "…" + string(runes[len(runes)-tail:])
}
