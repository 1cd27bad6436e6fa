package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/plugin"
)

// A collector is the command that runs a configuration.
type collector struct {
	flags   *collectFlags
	source  engine.Source
	engine  *engine.Engine
	log     *logging.Log
	own     *slog.Logger
	logFile *logging.File
	signals chan os.Signal
	systemd notifier

	title    string                            // what the log calls it
	services []func() (stop func(), err error) // they run while the engine does
}

func (p Program) newCollector() *collector {
	// Scripts and health checks wait for Fluentd's words.
	c := &collector{flags: p.newCollectFlags(), log: logging.New(os.Stdout), signals: make(chan os.Signal, 16), title: "fluentd worker"}
	c.own, c.engine = c.log.Logger("", nil), engine.New(c.log, p.Pool)
	return c
}

func (p Program) collect(args []string) (err error) {
	c := p.newCollector()
	c.declareMetrics(c.flags.set)
	switch err := c.flags.parse(args); {
	case err != nil:
		return err
	case c.flags.version:
		return printVersion()
	case c.flags.setup != "":
		return writeSample(c.flags.setup)
	case c.flags.showPlugin != "":
		return listPlugins([]string{c.flags.showPlugin})
	}
	if c.source, err = c.flags.source(c.flags.override); err != nil {
		return err
	}
	return c.launch()
}

// launch checks or runs the configuration.
func (c *collector) launch() (err error) {
	cfg := c.source.Read()
	c.applyLogSettings(cfg.System)
	if c.flags.dryRun || cfg.Report.Failed() {
		if _, err := c.engine.Check(cfg); err != nil {
			return err
		}
		c.own.Info("finished dry run mode")
		return nil
	}
	if done, err := c.relaunch(cfg.System.ProcessName); done {
		return err
	}
	// From here a signal waits its turn. Being told of SIGPIPE turns a closed standard output into a write error.
	signal.Notify(c.signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err = c.run(cfg); err != nil && c.logFile != nil {
		c.own.Log(context.Background(), plugin.LevelFatal, err.Error())
	}
	return err
}

func (c *collector) run(cfg *engine.Config) error {
	system := cfg.System
	c.systemd = newNotifier(c.own)
	removePidFile, err := c.settleIn(system)
	if err != nil {
		return err
	}
	defer removePidFile()
	if system.LogEventVerbose {
		c.engine.CollectLog()
	}
	plan, err := c.check(cfg)
	if err != nil {
		return err
	}
	c.own.Info("starting runnel-"+plugin.Version, "pid", os.Getpid())
	if system.RPCEndpoint != "" {
		stop, err := admin.RPC{Signals: c.signals, Dump: c.engine.Dump, GetDump: system.EnableGetDump, Log: c.own}.Serve(system.RPCEndpoint)
		if err != nil {
			return fmt.Errorf("rpc_endpoint: %w", err)
		}
		defer stop()
	}
	if err := c.engine.Start(plan); err != nil {
		return err
	}
	stopControl, err := admin.ServeControl(c.engine, c.source)
	if err != nil {
		c.own.Warn("commands such as runnel status cannot reach this collector", "error", err)
	}
	defer stopControl()
	for _, start := range c.services {
		stop, err := start()
		if err != nil {
			return errors.Join(err, c.engine.Stop())
		}
		defer stop()
	}
	c.engine.EmitLog()
	releaseStartupMemory()
	worker := c.log.Logger("#0 ", nil)
	worker.Info(c.title+" is now running", "worker", 0)
	tellParent()
	c.systemd.tell("READY=1")
	c.obeySignals()
	c.systemd.tell("STOPPING=1")
	worker.Info(c.title+" is now stopping", "worker", 0)
	return c.engine.Stop()
}

func (c *collector) check(cfg *engine.Config) (engine.Plan, error) {
	if len(c.flags.rubyCode) > 0 {
		c.own.Warn("runnel's plugins are built in, so these flags load nothing", "flags", strings.Join(c.flags.rubyCode, " "))
	}
	plan, err := c.engine.Check(cfg)
	if err != nil {
		return plan, err
	}
	c.own.Info("parsing config file is succeeded", "path", c.source.Name())
	if !cfg.System.SuppressConfigDump {
		c.own.Info("using configuration file: " + strings.TrimSpace(cfg.Dump()))
	}
	return plan, nil
}

func (c *collector) obeySignals() {
	for s := range c.signals {
		switch s {
		case syscall.SIGUSR1:
			if c.logFile != nil {
				if err := c.logFile.Reopen(); err != nil {
					c.own.Error("cannot reopen the log file", "error", err)
				}
			}
			c.own.Info("force flushing buffered events")
			c.engine.Flush()
		case syscall.SIGHUP, syscall.SIGUSR2:
			c.reload()
		default:
			return
		}
	}
}

func (c *collector) reload() {
	c.own.Info("Reloading new config")
	c.systemd.tell("RELOADING=1")
	if err := c.replaceConfiguration(); err != nil {
		c.own.Error("the new configuration is refused, and the old one runs on\n" + err.Error())
		c.systemd.tell("READY=1\nSTATUS=The last reload was refused; the old configuration runs on")
		return
	}
	c.own.Info("the new configuration is in force")
	c.systemd.tell("READY=1\nSTATUS=")
}

func (c *collector) replaceConfiguration() error {
	if isReadOnce(c.source.Path) { // it would now be empty, which is valid
		return fmt.Errorf("%s can be read only once", c.source.Path)
	}
	cfg := c.source.Read()
	plan, err := c.check(cfg)
	if err != nil {
		return err
	}
	if err := c.engine.Reload(plan); err != nil {
		return err
	}
	c.applyLogSettings(cfg.System)
	return nil
}

func (c *collector) applyLogSettings(s engine.System) {
	c.log.Level.Set(s.LogLevel.Level())
	c.log.SetFormat(logging.Format{JSON: s.Log.Format == "json", TimeFormat: s.Log.TimeFormat, Quiet: cmp.Or(s.IgnoreSameLog, s.IgnoreRepeatedLog)})
}

func (c *collector) openLogFile(s engine.System) error {
	if s.Log.Path == "" {
		return nil
	}
	file := &logging.File{
		Path: s.Log.Path, Age: s.Log.RotateAge, Size: int64(s.Log.RotateSize),
		Mode: fs.FileMode(s.FilePermission), DirMode: fs.FileMode(s.DirPermission),
		Opened: func(f *os.File) { _ = debug.SetCrashOutput(f, debug.CrashOptions{}) }, // standard error still gets it
	}
	if err := file.Reopen(); err != nil {
		return fmt.Errorf("cannot open the log: %w", err)
	}
	c.logFile = file
	c.log.SetOutput(file, file)
	return nil
}
