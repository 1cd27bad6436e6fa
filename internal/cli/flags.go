package cli

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/plugin"
)

const collectHelp = `runnel collects logs, driven by a Fluentd configuration.

  runnel -c fluent.conf    run it
  runnel COMMAND --help    learn of one of these commands

%s
TERM and INT stop it, HUP and USR2 reload it, and USR1 flushes its buffers and reopens its log.`

// collectFlags are Fluentd's flags.
type collectFlags struct {
	sourceFlags
	set *pflag.FlagSet

	dryRun, version      bool
	pidFile, user, group string
	umask                string
	setup, showPlugin    string
	verbose, quiet       int
	system               engine.System
	rotateAge            string
	errorLogSeconds      float64
	rubyCode             []string
	v0, sourceOnly       bool
}

func (p Program) newCollectFlags() *collectFlags {
	f := &collectFlags{set: newFlags(fmt.Sprintf(collectHelp, p.commandList()))}
	set := f.set
	f.declare(set)
	set.BoolVar(&f.dryRun, "dry-run", false, "check the configuration and exit; nothing is written or opened")
	set.CountVarP(&f.verbose, "verbose", "v", "log more: -v for debug, -vv for trace")
	set.CountVarP(&f.quiet, "quiet", "q", "log less: -q for warnings, -qq for errors")
	set.StringVarP(&f.system.Log.Path, "log", "o", "", "the log `file`")
	set.StringVar(&f.rotateAge, "log-rotate-age", "", "how many log `files` to keep, or daily, weekly or monthly")
	set.Int64Var((*int64)(&f.system.Log.RotateSize), "log-rotate-size", 0, "the `bytes` at which the log file is rotated")
	set.StringVarP(&f.pidFile, "daemon", "d", "", "go into the background, and write the process id to this `file`")
	set.StringVar(&f.user, "user", "", "the `user` to run as")
	set.StringVar(&f.group, "group", "", "the `group` to run as")
	set.StringVar(&f.umask, "umask", "", "the `umask`, in octal")
	set.IntVar(&f.system.Workers, "workers", 0, "the `number` of <worker> scopes")
	set.BoolVar(&f.system.WithoutSource, "without-source", false, "start no input")
	set.BoolVar(&f.system.StrictValues, "strict-config-value", false, "refuse sloppy numbers")
	set.BoolVar(&f.system.SuppressConfigDump, "suppress-config-dump", false, "do not log the configuration")
	set.BoolVar(&f.system.LogEventVerbose, "log-event-verbose", false, "make fluent.* events of the lines logged while starting")
	set.Float64Var(&f.errorLogSeconds, "emit-error-log-interval", 0, "the least `seconds` between warnings about one plugin's failed events")
	set.StringVarP(&f.setup, "setup", "s", "", "write a sample configuration into this `folder`, and exit")
	set.StringVar(&f.showPlugin, "show-plugin-config", "", "describe a `plugin`, such as input:tail, and exit")
	set.BoolVar(&f.version, "version", false, "print the version, and exit")

	// The rest are accepted so that existing service files work.
	hidden := pflag.NewFlagSet("", pflag.ContinueOnError)
	for name, short := range map[string]string{"plugin": "p", "load-path": "I", "require": "r", "gemfile": "g", "gem-path": "G"} {
		hidden.FuncP(name, short, "", func(string) error {
			f.rubyCode = append(f.rubyCode, "-"+short)
			return nil
		})
	}
	for _, name := range []string{
		"no-supervisor", "under-supervisor", "use-v1-config", "suppress-repeated-stacktrace",
		"enable-input-metrics", "disable-input-metrics", "enable-size-metrics", "disable-shared-socket",
	} {
		hidden.Bool(name, false, "")
	}
	hidden.BoolVar(&f.v0, "use-v0-config", false, "")
	hidden.BoolVar(&f.sourceOnly, "with-source-only", false, "")
	hide(set, hidden)
	return f
}

func (f *collectFlags) parse(args []string) error {
	if err := parse(f.set, args); err != nil {
		return err
	}
	rest := f.set.Args()
	if len(rest) > 0 && f.set.Changed("suppress-repeated-stacktrace") && (rest[0] == "true" || rest[0] == "false") {
		rest = rest[1:] // the value that this flag may have
	}
	switch {
	case len(rest) > 0:
		return usagef("unexpected %q; a command goes first, and the configuration after -c", rest[0])
	case f.v0:
		return usagef("--use-v0-config is not supported; the v1 grammar reads v0.12 files, but takes quotes and # as syntax")
	case f.sourceOnly:
		return usagef("--with-source-only is not supported; buffers hold events while their outputs are down")
	case f.set.Changed("workers") && (f.system.Workers < 1 || f.system.Workers > engine.MostWorkers):
		return usagef("--workers must be from 1 to %d", engine.MostWorkers)
	case f.rotateAge != "":
		if err := f.system.Log.RotateAge.UnmarshalText([]byte(f.rotateAge)); err != nil {
			return usagef("--log-rotate-age: %v", err)
		}
	}
	return nil
}

// override lets the command line win over <system>.
func (f *collectFlags) override(s *engine.System) {
	given := f.system
	for name, apply := range map[string]func(){
		"log":                     func() { s.Log.Path = given.Log.Path },
		"log-rotate-age":          func() { s.Log.RotateAge = given.Log.RotateAge },
		"log-rotate-size":         func() { s.Log.RotateSize = given.Log.RotateSize },
		"workers":                 func() { s.Workers = given.Workers },
		"without-source":          func() { s.WithoutSource = given.WithoutSource },
		"strict-config-value":     func() { s.StrictValues = given.StrictValues },
		"suppress-config-dump":    func() { s.SuppressConfigDump = given.SuppressConfigDump },
		"log-event-verbose":       func() { s.LogEventVerbose = given.LogEventVerbose },
		"emit-error-log-interval": func() { s.ErrorLogInterval = time.Duration(f.errorLogSeconds * float64(time.Second)) },
	} {
		if f.set.Changed(name) {
			apply()
		}
	}
	if steps := slog.Level(f.quiet - f.verbose); f.quiet+f.verbose > 0 {
		s.LogLevel = logging.Level(min(max(steps*slog.LevelWarn, plugin.LevelTrace), slog.LevelError))
	}
}
