package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/internal/admin"
)

// chooserHelp ends the help of the commands that talk to a running collector.
const chooserHelp = `

It finds the collector itself. If several are running, choose one with -c FILE, with -f FILE -n AGENT, or with --pid.`

// A chooser is the flags that say which running collector a command is about.
type chooser struct {
	flags   *pflag.FlagSet
	locator locator
	pid     int
}

func declareChooser(flags *pflag.FlagSet, args []string) *chooser {
	c := &chooser{flags: flags, locator: declareLocator(flags, args)}
	flags.IntVar(&c.pid, "pid", 0, "the collector's process `id`")
	flags.VisitAll(func(f *pflag.Flag) {
		switch f.Name {
		case "config":
			f.Usage, f.DefValue = "the collector's configuration `file`", ""
		case "inline-config", "config-file-type", "conf-encoding", "conf", "define":
			f.Hidden = true
		}
	})
	return c
}

// find returns the collector that the flags name, or else the only one that is running.
func (c *chooser) find(ctx context.Context) (admin.Collector, error) {
	running, closed, silent := admin.Running(ctx)
	if c.pid != 0 {
		running = slices.DeleteFunc(running, func(r admin.Collector) bool { return r.PID != c.pid })
	}
	named := namesConfiguration(c.flags)
	if named || len(running) == 0 && c.locator != nil {
		source, err := c.locator.source(nil)
		if err != nil {
			return admin.Collector{}, err
		}
		wanted := admin.IdentityOf(source).String()
		running = slices.DeleteFunc(running, func(r admin.Collector) bool { return r.String() != wanted })
		if len(running) == 0 && c.pid == 0 {
			// Its temporary folder may be private or read-only, as in a container. Unless one is named, this tries the default configuration.
			folder, err := source.Read().StateFolder()
			if collector := admin.InStateFolder(folder); named || err == nil && collector.Answers(ctx) {
				return collector, err
			}
		}
	}
	switch {
	case len(running) == 1:
		return running[0], nil
	case len(running) > 1:
		return admin.Collector{}, usagef("%d collectors are running; choose one:\n%s", len(running), choices(running))
	case silent != nil:
		return admin.Collector{}, silent
	}
	return admin.Collector{}, c.absence(closed)
}

func (c *chooser) absence(closed []string) error {
	switch {
	case len(closed) > 0:
		return fmt.Errorf("%w that you may reach; for another user's, such as in %s, try sudo", admin.ErrNotRunning, closed[0])
	case c.pid != 0:
		return fmt.Errorf("%w with the process id %d", admin.ErrNotRunning, c.pid)
	}
	return fmt.Errorf("%w; if one is, with a temporary folder of its own, name its configuration with -c", admin.ErrNotRunning)
}

func choices(running []admin.Collector) string {
	var lines []string
	for _, r := range running {
		lines = append(lines, fmt.Sprintf("  --pid %-8d %s", r.PID, printable(r.String())))
	}
	return strings.Join(lines, "\n")
}
