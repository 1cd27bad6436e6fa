package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/internal/feed"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/lib/timefmt"
)

const sendHelp = `Sends each line of standard input as an event, as fluent-cat does, and waits until they are safe.

  echo '{"message":"hello"}' | runnel send debug.test     to the forward input on this host
  runnel send --none -h logs.example.com app.raw < app.log
  echo hello | runnel send --none --source r1             into the running collector, at one of its sources

--source needs no forward input, so it serves Flume agents too. The tag is then the source's, unless one is given.
The exit status is 1 if any line was left out or not delivered.`

// sendFlags are fluent-cat's, and a few more.
type sendFlags struct {
	feed.Feed
	link              feed.Link
	host, socket      string
	port              uint16
	unix, noAck       bool
	eventTime, source string
	version           bool
}

func (s *sendFlags) declare(flags *pflag.FlagSet) {
	flags.StringVarP(&s.host, "host", "h", "127.0.0.1", "the forward input's `host`")
	flags.Uint16VarP(&s.port, "port", "p", 24224, "its `port`")
	flags.BoolVarP(&s.unix, "unix", "u", false, "send to a unix input instead")
	flags.StringVarP(&s.socket, "socket", "s", cmp.Or(os.Getenv("FLUENT_SOCKET"), "/var/run/fluent/fluent.sock"), "its `path`")
	flags.StringVarP(&s.Format, "format", "f", "json", "the input's `format`: json, msgpack, or none for plain text")
	for _, format := range []string{"json", "msgpack", "none"} {
		flags.BoolFunc(format, "the same as -f "+format, func(string) error {
			s.Format = format
			return nil
		})
	}
	flags.StringVar(&s.MessageKey, "message-key", "message", "the `field` for a line of plain text")
	flags.StringVar(&s.eventTime, "event-time", "", "the events' `time`, if not the present")
	flags.BoolVar(&s.WholeSeconds, "time-as-integer", false, "send whole seconds, for Fluentd v0.12")
	flags.IntVar(&s.link.Retries, "retry-limit", 5, "the `number` of retries, a second apart")
	flags.DurationVar(&s.link.Timeout, "timeout", time.Minute, "the `time` that an acknowledgement may take")
	flags.BoolVar(&s.noAck, "no-ack", false, "ask for no acknowledgement")
	flags.BoolVar(&s.version, "version", false, "print the version, and exit")
	flags.StringVar(&s.source, "source", "", "put the events into the running collector at the source with this `name`, @id, type or tag")
}

func (s *sendFlags) check(args []string) (err error) {
	switch {
	case len(args) > 1 || len(args) == 0 && s.source == "" || slices.Contains(args, ""):
		return usagef("send takes one tag, as in: echo '{\"a\":1}' | runnel send debug.test")
	case !slices.Contains([]string{"json", "msgpack", "none"}, s.Format):
		return usagef("--format is json, msgpack or none, not %q", s.Format)
	case s.link.Timeout <= 0:
		return usagef("--timeout must be above 0")
	case s.eventTime != "":
		if s.Time, err = timefmt.Parse([]byte(s.eventTime)); err != nil {
			return usagef("--event-time: %v", err)
		}
	}
	if len(args) > 0 {
		s.Tag = args[0]
	}
	return nil
}

func send(args []string) error {
	var s sendFlags
	flags := newFlags(sendHelp)
	s.declare(flags)
	chooser := &chooser{flags: flags}
	flags.IntVar(&chooser.pid, "pid", 0, "with --source: the collector's process `id`, if several are running")
	if err := parse(flags, args); err != nil {
		return err
	}
	if s.version {
		return printVersion()
	}
	if err := s.check(flags.Args()); err != nil {
		return err
	}
	ctx := context.Background()
	if err := s.connect(ctx, chooser); err != nil {
		return err
	}
	var skipped atomic.Int64
	s.Skipped = func(err error) {
		const mostComplaints = 20
		if skipped.Add(1) <= mostComplaints {
			fmt.Fprintln(os.Stderr, "runnel:", printable(err.Error()))
		}
	}
	if isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "Type one event a line. Ctrl-D ends it.")
	}
	sent, err := s.Run(ctx, os.Stdin)
	err = errors.Join(err, s.link.Close())
	switch {
	case err != nil && sent > 0:
		return fmt.Errorf("after %s: %w", count(sent, "event"), err)
	case err == nil && skipped.Load() > 0:
		return fmt.Errorf("sent %s, and left out %d", count(sent, "event"), skipped.Load())
	}
	return err
}

// connect chooses the way to the collector.
func (s *sendFlags) connect(ctx context.Context, chooser *chooser) error {
	if s.source != "" {
		collector, err := chooser.find(ctx)
		s.Deliver = func(ctx context.Context, _ *forward.Envelope, message []byte) error {
			ctx, cancel := context.WithTimeout(ctx, s.link.Timeout)
			defer cancel()
			return collector.Inject(ctx, s.source, s.Tag, message)
		}
		return err
	}
	s.link.Network, s.link.Address = "tcp", net.JoinHostPort(s.host, strconv.Itoa(int(s.port)))
	if s.unix {
		s.link.Network, s.link.Address = "unix", s.socket
	}
	s.link.Retrying = func(err error) { fmt.Fprintln(os.Stderr, "runnel: trying again:", printable(err.Error())) }
	s.Deliver, s.Acknowledged = s.link.Deliver, !s.noAck && !s.unix // Fluentd's unix input never answers
	return nil
}
