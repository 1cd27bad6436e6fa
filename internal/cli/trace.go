package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/lib/regex"
)

// A traceWriter shows what became of samples.
type traceWriter struct {
	out        *bufio.Writer
	colours    palette
	asJSON     bool
	parserOnly bool

	samples, delivered, dropped, failed int64
}

const eventTimeLayout = "2006-01-02 15:04:05.000000000 -0700"

func (w *traceWriter) write(trace engine.Trace) {
	w.samples++
	if w.parserOnly {
		trace.Turns = trace.Turns[:1]
	}
	for _, t := range trace.Turns {
		switch {
		case t.Final:
			w.delivered++
		case t.Step == engine.Dropped:
			w.dropped++
		case t.Step == engine.Failed:
			w.failed++
		}
	}
	if w.asJSON {
		w.writeJSON(trace)
		return
	}
	if trace.Line > 0 {
		fmt.Fprintf(w.out, "%s %s\n", w.colours.bold(fmt.Sprintf("line %d:", trace.Line)), printable(string(trace.Text)))
	} else {
		fmt.Fprintln(w.out, w.colours.bold(fmt.Sprintf("event %d:", w.samples)))
	}
	var before engine.Turn
	for i, t := range trace.Turns {
		if next := trace.Turns[i+1:]; t.Step == engine.Received && len(next) > 0 && next[0].Node == t.Node && next[0].Step != engine.Received {
			continue // the next turn says what the output did with it
		}
		w.writeTurn(t, t.Tag != before.Tag || t.Time != before.Time || !bytes.Equal(t.Record, before.Record))
		before = t
	}
	if before.Step == engine.Emitted && !w.parserOnly || before.Step == engine.Passed {
		fmt.Fprintln(w.out, "  the next filter holds it back, to pass it on later")
	}
	fmt.Fprintln(w.out)
}

func (w *traceWriter) writeTurn(t engine.Turn, changed bool) {
	switch verdict := w.verdict(t, changed); {
	case !w.parserOnly:
		place := strings.TrimSpace(strings.TrimPrefix(t.Node.Section, "<source>") + " " + t.Node.Place)
		fmt.Fprintln(w.out, " ", strings.Join(slices.DeleteFunc([]string{
			w.colours.cyan(printable(t.Node.Title())), w.colours.dim(printable(place)), verdict,
		}, func(part string) bool { return part == "" }), "  "))
	case verdict != "":
		fmt.Fprintln(w.out, " ", verdict)
	}
	switch stamp := t.Time.Std().Format(eventTimeLayout); {
	case t.Mismatches != nil:
		for _, m := range t.Mismatches {
			w.writeMismatch(string(t.Unparsed), m)
		}
	case t.Unparsed != nil:
		fmt.Fprintf(w.out, "      text     %s\n", printable(string(t.Unparsed)))
	case w.parserOnly:
		fmt.Fprintf(w.out, "  %s %s\n", w.colours.dim(stamp), printable(string(t.Record)))
	case changed:
		fmt.Fprintf(w.out, "      %s %s: %s\n", w.colours.dim(stamp), printable(t.Tag), printable(string(t.Record)))
	}
	if len(t.Formatted) > 0 && utf8.Valid(t.Formatted) {
		fmt.Fprintf(w.out, "      %s %s\n", w.colours.dim("formatted as"), printable(string(t.Formatted)))
	}
}

func (w *traceWriter) verdict(t engine.Turn, changed bool) string {
	var sinks []string
	for _, sink := range t.Sinks {
		sinks = append(sinks, printable(sink.Title()))
	}
	switch {
	case t.Step == engine.Failed:
		return w.colours.red("fails: " + printable(t.Reason))
	case t.Step == engine.Warned:
		return w.colours.yellow("goes on in spite of: " + printable(t.Reason))
	case t.Step == engine.Dropped:
		return w.colours.yellow("drops it")
	case t.Step == engine.Held:
		return "holds it back, to pass it on later"
	case t.Untried:
		return w.colours.yellow("is not tried, as it needs files, servers or commands")
	case sinks != nil:
		return w.colours.green("would deliver it by " + strings.Join(sinks, " or "))
	case t.Final:
		return w.colours.green("would deliver it")
	case t.Step == engine.Passed && !changed:
		return "leaves it as it is"
	}
	return ""
}

func (w *traceWriter) writeMismatch(text string, m regex.Mismatch) {
	_, size := utf8.DecodeRuneInString(text[m.At:])
	found := "the text ends here"
	if size > 0 {
		found = "matching stops here"
	}
	if line := strings.Count(text[:m.At], "\n"); line > 0 {
		found += fmt.Sprintf(", in line %d of the record", line+1)
	}
	w.point("text", text, m.At, m.At+size, found)
	w.point("pattern", m.Pattern, m.Start, m.End, "this does not fit")
	var fields []string
	for _, g := range m.Groups {
		fields = append(fields, cmp.Or(g.Name, strconv.Itoa(g.Number))+"="+strconv.QuoteToGraphic(text[g.Start:g.End]))
	}
	if fields != nil {
		fmt.Fprintf(w.out, "      so far   %s\n", printable(strings.Join(fields, " ")))
	}
}

// point prints the surroundings of text[start:end], few enough not to wrap, with marks below that part.
func (w *traceWriter) point(name, text string, start, end int, remark string) {
	const mostBefore, mostAfter = 44, 18
	before, part, after := []rune(printable(text[:start])), printable(text[start:end]), []rune(printable(text[end:]))
	if len(before) > mostBefore {
		before = append([]rune("..."), before[len(before)-mostBefore+3:]...)
	}
	if len(after) > mostAfter {
		after = append(after[:mostAfter-3], []rune("...")...)
	}
	lead := fmt.Sprintf("      %-9s%s", name, string(before))
	fmt.Fprintln(w.out, lead+w.colours.red(part)+string(after))
	fmt.Fprintf(w.out, "%*s%s %s\n", columns(lead), "", w.colours.red(strings.Repeat("^", max(columns(part), 1))), remark)
}

// columns returns how wide a terminal shows text.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		case !unicode.Is(unicode.Mn, r):
			n++
		}
	}
	return n
}

// The JSON form of a trace.
type (
	traceJSON struct {
		Line  int        `json:"line,omitempty"`
		Text  string     `json:"text,omitempty"`
		Steps []turnJSON `json:"steps"`
	}
	turnJSON struct {
		admin.Seen
		Delivered  bool           `json:"delivered,omitempty"`
		Sinks      []engine.Node  `json:"sinks,omitempty"`
		Formatted  string         `json:"formatted,omitempty"`
		Untried    bool           `json:"untried,omitempty"`
		Mismatches []mismatchJSON `json:"mismatches,omitempty"`
	}
	mismatchJSON struct {
		Text         string `json:"text"`
		TextOffset   int    `json:"text_offset"`
		Pattern      string `json:"pattern"`
		PatternStart int    `json:"pattern_start"`
		PatternEnd   int    `json:"pattern_end"`
	}
)

func (w *traceWriter) writeJSON(trace engine.Trace) {
	line := traceJSON{Line: trace.Line, Text: string(trace.Text)}
	for _, t := range trace.Turns {
		step := turnJSON{Seen: admin.SeenOf(t.Sighting), Delivered: t.Final, Sinks: t.Sinks, Formatted: string(t.Formatted), Untried: t.Untried}
		if w.parserOnly {
			step.Node, step.Tag = engine.Node{}, ""
		}
		for _, m := range t.Mismatches {
			step.Mismatches = append(step.Mismatches, mismatchJSON{string(t.Unparsed), m.At, m.Pattern, m.Start, m.End})
		}
		line.Steps = append(line.Steps, step)
	}
	_ = writeJSON(w.out, line) // finish reports a failure to write
}

// finish prints the totals, and returns the command's result.
func (w *traceWriter) finish() error {
	switch {
	case w.samples == 0:
		return errors.New("the sample gave no event")
	case w.asJSON:
	case w.parserOnly:
		fmt.Fprintf(w.out, "%d parsed, %d failed\n", w.samples-w.failed, w.failed)
	default:
		fmt.Fprintf(w.out, "%d would be delivered, %d dropped, %d failed\n", w.delivered, w.dropped, w.failed)
	}
	if err := w.out.Flush(); err != nil || w.failed == 0 {
		return err
	}
	return errReported
}
