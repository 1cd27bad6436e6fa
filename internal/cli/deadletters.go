package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/lib/suggest"
)

const deadLettersHelp = `Dead letters are the events that ended nowhere: unparsed lines, unmatched tags, rejected documents.

  runnel dead-letters list   -c fluent.conf              how many each plugin has, and the latest reason
  runnel dead-letters show   -c fluent.conf [PLUGIN...]  the events, each with its reason
  runnel dead-letters replay -c fluent.conf [PLUGIN...]  send them on from the step where they failed
  runnel dead-letters purge  -c fluent.conf [PLUGIN...]  delete them

For a Flume agent, write -f agent.conf -n agent1 in place of -c.
A running collector replays them itself, so reload it first if you have changed its configuration.`

var letterActions = []string{"list", "show", "replay", "purge"}

// replayPatience is how long a replay without a running collector tries to deliver.
const replayPatience = 30 * time.Second

func (p Program) deadLetters(args []string) error {
	flags := newFlags(deadLettersHelp)
	source := declareLocator(flags, args)
	asJSON := jsonFlag(flags)
	short := "n"
	if namesAgent(args) {
		short = "" // it is the agent's name
	}
	limit := flags.UintP("limit", short, 0, "show at most this `number` of events")
	if err := parse(flags, args); err != nil {
		return err
	}
	action := flags.Arg(0)
	switch {
	case !slices.Contains(letterActions, action):
		return usagef("dead-letters takes list, show, replay or purge; %s", cmp.Or(suggest.Hint(action, letterActions), "see --help"))
	case flags.Changed("limit") && action != "show":
		return usagef("--limit goes with show; %s takes all of a plugin's dead letters", action)
	}
	names := flags.Args()[1:]
	o, err := p.loadOffline(source, slog.LevelError)
	if err != nil {
		return err
	}
	if action == "replay" || action == "purge" {
		return o.sweep(action, names, *asJSON)
	}
	shelves, err := o.plan.Unclaimed()
	if err == nil && (len(names) > 0 || action == "show") {
		shelves, err = engine.Pick(shelves, names)
	}
	if err != nil {
		return err
	}
	if action == "list" {
		return listShelves(shelves, *asJSON)
	}
	return showShelves(shelves, *limit, *asJSON)
}

func listShelves(shelves []engine.Shelf, asJSON bool) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	switch {
	case asJSON:
	case len(shelves) == 0:
		fmt.Println("There are no dead letters.")
	default:
		fmt.Fprintln(table, "PLUGIN\tTYPE\tEVENTS\tLATEST\tREASON")
	}
	for _, shelf := range shelves {
		var events int64
		var last engine.Postmark
		err := shelf.Browse(func(_ *event.Event, mark engine.Postmark) error {
			events, last = events+1, mark
			return nil
		})
		if err != nil {
			return err
		}
		latest := "-"
		if last.At != 0 {
			latest = time.Unix(last.At, 0).Format(time.RFC3339)
		}
		if !asJSON {
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%.100s\n", shelf.Name(), shelf.Owner.Type, events, latest, printable(last.Reason))
			continue
		}
		err = printJSON(map[string]any{
			"plugin": shelf.Name(), "kind": shelf.Owner.Kind, "type": shelf.Owner.Type, "events": events, "latest": latest, "reason": last.Reason,
		})
		if err != nil {
			return err
		}
	}
	return table.Flush()
}

var errEnough = errors.New("the limit is reached")

func showShelves(shelves []engine.Shelf, limit uint, asJSON bool) error {
	out := bufio.NewWriter(os.Stdout)
	var shown uint
	for _, shelf := range shelves {
		err := shelf.Browse(func(e *event.Event, mark engine.Postmark) (err error) {
			if limit > 0 && shown == limit {
				return errEnough
			}
			shown++
			record := e.Record().AppendJSON(nil, e.Arena())
			if asJSON {
				quote := func(text string) []byte { return event.AppendJSONString(nil, []byte(text)) }
				_, err = fmt.Fprintf(out, `{"plugin":%s,"tag":%s,"time":"%s","record":%s,"reason":%s}`+"\n",
					quote(shelf.Name()), quote(e.Tag), e.Time.Std().UTC().Format(time.RFC3339Nano), record, quote(mark.Reason))
			} else {
				_, err = fmt.Fprintf(out, "%s %s: %s\n  %s: %s\n", e.Time.Std().Format(eventTimeLayout),
					printable(e.Tag), printable(string(record)), shelf.Name(), printable(mark.Reason))
			}
			return err
		})
		if errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return errors.Join(err, out.Flush()) // what came before the damage is still of use
		}
	}
	return out.Flush()
}

func (o offline) sweep(action string, names []string, asJSON bool) error {
	folder, err := o.config.StateFolder()
	if err != nil {
		return err
	}
	result, err := admin.InStateFolder(folder).Sweep(action, names)
	var left int64
	if errors.Is(err, admin.ErrNotRunning) && action == "purge" {
		result, err = o.purge(names)
	} else if errors.Is(err, admin.ErrNotRunning) {
		result, left, err = o.replay(names)
	}
	switch {
	case err != nil:
		return err
	case asJSON:
		err = printJSON(result)
	case action == "purge":
		fmt.Printf("Purged %s.\n", count(result.Events, "event"))
	default:
		fmt.Printf("Replayed %s; %d failed again.\n", count(result.Events, "event"), result.FailedAgain)
	}
	if left > 0 {
		fmt.Fprintln(os.Stderr, "Some events could not be delivered yet. They are buffered, and go out when the collector runs.")
	}
	return err
}

func (o offline) purge(names []string) (result engine.Sweep, err error) {
	shelves, err := o.plan.Unclaimed()
	if err == nil {
		shelves, err = engine.Pick(shelves, names)
	}
	for _, shelf := range shelves {
		events, failure := shelf.Purge()
		result.Events += events
		err = errors.Join(err, failure)
	}
	return result, err
}

func (o offline) replay(names []string) (result engine.Sweep, left int64, err error) {
	if err := o.Start(o.plan); err != nil {
		return result, 0, err
	}
	result, err = o.Sweep(names, true)
	_, left, failure := o.drain(replayPatience)
	result.FailedAgain = 0 // with no input running, every new dead letter is an old one; some come back only from the server
	for _, s := range o.Status() {
		result.FailedAgain += s.DeadLetters
	}
	return result, left, errors.Join(err, failure)
}
