// Package logging writes runnel's own log in Fluentd's formats.
package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

// DefaultTimeFormat is how Fluentd stamps its log.
const DefaultTimeFormat = "%Y-%m-%d %H:%M:%S %z"

// Attributes are cut, so that a log which is itself being collected cannot grow on its own lines.
const (
	longestText  = 256
	longestError = 2048
)

// Level is a log level as a parameter.
type Level slog.Level

var levelNames = []string{"trace", "debug", "info", "warn", "error", "fatal"}

const levelStep = slog.LevelInfo - slog.LevelDebug

// UnmarshalText reads a level's name.
func (l *Level) UnmarshalText(text []byte) error {
	i := slices.Index(levelNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("%q is none of trace, debug, info, warn, error and fatal", text)
	}
	*l = Level(plugin.LevelTrace + slog.Level(i)*levelStep)
	return nil
}

func (l Level) String() string {
	return levelNames[min(max(int((slog.Level(l)-plugin.LevelTrace)/levelStep), 0), len(levelNames)-1)]
}

// Level makes l a [slog.Leveler].
func (l Level) Level() slog.Level { return slog.Level(l) }

// Format says how lines are written.
type Format struct {
	JSON       bool
	TimeFormat string
	// Quiet is how long a line that has been written is not written again.
	Quiet time.Duration
}

// A Line is a line of the log, as an event.
type Line struct {
	Time   time.Time
	Level  Level
	Record event.Record
}

// A Log is where all loggers write.
type Log struct {
	// Level is that of the loggers which have none of their own.
	Level slog.LevelVar

	lines atomic.Pointer[chan Line]

	mu      sync.Mutex
	out     io.Writer
	printed io.Writer // for the events that plugins print
	format  Format
	stamp   *timefmt.Layout
	limiter limiter
}

// New returns a log that writes to out.
func New(out io.Writer) *Log {
	l := &Log{out: out, printed: out}
	l.SetFormat(Format{TimeFormat: DefaultTimeFormat})
	return l
}

// SetOutput says where printed events and the log's own lines go from now on.
func (l *Log) SetOutput(printed, lines io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.printed, l.out = printed, lines
}

// Write puts text between the log's lines, as it is.
func (l *Log) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.printed.Write(text)
}

// SetFormat changes how later lines are written.
func (l *Log) SetFormat(f Format) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.format, l.stamp = f, timefmt.NewLayout(f.TimeFormat)
}

// Copy sends later lines to a channel too, as long as it has room. Nil stops that.
func (l *Log) Copy(lines chan Line) { l.lines.Store(&lines) }

// Logger returns a logger whose lines start with prefix. If level is nil, it follows the log's.
func (l *Log) Logger(prefix string, level *Level) *slog.Logger {
	h := &handler{log: l, prefix: prefix, level: &l.Level}
	if level != nil {
		h.level = *level
	}
	return slog.New(h)
}

type handler struct {
	log    *Log
	prefix string
	level  slog.Leveler
	attrs  []slog.Attr
}

func (h *handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level.Level() }
func (h *handler) WithGroup(string) slog.Handler                    { return h }

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	with := *h
	with.attrs = slices.Concat(h.attrs, attrs)
	return &with
}

func (h *handler) Handle(_ context.Context, r slog.Record) error {
	l := h.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Level >= slog.LevelWarn {
		skipped, ok := l.limiter.admit(h.prefix+r.Message, r.Time, burst, burstPeriod)
		if !ok {
			return nil
		}
		if skipped > 0 {
			r.AddAttrs(slog.Int("similar_lines_left_out", skipped))
		}
	}
	message, record := h.render(r)
	if quiet := l.format.Quiet; quiet > 0 {
		if _, ok := l.limiter.admit("="+string(message), r.Time, 1, quiet); !ok {
			return nil
		}
	}
	if lines := l.lines.Load(); lines != nil {
		select {
		case *lines <- Line{r.Time, Level(r.Level), record.Set(new(event.Arena), event.NewKey("message"), event.Bytes(message))}:
		default:
		}
	}
	stamp := l.stamp.Append(nil, r.Time)
	line := fmt.Appendf(stamp, " [%s]: %s\n", Level(r.Level), message)
	if l.format.JSON {
		line = fmt.Appendf(nil, `{"time":%s,"level":"%s","message":%s}`+"\n",
			event.AppendJSONString(nil, stamp), Level(r.Level), event.AppendJSONString(nil, message))
	}
	_, err := l.out.Write(line)
	return err
}

// render returns the message with its attributes, and the attributes as a record.
func (h *handler) render(r slog.Record) (message []byte, record event.Record) {
	message = append([]byte(h.prefix), r.Message...)
	add := func(attr slog.Attr) bool {
		if v := valueOf(attr.Value.Resolve()); !v.IsNil() {
			record = record.Set(new(event.Arena), event.NewKey(attr.Key), v)
			message = fmt.Appendf(message, " %s=", attr.Key)
			if v.Kind() == event.KindString {
				message = strconv.AppendQuote(message, v.String())
			} else {
				message = append(message, v.String()...)
			}
		}
		return true
	}
	for _, attr := range h.attrs {
		add(attr)
	}
	r.Attrs(add)
	return message, record
}

func valueOf(v slog.Value) event.Value {
	switch v := v.Any().(type) {
	case nil:
		return event.Value{}
	case bool:
		return event.Bool(v)
	case int64:
		return event.Int(v)
	case uint64:
		return event.Int(int64(v))
	case float64:
		return event.Float(v)
	case time.Time:
		return event.String(v.Format("2006-01-02 15:04:05 -0700"))
	case error:
		return cut(v.Error(), longestError)
	case []byte:
		return cut(string(v[:min(len(v), longestText+1)]), longestText)
	}
	return cut(v.String(), longestText)
}

func cut(text string, longest int) event.Value {
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return event.String(text)
}
