// Package logger is Flume's logger sink.
package logger

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

func init() {
	plugin.RegisterBufferedOutput("flume_logger", "Flume's logger sink: logs the headers of each event, and the start of its body in hexadecimal and as text.", New)
}

// Config holds the parameters.
type Config struct {
	MaxBytes int              `param:"maxBytesToLog" default:"16" doc:"How much of the body is shown."`
	Buffer   plugin.Buffering `section:"buffer"`
}

const (
	bytesPerRow = 16
	hexDigits   = "0123456789ABCDEF"
	// writeSize is where the text is cut, between events, into writes.
	writeSize = 64 << 10
)

type sink struct {
	Config
	out io.Writer
}

// New returns the sink.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	if c.MaxBytes < 0 {
		return nil, plugin.Invalid("maxBytesToLog", "cannot be negative")
	}
	return &sink{c, env.System().LogOutput}, nil
}

func (s *sink) Buffering() *plugin.Buffering { return &s.Buffer }

func (s *sink) Encode(w *plugin.Encoder, e *event.Event) error {
	start, body := len(w.Bytes), flume.Body(e)
	w.Bytes = flume.AppendHeaders(append(w.Bytes, "Event: { headers:"...), e)
	for i := start; i < len(w.Bytes); i++ { // a header must not forge a line of the log, or drive the terminal
		if c := w.Bytes[i]; c < ' ' || c == 0x7f {
			w.Bytes[i] = '.'
		}
	}
	w.Bytes = appendDump(append(w.Bytes, " body:"...), body[:min(len(body), s.MaxBytes)])
	w.Bytes = append(w.Bytes, " }\n"...)
	return nil
}

// appendDump appends rows of an offset, hexadecimal and text. The first has no offset.
func appendDump(dst, body []byte) []byte {
	offset := 0
	for row := range slices.Chunk(body, bytesPerRow) {
		if offset > 0 {
			dst = append(dst, '\n')
			for shift := 28; shift >= 0; shift -= 4 {
				dst = append(dst, hexDigits[offset>>shift&0xf])
			}
		}
		dst = append(dst, ' ')
		offset += bytesPerRow
		for _, c := range row {
			dst = append(dst, hexDigits[c>>4], hexDigits[c&0xf], ' ')
		}
		for range bytesPerRow - len(row) {
			dst = append(dst, "   "...)
		}
		for _, c := range row {
			if c < ' ' || c > '~' {
				c = '.'
			}
			dst = append(dst, c)
		}
	}
	return dst
}

// Write goes past the logger, which would hold back lines that come fast.
func (s *sink) Write(_ context.Context, c plugin.Chunk) error {
	prefix := time.Now().Format("2006-01-02 15:04:05 -0700 [info]: ")
	var text []byte
	for entry, err := range c.Entries() {
		if err == nil && len(text) >= writeSize {
			_, err = s.out.Write(text)
			text = text[:0]
		}
		if err != nil {
			return err
		}
		text = append(append(text, prefix...), entry.Bytes...)
	}
	_, err := s.out.Write(text)
	return err
}
