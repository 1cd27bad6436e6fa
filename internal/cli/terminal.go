package cli

import (
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// A palette colours text, or leaves it plain.
type palette bool

// paletteFor colours only what goes to a terminal, and nothing if NO_COLOR is set.
func paletteFor(out *os.File) palette {
	return palette(canRedraw(out) && os.Getenv("NO_COLOR") == "")
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// canRedraw reports whether out is a terminal that obeys control sequences.
func canRedraw(out *os.File) bool { return isTerminal(out) && os.Getenv("TERM") != "dumb" }

func (p palette) bold(text string) string   { return p.paint("1", text) }
func (p palette) dim(text string) string    { return p.paint("2", text) }
func (p palette) red(text string) string    { return p.paint("31", text) }
func (p palette) green(text string) string  { return p.paint("32", text) }
func (p palette) yellow(text string) string { return p.paint("33", text) }
func (p palette) cyan(text string) string   { return p.paint("36", text) }

func (p palette) paint(code, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// printable escapes what a terminal would act on. All text that comes from events passes through it.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// printableLines is printable, but keeps line ends and tabs.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		cells := strings.Split(line, "\t")
		for j, cell := range cells {
			cells[j] = printable(cell)
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return strings.Join(lines, "\n")
}

func jsonFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool("json", false, "print one JSON object a line")
}

// printJSON prints a value on one line.
func printJSON(value any) error { return writeJSON(os.Stdout, value) }

func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
