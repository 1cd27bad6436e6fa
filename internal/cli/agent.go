package cli

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/internal/config/flume"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
)

const agentHelp = `Runs an agent of Apache Flume. The program may also be called flume-ng.

  runnel agent -c conf -f agent.conf -n agent1              run it
  runnel agent -c conf -f agent.conf -n agent1 --dry-run    check it

-Dflume.root.logger=LEVEL,console sets the log's level; with LOGFILE for console it goes to logs/flume.log.
-Dflume.monitoring.type=http serves counters on -Dflume.monitoring.port, which is 41414 by default.`

// agentFlags say which Flume agent is meant.
type agentFlags struct {
	flume.Agent
}

func (a *agentFlags) declare(flags *pflag.FlagSet) {
	a.Properties = map[string]string{}
	flags.StringVarP(&a.Name, "name", "n", "", "the agent's `name`")
	flags.StringArrayVarP(&a.Files, "conf-file", "f", nil, "the agent `file`; of several, the later win")
	flags.StringVarP(&a.ConfDir, "conf", "c", "", "the `folder` where flume-env.sh and Hadoop's site files may lie")
	flags.FuncP("define", "D", "a system property, as `name=value`", func(text string) error {
		name, value, _ := strings.Cut(text, "=")
		a.Properties[name] = value
		return nil
	})
}

func (a *agentFlags) source(override func(*engine.System)) (engine.Source, error) {
	if a.Name == "" || len(a.Files) == 0 {
		return engine.Source{}, usagef("an agent needs its file and its name, as in -f agent.conf -n agent1")
	}
	a.AdoptEnv()
	// The agents of one file each have their own state.
	dir, file := filepath.Split(a.Files[0])
	return engine.Source{Path: filepath.Join(dir, a.Name+"-"+file), Agent: &a.Agent, Override: override}, nil
}

// flumeOnlyFlags are the rest of flume-ng's: another spelling, those for a JVM, and those that are refused.
func flumeOnlyFlags(dryRun *bool) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.BoolVar(dryRun, "dryrun", false, "")
	flags.StringP("classpath", "C", "", "")
	flags.String("plugins-path", "", "")
	for name, short := range map[string]string{
		"zkConnString": "z", "zkBasePath": "p", "conf-uri": "u", "conf-provider": "", "auth-provider": "a", "conf-user": "", "conf-password": "", "backup-directory": "b",
	} {
		flags.FuncP(name, short, "", func(string) error { return usagef("runnel reads agents from files only, so save it as one and use -f") })
	}
	return flags
}

// javaStyle drops the options of a JVM, and gives a second dash to long flags that have only one.
func javaStyle(flags *pflag.FlagSet, args []string) (kept []string) {
	for _, arg := range args {
		switch {
		case slices.ContainsFunc([]string{"-X", "-javaagent", "-agentlib", "-agentpath"}, func(prefix string) bool { return strings.HasPrefix(arg, prefix) }):
		case strings.HasPrefix(arg, "-") && flags.Lookup(arg[1:]) != nil:
			kept = append(kept, "-"+arg)
		default:
			kept = append(kept, arg)
		}
	}
	return kept
}

func (p Program) agent(args []string) (err error) {
	var a agentFlags
	c, flags := p.newCollector(), newFlags(agentHelp)
	a.declare(flags)
	flags.BoolVarP(&c.flags.dryRun, "dry-run", "d", false, "check the agent and exit; nothing is written or opened")
	noReload := flags.Bool("no-reload-conf", false, "do not reload when a file changes")
	seconds := flags.IntP("poll-interval", "i", 30, "the `seconds` between looks at the files")
	c.declareMetrics(flags)
	hide(flags, flumeOnlyFlags(&c.flags.dryRun))
	if err := parse(flags, javaStyle(flags, args)); err != nil {
		return err
	}
	if c.source, err = a.source(a.setLog); err != nil {
		return err
	}
	if flags.NArg() > 0 { // as after the blank in "INFO, console", which Flume lets pass
		c.own.Warn("these words of the command line have no effect", "words", strings.Join(flags.Args(), " "))
	}
	if _, _, err := a.rootLogger(); err != nil {
		c.own.Warn("-Dflume.root.logger names no level, so it is INFO", "error", err)
	}
	c.title = "agent " + a.Name
	c.services = append(c.services, func() (func(), error) { return a.monitor(c) })
	if !*noReload && *seconds > 0 {
		read := a.digest() // before the files are read, so that no change is missed
		c.services = append(c.services, func() (func(), error) { return a.watch(read, time.Duration(*seconds)*time.Second, c.signals), nil })
	}
	return c.launch()
}

// rootLogger reads the property that Flume's logging file consults up to version 1.9.
func (a *agentFlags) rootLogger() (level logging.Level, appenders string, err error) {
	name, appenders, _ := strings.Cut(strings.ToLower(a.Properties["flume.root.logger"]), ",")
	if ours, ok := map[string]string{"": "info", "all": "trace", "off": "fatal"}[name]; ok {
		name = ours
	}
	if err = level.UnmarshalText([]byte(name)); err != nil {
		level = logging.Level(slog.LevelInfo)
	}
	return level, appenders, err
}

func (a *agentFlags) setLog(s *engine.System) {
	level, appenders, _ := a.rootLogger() // a bad level has been reported
	dir, file := a.Properties["flume.log.dir"], a.Properties["flume.log.file"]
	s.LogLevel = level
	if !strings.Contains(appenders, "console") && appenders+dir+file != "" {
		s.Log.Path = filepath.Join(cmp.Or(dir, "logs"), cmp.Or(file, "flume.log"))
		s.Log.RotateSize = 100 << 20 // as in Flume's logging file
	}
}

func (a *agentFlags) monitor(c *collector) (stop func(), err error) {
	switch kind := a.Properties["flume.monitoring.type"]; {
	case strings.EqualFold(kind, "http"), strings.HasSuffix(kind, ".HTTPMetricsServer"):
		address := net.JoinHostPort(a.Properties["flume.monitoring.bind"], cmp.Or(a.Properties["flume.monitoring.port"], "41414"))
		if stop, err = admin.ServeFlumeMetrics(address, c.engine.Status); err != nil {
			return nil, fmt.Errorf("flume.monitoring.port: %w", err)
		}
		return stop, nil
	case kind != "":
		c.own.Warn("counters are not reported, since the only flume.monitoring.type is http", "type", kind)
	}
	return func() {}, nil
}

// digest stands for what the files hold at present.
func (a *agentFlags) digest() string {
	sum := sha256.New()
	for _, path := range a.Files {
		if isReadOnce(path) {
			continue
		}
		data, err := os.ReadFile(path)
		fmt.Fprintln(sum, string(data), err)
	}
	return string(sum.Sum(nil))
}

// watch asks for a reload whenever the files come to differ from what was read.
func (a *agentFlags) watch(read string, interval time.Duration, signals chan<- os.Signal) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-stopped:
				return
			case <-ticks:
			}
			if now := a.digest(); now != read {
				read = now
				signals <- syscall.SIGHUP
			}
		}
	}()
	return func() { close(stopped) }
}
