package forward

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/decompress"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	plugintest.New(t).Until(what, done)
}

// A behaviour is what a mock does after reading a message. It returns whether to read on.
type behaviour func(conn net.Conn, m *forward.Message) bool

func acknowledge(conn net.Conn, m *forward.Message) bool {
	if m.Chunk != nil {
		_, _ = conn.Write(m.AppendAck(nil)) // the sender notices a failure
	}
	return true
}

func staySilent(net.Conn, *forward.Message) bool { return true }
func hangUp(net.Conn, *forward.Message) bool     { return false }

// A mock is a Forward server on loopback.
type mock struct {
	net.Listener
	tls  *tls.Config
	gate *forward.Gate

	mu          sync.Mutex
	script      []behaviour // for the next messages; after them it acknowledges
	events      []string
	ids         []string
	connections int
	open        int
}

func newMock(t *testing.T, script ...behaviour) *mock {
	return (&mock{script: script}).listen(t, "127.0.0.1:0")
}

func (s *mock) listen(t *testing.T, address string) *mock {
	t.Helper()
	var err error
	s.Listener, err = net.Listen("tcp", address)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	go func() {
		for {
			conn, err := s.Accept()
			if err != nil {
				return
			}
			s.locked(func() {
				s.connections++
				s.open++
			})
			go s.serve(conn)
		}
	}()
	return s
}

func (s *mock) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *mock) serve(conn net.Conn) {
	defer s.locked(func() { s.open-- })
	if s.tls != nil {
		conn = tls.Server(conn, s.tls)
	}
	defer conn.Close()
	if s.gate != nil && s.gate.Admit(conn) != nil {
		return
	}
	var d forward.Decoder
	var m forward.Message
	var data []byte
	for {
		size, err := d.Next(data, &m)
		if errors.Is(err, event.ErrTruncated) {
			more := make([]byte, size-len(data))
			if _, err := io.ReadFull(conn, more); err != nil {
				return
			}
			data = append(data, more...)
			continue
		}
		if err != nil || !s.record(m)(conn, &m) {
			return
		}
		data = nil
	}
}

func (s *mock) record(m forward.Message) (next behaviour) {
	if format, ok := decompress.Lookup(string(m.Compression)); ok {
		m.Entries, _ = decompress.Append(nil, format, m.Entries, 1<<30) // damage shows as missing events
	}
	b := event.NewBatch()
	new(forward.Rules).Unpack(b, &m, 1<<30, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range b.Events {
		e := plugintest.Copy(&b.Events[i])
		s.events = append(s.events, strings.TrimSpace(fmt.Sprintf("%s %d.%d %s %s", e.Tag, e.Time.Sec, e.Time.Nsec, e.Record, m.Compression)))
	}
	s.ids = append(s.ids, string(m.Chunk))
	if len(s.script) == 0 {
		return acknowledge
	}
	next, s.script = s.script[0], s.script[1:]
	return next
}

// seen returns what has arrived so far.
func (s *mock) seen() (events, ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events), slices.Clone(s.ids)
}

func (s *mock) messages() int {
	_, ids := s.seen()
	return len(ids)
}

func (s *mock) sockets() (ever, open int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connections, s.open
}

func (s *mock) port() int { return s.Addr().(*net.TCPAddr).Port }

func (s *mock) section(params ...string) string {
	return fmt.Sprintf("<server>\nhost 127.0.0.1\nport %d\n%s\n</server>\n", s.port(), strings.Join(params, "\n"))
}

func build(t *testing.T, params ...string) *output {
	t.Helper()
	o := plugintest.MustBuild[*output](t, plugin.KindOutput, "@type forward\n"+strings.Join(params, "\n"))
	t.Cleanup(func() { o.Close() })
	return o
}

// run starts the heartbeats and the discoveries.
func run(t *testing.T, o *output) *output {
	var running sync.WaitGroup
	running.Go(func() { o.Run(t.Context(), nil) })
	t.Cleanup(running.Wait)
	return o
}

// chunk is a chunk with the tag "app".
type chunk struct {
	id      string
	entries []byte
}

func newChunk() *chunk {
	return &chunk{id: fmt.Sprintf("%.16x", rand.Text()), entries: []byte("\x92\x01\x80")}
}

func (c *chunk) ID() string                            { return c.id }
func (*chunk) Key() *plugin.ChunkKey                   { return &plugin.ChunkKey{HasTag: true, Tag: "app"} }
func (*chunk) Len() int                                { return 1 }
func (c *chunk) Size() int64                           { return int64(len(c.entries)) }
func (c *chunk) Reader() io.Reader                     { return bytes.NewReader(c.entries) }
func (*chunk) Entries() iter.Seq2[plugin.Entry, error] { return nil }

func write(o *output) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return o.Write(ctx, newChunk())
}

func writeTimes(t *testing.T, o *output, times int) {
	t.Helper()
	for range times {
		must(t, write(o))
	}
}
