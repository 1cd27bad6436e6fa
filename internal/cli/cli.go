// Package cli is runnel's command line: Fluentd's, Flume's, and a few commands of its own.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/lib/timefmt"
)

// Exit statuses.
const (
	exitFailure    = 1
	exitUsage      = 2
	exitNotRunning = 3
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A helpRequest ends a command that was given --help.
type helpRequest struct {
	error
	flags *pflag.FlagSet
}

// errReported ends a command that has failed and has already said why.
var errReported = errors.New("the command has failed")

// A Program is the runnel command.
type Program struct {
	// Pool holds the buffers. Tests give one that watches their syncs.
	Pool *buffer.Pool
}

// Main runs the command with the given arguments, and returns its exit status.
func Main(args []string) int { return Program{buffer.NewPool()}.Main(args) }

// Main runs the command with the given arguments, and returns its exit status.
func (p Program) Main(args []string) int {
	timefmt.AdoptTZ()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is mostly pooled bytes, which cost a collection nothing
	}
	commands, run := p.calledAs(filepath.Base(os.Args[0]))
	if commands != nil && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		c, err := findCommand(commands, args[0])
		if err != nil {
			return report(err)
		}
		run, args = c.run, args[1:]
	}
	return report(run(args))
}

// report prints how a command has ended, and returns the exit status.
func report(err error) int {
	if help, ok := errors.AsType[helpRequest](err); ok {
		help.flags.Usage()
		return 0
	}
	if problems, ok := errors.AsType[*config.Report](err); ok {
		fmt.Fprintf(os.Stderr, "runnel: the configuration cannot be used\n\n%s\n", printableLines(problems.Error()))
		return exitFailure
	}
	if err != nil && !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "runnel:", printableLines(err.Error()))
	}
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(usageError)):
		return exitUsage
	case errors.Is(err, admin.ErrNotRunning):
		return exitNotRunning
	}
	return exitFailure
}

// newFlags returns a flag set whose --help prints the given text and then the flags.
func newFlags(help string) *pflag.FlagSet {
	flags := pflag.NewFlagSet("runnel", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	flags.Usage = func() {
		const optional = "[=true|false]" // after every switch, where it only distracts
		fmt.Print(help, "\n\n", strings.ReplaceAll(flags.FlagUsages(), optional, strings.Repeat(" ", len(optional))))
	}
	return flags
}

func parse(flags *pflag.FlagSet, args []string) error {
	usage := flags.Usage
	flags.Usage = func() {} // completion asks for help too, only to learn the flags
	err := flags.Parse(args)
	flags.Usage = usage
	switch {
	case err == nil:
		return nil
	case errors.Is(err, pflag.ErrHelp):
		return helpRequest{err, flags}
	}
	var known []string
	flags.VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
	name := strings.TrimPrefix(err.Error(), "unknown flag: ")
	return usagef("%v; %s", err, cmp.Or(suggest.Hint(name, known), "see --help"))
}

// parseWithoutArgs is parse for a command that takes only flags.
func parseWithoutArgs(flags *pflag.FlagSet, args []string) error {
	err := parse(flags, args)
	if err == nil && flags.NArg() > 0 {
		return usagef("unexpected %q; see --help", flags.Arg(0))
	}
	return err
}

// hide adds flags that are accepted for the sake of other programs' command lines, and that the help leaves out.
func hide(flags, hidden *pflag.FlagSet) {
	hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.AddFlagSet(hidden)
}

// untilInterrupted returns a context that ends with INT or TERM or, unless timeout is 0, once that has passed.
func untilInterrupted(timeout time.Duration) (context.Context, func()) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	if timeout <= 0 {
		return ctx, stop
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("the time is up"))
	return ctx, func() {
		cancel()
		stop()
	}
}
