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

// flushPatience is how long --flush waits for the writes to end.
const flushPatience = 12 * time.Second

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
	report, err := collector.FirstReport(ctx)
	if err == nil && *flush {
		err = collector.Flush(ctx)
	}
	if first := report; err == nil && (*interval > 0 || *flush) {
		time.Sleep(*interval)
		report, err = collector.Report(ctx)
		for *flush && err == nil && slices.ContainsFunc(report.Plugins, isWriting) && report.At.Sub(first.At) < flushPatience {
			time.Sleep(50 * time.Millisecond)
			report, err = collector.Report(ctx)
		}
		report.RatesSince(first)
	}
	if err == nil && *asJSON {
		err = printJSON(report)
	} else if err == nil {
		_, err = fmt.Println(strings.Join(reportLines(report, paletteFor(os.Stdout), 0), "\n"))
	}
	if err == nil && !report.OK {
		return errReported
	}
	return err
}

func isWriting(f admin.Figures) bool { return f.Buffer != nil && f.Buffer.Writing }
