package engine

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

const (
	// longestComplaint bounds the text of a trouble or a last error.
	longestComplaint = 1 << 10
	// freshness is how long an output's complaint counts as a trouble, unless it delivers again.
	freshness = time.Minute
	// hangingWrite is how long a write may be under way before it is one.
	hangingWrite = 10 * time.Second
)

// A complaint is an error that a plugin has logged.
type complaint struct {
	text      string
	at        time.Time
	delivered int64 // by then
}

// logTo gives n a logger that also remembers the last error, whatever the log's level.
func (n *node) logTo(log *slog.Logger) { n.log = slog.New(complaints{log.Handler(), n}) }

type complaints struct {
	slog.Handler
	node *node
}

func (c complaints) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || c.Handler.Enabled(ctx, level)
}

func (c complaints) WithAttrs(attrs []slog.Attr) slog.Handler {
	return complaints{c.Handler.WithAttrs(attrs), c.node}
}

func (c complaints) Handle(ctx context.Context, r slog.Record) error {
	if r.Level >= slog.LevelWarn {
		c.note(r)
	}
	if !c.Handler.Enabled(ctx, r.Level) {
		return nil
	}
	return c.Handler.Handle(ctx, r)
}

// note keeps a line that is an error, or a warning that names its cause.
func (c complaints) note(r slog.Record) {
	var subject, cause string
	r.Attrs(func(a slog.Attr) bool {
		switch {
		case a.Value.Kind() == slog.KindAny && a.Value.Any() == nil:
		case a.Key == "error" || a.Key == "reason":
			cause = ": " + a.Value.String()
		case a.Key == "path" || a.Key == "server" || a.Key == "sink" || a.Key == "tag":
			subject = " (" + a.String() + ")"
		}
		return true
	})
	if cause != "" || r.Level >= slog.LevelError {
		c.node.complaint.Store(&complaint{r.Message + subject + cause, r.Time, c.node.delivered()})
	}
}

func (n *node) delivered() int64 {
	if n.target == nil || n.home == nil {
		return 0
	}
	return n.target.Written.Load() + n.home.written.Load()
}

// shown makes text about n fit to leave the process.
func (n *node) shown(text string) string {
	text = n.section.Mask(text)
	if len(text) > longestComplaint {
		return text[:longestComplaint] + "..."
	}
	return text
}

// describeTroubles adds to s what is wrong with n.
func (n *node) describeTroubles(s *plugin.Status) {
	add := func(effect plugin.Effect, text string) {
		s.Troubles = append(s.Troubles, plugin.Trouble{Text: n.shown(text), Effect: effect})
	}
	if troubled, ok := n.plugin.(plugin.Troubled); ok {
		for _, t := range troubled.Troubles() {
			add(t.Effect, t.Text)
		}
	}
	if n.kind == plugin.KindInput && n.stopping.Load() {
		add(plugin.Blocked, "it is stopping")
	}
	if s.Buffer != nil {
		bufferTroubles(s.Buffer, add)
	} else if n.target != nil && n.target.Failure() != nil {
		add(plugin.Hindered, fmt.Sprint("cannot deliver: ", n.target.Failure()))
	}
	last := n.complaint.Load()
	if last == nil {
		return
	}
	s.LastError, s.LastErrorAt = n.shown(last.text), last.at
	// An output may learn that its server is dead long before its first chunk is due.
	if n.target != nil && len(s.Troubles) == 0 && time.Since(last.at) < freshness && last.delivered == n.delivered() {
		add(plugin.Hindered, last.text)
	}
}

// bufferTroubles takes the errors, whose secrets are not masked, out of b.
func bufferTroubles(b *plugin.BufferStatus, add func(plugin.Effect, string)) {
	switch {
	case b.Failure != nil:
		add(plugin.Hindered, fmt.Sprint("cannot deliver: ", b.Failure))
	case !b.WritingSince.IsZero() && time.Since(b.WritingSince) > hangingWrite:
		add(plugin.Hindered, fmt.Sprint("a write has not ended after ", time.Since(b.WritingSince).Round(time.Second)))
	}
	if b.Full {
		add(plugin.Blocked, "the buffer is full")
	}
	if b.DiskFailure != nil {
		add(plugin.Hindered, fmt.Sprint("cannot write the buffer's files: ", b.DiskFailure))
	}
	b.Failure, b.DiskFailure = nil, nil
}

// Probe has the outputs that have yet to write look for their servers. Those that find none are then in trouble.
func (e *Engine) Probe(ctx context.Context) {
	each(e.current.Load().nodes, func(n *node) {
		prober, ok := n.plugin.(plugin.Prober)
		if !ok || n.target == nil || n.isSecondary || n.delivered() > 0 || n.target.Failure() != nil {
			return
		}
		if err := prober.Probe(ctx); err != nil {
			n.complaint.Store(&complaint{unreachable + err.Error(), time.Now(), 0})
		} else if last := n.complaint.Load(); last != nil && strings.HasPrefix(last.text, unreachable) {
			n.complaint.CompareAndSwap(last, nil)
		}
	})
}

const unreachable = "cannot reach its server: "
