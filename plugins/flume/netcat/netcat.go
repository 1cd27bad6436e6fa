// Package netcat is Flume's netcat and netcatudp sources.
package netcat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/follow"
	"github.com/runnel-log/runnel/plugin/message"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("flume_netcat", "Flume's netcat source: takes lines from TCP connections, and answers OK once each is safe.", New)
	plugin.RegisterInput("flume_netcatudp", "Flume's netcatudp source: takes the first line of each UDP datagram.", NewUDP)
}

// Config holds the parameters of the netcat source.
type Config struct {
	flume.Source
	Bind     string          `param:"bind,required" doc:"The address to listen on."`
	Port     int             `param:"port,required" doc:"The port to listen on."`
	MaxLine  int             `param:"max-line-length" default:"512" doc:"The most characters in a line, with its line feed. A longer one is refused and ends its connection."`
	Ack      flume.Bool      `param:"ack-every-event" default:"true" doc:"Answer each line with OK."`
	Encoding charset.Charset `param:"encoding" doc:"The encoding of the connections; events are UTF-8, which is the default."`
}

// answerTimeout is how long a sender may leave its answers unread before it gets no more.
const answerTimeout = 10 * time.Second

var errTooLong = errors.New("a line is longer than max-line-length")

type source struct {
	*server.Server
	Config
	env      plugin.Env
	newline  follow.Newline
	ok       []byte
	maxBytes int // that a line within the limit can have
}

// New returns a netcat source.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	if c.MaxLine < 1 {
		return nil, plugin.Invalid("max-line-length", "must be at least 1")
	}
	s := &source{Config: c, env: env, maxBytes: utf8.UTFMax * min(c.MaxLine, message.DefaultLimit)}
	s.newline, s.ok = s.encode("\n"), s.encode("OK\n")
	address := server.Address{Bind: c.Bind, Port: c.Port}
	var err error
	s.Server, err = server.New(env, server.Options{Endpoint: address.TCP(), MaxPending: s.maxBytes + 1, Dialect: "netcat " + c.Encoding.Name})
	return s, errors.Join(err, address.Prepare(env))
}

func (s *source) encode(text string) []byte {
	return flume.Recode(new(event.Arena), []byte(text), flume.UTF8, s.Encoding)
}

func (s *source) Run(ctx context.Context, out plugin.Emitter) {
	s.Serve(ctx, func(conn *server.Conn) error {
		c := &connection{source: s, conn: conn, putter: flume.NewPutter(out), stream: out.Stream()}
		c.produceFunc = c.produce
		return c.serve()
	})
}

type connection struct {
	*source
	conn        *server.Conn
	putter      *flume.Putter
	stream      plugin.Stream   // for lines that get no answer
	produceFunc plugin.Producer // c.produce, kept so that a read allocates nothing

	lines   []byte // what produce has yet to take
	taken   int
	answers []byte
	deaf    bool // the sender does not read answers
}

func (c *connection) serve() error {
	for searched := 0; ; {
		data, err := c.conn.Fill(searched + 1)
		if err != nil {
			return c.finish(data, err)
		}
		searched -= searched % len(c.newline)
		whole := c.newline.LastEnd(data[searched:])
		if whole > 0 {
			whole += searched
			c.put(data[:whole])
		}
		rest := data[whole:]
		restIsTooLong := len(rest) >= c.maxBytes || c.Encoding.IsUTF8() && c.isTooLong(rest)
		if len(c.lines) > 0 || restIsTooLong {
			c.env.CountDropped(1)
			c.answer(c.encode(fmt.Sprintf("FAILED: Event exceeds the maximum length (%d chars, including newline)\n", c.MaxLine)))
			return errTooLong
		}
		searched = len(rest)
		c.conn.Discard(whole)
	}
}

func (c *connection) isTooLong(line []byte) bool {
	return len(line) >= c.MaxLine && utf8.RuneCount(line) >= c.MaxLine
}

// put emits lines and answers them. It leaves in c.lines those from the first that is too long.
func (c *connection) put(lines []byte) {
	c.lines, c.taken = lines, 0
	if !c.Ack {
		c.stream.Emit(plugin.Ack{Source: plugin.Unrepeatable}, c.produceFunc)
		return
	}
	answer := c.ok
	if err := c.putter.Put(c.produceFunc); err != nil {
		c.env.Log().Error("cannot store lines", "peer", c.conn.RemoteAddr(), "error", err)
		answer = c.encode("FAILED: the event could not be stored\n")
	}
	c.answers = c.answers[:0]
	for range c.taken {
		c.answers = append(c.answers, answer...)
	}
	c.answer(c.answers)
}

func (c *connection) produce(b *event.Batch, pass func()) {
	b.Tag = c.Tag
	for len(c.lines) > 0 {
		end := c.newline.End(c.lines)
		body := flume.Recode(b.Arena, c.lines[:end-len(c.newline)], c.Encoding, flume.UTF8)
		if c.isTooLong(body) {
			return
		}
		flume.Add(b, body, nil)
		c.taken++
		c.lines = c.lines[end:]
		if len(b.Events) >= plugin.EventsPerPass {
			pass()
		}
	}
}

// answer outlasts a failure: a sender that does not listen may still have sent more lines.
func (c *connection) answer(text []byte) {
	if !c.deaf && len(text) > 0 {
		err := c.conn.SetWriteDeadline(time.Now().Add(answerTimeout))
		if err == nil {
			_, err = c.conn.Write(text)
		}
		c.deaf = err != nil
	}
}

// finish keeps a last line without a line feed as a dead letter.
func (c *connection) finish(rest []byte, reason error) error {
	if len(bytes.TrimSpace(rest)) > 0 && !errors.Is(reason, plugin.ErrReload) {
		c.stream.Emit(plugin.Ack{Source: plugin.Unrepeatable}, func(b *event.Batch, _ func()) {
			b.Tag = c.Tag
			b.AddUnparsed(rest, errors.New("the connection ended before the line did"))
		})
	}
	return reason
}
