package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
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
	limit := flags.Int("limit", 0, "exit after this `number` of events")
	timeout := flags.Duration("timeout", 0, "exit after this `time`, such as 10s; with status 1 if no event came")
	asJSON := jsonFlag(flags)
	if err := parse(flags, args); err != nil {
		return err
	}
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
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
	switch shown, err := copyTap(stream, *limit, *asJSON); {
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

func copyTap(stream io.Reader, limit int, asJSON bool) (shown int, err error) {
	colours := paletteFor(os.Stdout)
	for lines := json.NewDecoder(stream); err == nil && (limit <= 0 || shown < limit); {
		var seen admin.Seen
		switch err = lines.Decode(&seen); {
		case err != nil:
		case seen.Missed > 0:
			fmt.Fprintln(os.Stderr, paletteFor(os.Stderr).yellow("Left out "+count(seen.Missed, "event")+", so as not to slow the collector."))
		case asJSON:
			shown, err = shown+1, printJSON(seen)
		default:
			shown++
			_, err = fmt.Println(describeSeen(seen, colours))
		}
	}
	return shown, err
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
