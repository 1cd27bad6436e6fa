package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/internal/admin"
)

const statusHelp = `Says what each plugin of a running collector is doing, and names what is wrong.

  runnel status
  runnel status --flush    write what is buffered first, to see whether the servers take it
  runnel status --json | jq '.plugins[] | select(.troubles)'

The exit status is 0 if all is well, 1 if a plugin has a trouble, and 3 if no collector is running.` + chooserHelp

// How long --flush waits for the writes to end, and how often it looks.
const (
	flushPatience = 12 * time.Second
	flushPoll     = 50 * time.Millisecond
)

func status(args []string) error {
	flags := newFlags(statusHelp)
	flush := flags.Bool("flush", false, "make every buffer write now, as USR1 does, and wait for the outcome")
	interval := flags.Duration("interval", time.Second, "the `time` over which rates are measured; 0 leaves them out")
	asJSON, chooser := jsonFlag(flags), declareChooser(flags, args)
	if err := parseWithoutArgs(flags, args); err != nil {
		return err
	}
	ctx := context.Background()
	collector, err := chooser.find(ctx)
	if err != nil {
		return err
	}
	report, err := observe(ctx, collector, *interval, *flush)
	if err != nil {
		return err
	}
	if err := printReport(report, *asJSON); err != nil {
		return err
	}
	if !report.OK {
		return errReported
	}
	return nil
}

// observe returns a report with the rates over an interval. With flush, it also waits for the writes that it has caused.
func observe(ctx context.Context, collector admin.Collector, interval time.Duration, flush bool) (admin.Report, error) {
	first, err := collector.FirstReport(ctx)
	if err == nil && flush {
		err = collector.Flush(ctx)
	}
	if err != nil || interval <= 0 && !flush {
		return first, err
	}
	for pause := interval; ; pause = flushPoll {
		time.Sleep(pause)
		report, err := collector.Report(ctx)
		if err != nil || !flush || !slices.ContainsFunc(report.Plugins, isWriting) || report.At.Sub(first.At) >= flushPatience {
			report.RatesSince(first)
			return report, err
		}
	}
}

func printReport(r admin.Report, asJSON bool) error {
	if asJSON {
		return printJSON(r)
	}
	_, err := fmt.Println(strings.Join(reportLines(r, paletteFor(os.Stdout), 0), "\n"))
	return err
}

func isWriting(f admin.Figures) bool { return f.Buffer != nil && f.Buffer.Writing }
