package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

const patience = 30 * time.Second

var (
	loopback   = Address{Bind: "127.0.0.1"}
	selfSigned = Transport{Protocol: "tls", Server: tlsconf.Server{Insecure: true, Generation: tlsconf.Generation{KeyBits: 1024, Lifetime: time.Hour}}}
)

// testEnv listens for real, and keeps the log.
type testEnv struct {
	plugin.Env
	mu    sync.Mutex
	lines []string
}

func (*testEnv) System() plugin.System { return plugin.System{} }
func (*testEnv) CountDropped(int)      {}

func (*testEnv) Listen(network, address string) (net.Listener, error) {
	return net.Listen(network, address)
}

func (*testEnv) ListenPacket(network, address string) (net.PacketConn, error) {
	return net.ListenPacket(network, address)
}

func (e *testEnv) Log() *slog.Logger {
	return slog.New(slog.NewTextHandler(e, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (e *testEnv) Write(line []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lines = append(e.lines, string(line))
	return len(line), nil
}

func (e *testEnv) warnings() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.lines)
}

// wantWarnings checks the whole log: one line for each of the texts.
func (e *testEnv) wantWarnings(t *testing.T, texts ...string) {
	t.Helper()
	if got := e.warnings(); !slices.EqualFunc(got, texts, strings.Contains) {
		t.Errorf("the log is %q, want lines with %q", got, texts)
	}
}

type testServer struct {
	*Server
	*testEnv
	cancel context.CancelCauseFunc
	done   chan struct{}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, o Options) *testServer {
	t.Helper()
	if o.Endpoint == (Endpoint{}) {
		o.Endpoint = loopback.TCP()
	}
	env := new(testEnv)
	s, err := New(env, o)
	must(t, err)
	must(t, s.Open())
	t.Cleanup(func() { must(t, s.Close()) })
	return &testServer{Server: s, testEnv: env}
}

func (s *testServer) start(t testing.TB, handle Handler) *testServer {
	ctx, cancel := context.WithCancelCause(context.Background())
	s.cancel, s.done = cancel, make(chan struct{})
	go func() {
		defer close(s.done)
		s.Serve(ctx, handle)
	}()
	t.Cleanup(func() { s.stop(nil) })
	return s
}

func (s *testServer) stop(cause error) {
	s.cancel(cause)
	<-s.done
}

func (s *testServer) dial(t testing.TB) net.Conn {
	t.Helper()
	conn := s.dialPlain(t)
	if s.tls != nil {
		return tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
	}
	return conn
}

func (s *testServer) dialPlain(t testing.TB) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", s.Addr().String())
	must(t, err)
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func overBothTransports(t *testing.T, test func(*testing.T, Transport)) {
	t.Run("tcp", func(t *testing.T) { test(t, Transport{}) })
	t.Run("tls", func(t *testing.T) { test(t, selfSigned) })
}

// echoLines answers each line with itself.
func echoLines(c *Conn) error {
	for searched := 0; ; {
		data, err := c.Fill(searched + 1)
		if err != nil {
			return err
		}
		switch line, _, whole := strings.Cut(string(data), "\n"); {
		case !whole:
			searched = len(data)
		case line == "panic":
			panic("as asked")
		case line == "garbage":
			return errors.New("that was garbage")
		default:
			c.Discard(len(line) + 1)
			searched = 0
			_, _ = fmt.Fprintln(c, line)
		}
	}
}

func send(t testing.TB, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
}

func expect(t testing.TB, conn net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %.80q, %v; want %.80q", got, err, want)
	}
}

func wantEcho(t testing.TB, conn net.Conn, line string) {
	t.Helper()
	send(t, conn, line)
	expect(t, conn, line)
}

func wantOrderlyEnd(t testing.TB, conn net.Conn) {
	t.Helper()
	if rest, err := io.ReadAll(conn); err != nil || len(rest) > 0 {
		t.Fatalf("read %q, %v; want an orderly end", rest, err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("waited in vain until " + what)
		}
	}
}
