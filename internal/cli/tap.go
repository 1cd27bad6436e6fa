package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/internal/engine"
)

const tapHelp = `Prints the events of a running collector whose tags match a pattern, until it is interrupted.

  runnel tap                              what enters the outputs, and what fails
  runnel tap 'app.**' --at sources        as the sources bring them in
  runnel tap --at grep --at errors        at one plugin, by its type or id
  runnel tap --json --limit 10 | jq .record

The collector never waits for a tap. What cannot be shown in time is left out, and counted on standard error.` + chooserHelp

func tap(args []string) error {
	flags := newFlags(tapHelp)
	chooser := declareChooser(flags, args)
	at := flags.StringArray("at", nil, "the `step` to watch: a plugin's id or type, or "+strings.Join(engine.TapStages, ", "))
	limit := flags.Uint("limit", 0, "exit after this `number` of events")
	timeout := flags.Duration("timeout", 0, "exit after this `time`, such as 10s; with status 1 if no event came")
	asJSON := jsonFlag(flags)
	if err := parse(flags, args); err != nil {
		return err
	}
	ctx, cancel := untilInterrupted(0)
	defer cancel()
	collector, err := chooser.find(ctx)
	if err != nil {
		return err
	}
	stream, err := collector.Open(ctx, http.MethodGet, "/tap", url.Values{"pattern": {strings.Join(flags.Args(), " ")}, "at": *at})
	if err != nil {
		return err
	}
	defer stream.Close()
	if *timeout > 0 {
		defer time.AfterFunc(*timeout, cancel).Stop()
	}
	fmt.Fprintln(os.Stderr, paletteFor(os.Stderr).dim("Waiting for events; Ctrl-C ends it."))
	shown, err := copyTap(stream, *limit, *asJSON)
	switch {
	case ctx.Err() != nil && *timeout > 0 && shown == 0:
		return errors.New("no event came")
	case ctx.Err() != nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the collector has stopped")
	default:
		return err
	}
}

func copyTap(stream io.Reader, limit uint, asJSON bool) (shown uint, err error) {
	lines, colours := json.NewDecoder(stream), paletteFor(os.Stdout)
	for limit == 0 || shown < limit {
		var seen admin.Seen
		if err := lines.Decode(&seen); err != nil {
			return shown, err
		}
		if seen.Missed > 0 {
			fmt.Fprintln(os.Stderr, paletteFor(os.Stderr).yellow("Left out "+count(seen.Missed, "event")+", so as not to slow the collector."))
			continue
		}
		if asJSON {
			err = printJSON(seen)
		} else {
			_, err = fmt.Println(describeSeen(seen, colours))
		}
		if err != nil {
			return shown, err
		}
		shown++
	}
	return shown, nil
}

func describeSeen(s admin.Seen, colours palette) string {
	if at, err := time.Parse(time.RFC3339Nano, s.Time); err == nil {
		s.Time = at.Local().Format(eventTimeLayout)
	}
	step, paint := s.Node.Title()+" "+string(s.Step), colours.cyan
	if s.Reason != "" {
		step, paint = step+": "+s.Reason, colours.red
	}
	return fmt.Sprintf("%s %s %s: %s", colours.dim(s.Time), paint("["+printable(step)+"]"), printable(s.Tag), printable(string(s.Record)))
}
