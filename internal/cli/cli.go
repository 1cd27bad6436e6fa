// Package cli is runnel's command line: Fluentd's, Flume's, and a few commands of its own.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/config/fluent"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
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

func report(err error) int {
	if help, ok := errors.AsType[helpRequest](err); ok {
		help.flags.Usage()
		return 0
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailure
	}
	if problems, ok := errors.AsType[*config.Report](err); ok {
		fmt.Fprintf(os.Stderr, "runnel: the configuration cannot be used\n\n%v\n", problems)
		return exitFailure
	}
	if fmt.Fprintln(os.Stderr, "runnel:", err); errors.As(err, new(usageError)) {
		return exitUsage
	} else if errors.Is(err, admin.ErrNotRunning) {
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
	flags.Usage = func() {}
	err := flags.Parse(args)
	if flags.Usage = usage; err == nil {
		return nil
	} else if errors.Is(err, pflag.ErrHelp) {
		return helpRequest{err, flags}
	}
	var known []string
	flags.VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
	name, _ := strings.CutPrefix(err.Error(), "unknown flag: ")
	return usagef("%v; %s", err, cmp.Or(suggest.Hint(name, known), "see --help"))
}

// A locator is the flags that say which configuration a command is about.
type locator interface {
	declare(flags *pflag.FlagSet)
	source(override func(*engine.System)) (engine.Source, error)
}

// declareLocator adds Flume's flags if args name an agent, and else Fluentd's.
func declareLocator(flags *pflag.FlagSet, args []string) locator {
	var l locator = new(sourceFlags)
	if namesAgent(args) {
		l = new(agentFlags)
	}
	l.declare(flags)
	return l
}

// sourceFlags say where the configuration is.
type sourceFlags struct {
	path, inline, fileType, encoding string
}

func (s *sourceFlags) declare(flags *pflag.FlagSet) {
	flags.StringVarP(&s.path, "config", "c", cmp.Or(os.Getenv("FLUENT_CONF"), "/etc/fluent/fluent.conf"), "the configuration `file`; $FLUENT_CONF sets the default")
	flags.StringVarP(&s.inline, "inline-config", "i", "", "`text` to add to the configuration, with \\n for line ends; - reads it from standard input")
	flags.StringVar(&s.fileType, "config-file-type", "guess", "`yaml`, or guess from the file's name")
	flags.StringVar(&s.encoding, "conf-encoding", "utf-8", "the `encoding` of the configuration files")
}

func (s *sourceFlags) source(override func(*engine.System)) (engine.Source, error) {
	source := engine.Source{Path: s.path, Inline: strings.ReplaceAll(s.inline, `\n`, "\n"), Override: override}
	switch s.fileType {
	case "guess":
		source.YAML = fluent.IsYAML(s.path)
	case "yaml", "yml":
		source.YAML = true
	default:
		return source, usagef("--config-file-type is yaml or guess, not %q", s.fileType)
	}
	if s.inline == "-" {
		text, err := io.ReadAll(os.Stdin)
		if err != nil {
			return source, err
		}
		source.Inline = string(text)
	}
	if !strings.EqualFold(s.encoding, "utf-8") {
		var err error
		if source.Encoding, err = htmlindex.Get(s.encoding); err != nil {
			return source, usagef("--conf-encoding: there is no encoding %q", s.encoding)
		}
	}
	return source, nil
}

func version() string {
	return "runnel " + plugin.Version + " (runs the configurations of Fluentd 1.19 and Flume 1.11)"
}
