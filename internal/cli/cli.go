package cli

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/config/fluent"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
)

// Main runs the command.
func Main(args []string) int {
	var source engine.Source
	dry := false
	for i, a := range args {
		switch a {
		case "-c":
			source.Path = args[i+1]
		case "--dry-run":
			dry = true
		}
	}
	source.YAML = fluent.IsYAML(source.Path)
	log := logging.New(os.Stdout)
	e := engine.New(log, buffer.NewPool())
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGHUP, syscall.SIGUSR2)
	plan, err := e.Check(source.Read())
	if err == nil && dry {
		return 0
	}
	if err == nil {
		err = e.Start(plan)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	log.Logger("#0 ", nil).Info("fluentd worker is now running", "worker", 0)
	for s := range signals {
		if s == syscall.SIGUSR1 {
			e.Flush()
		} else if s == syscall.SIGTERM || s == syscall.SIGINT {
			break
		} else if plan, err := e.Check(source.Read()); err == nil {
			_ = e.Reload(plan)
		}
	}
	if e.Stop() != nil {
		return 1
	}
	return 0
}
