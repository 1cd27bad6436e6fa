package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
)

const drainHelp = `Delivers all that is buffered, with no input running, and exits. Run it after stopping
the collector and before going back to Fluentd, which cannot read runnel's buffer files.

  runnel drain -c /etc/fluent/fluent.conf
  runnel drain -f agent.conf -n agent1    for a Flume agent`

// An offline is an engine for a command that works on a stopped collector's state.
type offline struct {
	*engine.Engine
	config *engine.Config
	plan   engine.Plan
}

func (p Program) loadOffline(flags locator, level slog.Level) (o offline, err error) {
	source, err := flags.source(func(s *engine.System) { s.WithoutSource = true })
	if err == nil {
		err = joinService(source.Path)
	}
	if err != nil {
		return o, err
	}
	log := logging.New(os.Stdout)
	log.SetOutput(os.Stdout, os.Stderr)
	log.Level.Set(slog.LevelError) // the configuration's warnings are not what was asked for
	o.Engine, o.config = engine.New(log, p.Pool), source.Read()
	o.plan, err = o.Check(o.config)
	log.Level.Set(level)
	return o, err
}

// drain delivers what is buffered until it is interrupted or, if timeout is not 0, that has passed. Then it stops the engine.
func (o offline) drain(timeout time.Duration) (delivered, left int64, err error) {
	ctx, cancel := untilInterrupted(timeout)
	defer cancel()
	o.Drain(ctx)
	err = o.Stop()
	for _, s := range o.Status() {
		delivered += s.Delivered
		if s.Buffer != nil {
			left += s.Buffer.Bytes()
		}
	}
	return delivered, left, err
}

func (p Program) drain(args []string) error {
	flags := newFlags(drainHelp)
	source := declareLocator(flags, args)
	timeout := flags.Duration("timeout", 0, "give up after this `time`, such as 10m; the default is never")
	if err := parseWithoutArgs(flags, args); err != nil {
		return err
	}
	o, err := p.loadOffline(source, slog.LevelInfo)
	if err == nil {
		err = o.Start(o.plan)
	}
	if err != nil {
		return err
	}
	delivered, left, err := o.drain(*timeout)
	fmt.Printf("Delivered %s.\n", count(delivered, "event"))
	if left > 0 {
		return errors.Join(err, fmt.Errorf("%s are still buffered", count(left, "byte")))
	}
	if shelves, _ := o.plan.Unclaimed(); len(shelves) > 0 {
		fmt.Println("Dead letters remain; see runnel dead-letters list.")
	}
	return err
}
