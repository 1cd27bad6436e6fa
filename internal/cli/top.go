package cli

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/runnel-log/runnel/internal/admin"
)

const topHelp = `Shows what runnel status does, and keeps it up to date. q ends it.

  runnel top
  runnel top --json --count 10 > samples.ndjson

The rates are averages over the last five samples.` + chooserHelp

const (
	rateSamples      = 5
	shortestInterval = 50 * time.Millisecond
)

func top(args []string) error {
	flags := newFlags(topHelp)
	interval := flags.Duration("interval", time.Second, "the `time` between samples")
	limit := flags.Uint("count", 0, "end after this `number` of samples")
	asJSON, chooser := jsonFlag(flags), declareChooser(flags, args)
	if err := parseWithoutArgs(flags, args); err != nil {
		return err
	}
	if *interval < shortestInterval {
		return usagef("--interval must be at least %v", shortestInterval)
	}
	ctx, quit := untilInterrupted(0)
	defer quit()
	collector, err := chooser.find(ctx)
	if err != nil {
		return err
	}
	first, err := collector.FirstReport(ctx)
	if err != nil {
		return err
	}
	show := printEach(*asJSON)
	if !*asJSON && *limit == 0 && canRedraw(os.Stdout) && isTerminal(os.Stdin) {
		restore, err := takeOverTerminal(quit)
		if err != nil {
			return err
		}
		defer restore()
		show = drawReport
		_ = show(first, nil) // the next one fails too
	}
	history, ticks := []admin.Report{first}, time.Tick(*interval)
	for shown := uint(0); *limit == 0 || shown < *limit; shown++ {
		select {
		case <-ctx.Done():
		case <-ticks:
		}
		report, failure := collector.Report(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if failure == nil {
			report.RatesSince(history[0])
			history = append(history[max(len(history)+1-rateSamples, 0):], report)
		}
		if err := show(history[len(history)-1], failure); err != nil {
			return err
		}
	}
	return nil
}

// A viewer shows the latest report. If failure is set, that is an old one.
type viewer func(latest admin.Report, failure error) error

func printEach(asJSON bool) viewer {
	return func(r admin.Report, failure error) error {
		if failure != nil {
			return failure
		}
		err := printReport(r, asJSON)
		if !asJSON {
			fmt.Println()
		}
		return err
	}
}

// The terminal's control sequences.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l"
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	goHome      = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"
)

// takeOverTerminal switches to the alternate screen, and calls quit on q, Ctrl-C or Ctrl-D.
func takeOverTerminal(quit func()) (restore func(), err error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	fmt.Print(enterScreen)
	go func() {
		defer quit()
		for keys := make([]byte, 64); ; {
			if n, err := os.Stdin.Read(keys); err != nil || bytes.ContainsAny(keys[:n], "qQ\x03\x04") {
				return
			}
		}
	}()
	return func() {
		fmt.Print(leaveScreen)
		_ = term.Restore(int(os.Stdin.Fd()), before) // the terminal has gone if this fails
	}, nil
}

// drawReport outlasts a restart of the collector.
func drawReport(r admin.Report, failure error) error {
	colour := paletteFor(os.Stdout)
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	lines := reportLines(r, colour, width-1)
	last := len(lines) - 1
	if failure != nil {
		lines[last] = colour.red("These figures are old: " + printable(failure.Error()))
	}
	// The verdict goes under the heading, where a small window still shows it.
	lines[1], lines = lines[last]+colour.dim("  q quits"), lines[:last]
	screen := []string{goHome}
	for _, line := range lines {
		height -= rowsOf(line, width)
		if height < 1 {
			screen = append(screen, colour.dim("runnel status shows the rest"))
			break
		}
		screen = append(screen, line, clearLine, "\r\n")
	}
	_, err = fmt.Print(strings.Join(screen, ""), clearBelow)
	return err
}

// rowsOf returns how many rows of the terminal a coloured line takes.
func rowsOf(line string, width int) int {
	length, inEscape := 0, false
	for _, r := range line {
		if inEscape || r == '\x1b' {
			inEscape = r != 'm'
		} else {
			length++
		}
	}
	return 1 + max(length-1, 0)/width
}
