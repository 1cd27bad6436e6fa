package server

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

func TestBadConnectionClosesAloneWithOneWarning(t *testing.T) {
	for line, warning := range map[string]string{"garbage": "that was garbage", "panic": "crashed"} {
		overBothTransports(t, func(t *testing.T, transport Transport) {
			s := open(t, Options{Transport: transport}).start(t, echoLines)
			good, bad := s.dial(t), s.dial(t)
			wantEcho(t, good, "before\n")
			send(t, bad, line+"\n")
			wantOrderlyEnd(t, bad)
			wantEcho(t, good, "after\n")
			s.wantWarnings(t, warning)
		})
	}
}

func TestFailedHandshakeWarnsButHealthCheckDoesNot(t *testing.T) {
	s := open(t, Options{Transport: selfSigned}).start(t, echoLines)
	s.dialPlain(t).Close()
	plain := s.dialPlain(t)
	send(t, plain, "no handshake at all\n")
	_, _ = io.ReadAll(plain)
	wantEcho(t, s.dial(t), "secure\n")
	s.stop(nil)
	s.wantWarnings(t, "TLS handshake")
}

func TestCloseWithUnreadInputIsOrderly(t *testing.T) {
	s := open(t, Options{}).start(t, func(c *Conn) error {
		_, err := io.WriteString(c, "no, thanks")
		return err
	})
	conn := s.dial(t)
	send(t, conn, strings.Repeat("x", 32<<10))
	expect(t, conn, "no, thanks")
	wantOrderlyEnd(t, conn)
}

func TestStatedLingerOfZeroResets(t *testing.T) {
	conn := open(t, Options{Transport: Transport{LingerTimeout: new(0)}}).start(t, echoLines).dial(t)
	send(t, conn, "garbage\n")
	if _, err := io.ReadAll(conn); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v, want a reset", err)
	}
}

func TestConnectionsBeyondTheLimitWait(t *testing.T) {
	s := open(t, Options{MaxConnections: 1}).start(t, echoLines)
	first := s.dial(t)
	wantEcho(t, first, "first\n")
	second := s.dial(t)
	send(t, second, "second\n")
	eventually(t, "the limit is reported", func() bool { return len(s.warnings()) > 0 })
	first.Close()
	expect(t, second, "second\n")
	s.wantWarnings(t, "connection limit")
}

func TestPeerThatIsNotAdmittedNeverReachesTheHandler(t *testing.T) {
	s := open(t, Options{Admit: func(p Peer) bool { return !p.Addr().IsLoopback() }}).start(t, echoLines)
	conn := s.dial(t)
	send(t, conn, "let me in\n")
	wantOrderlyEnd(t, conn)
	s.wantWarnings(t, "<security>")
}

func TestIdleConnectionEndsQuietly(t *testing.T) {
	s := open(t, Options{IdleTimeout: 20 * time.Millisecond}).start(t, echoLines)
	wantOrderlyEnd(t, s.dial(t))
	s.wantWarnings(t)
}

func TestReadingGoesOnAfterADeadline(t *testing.T) {
	overBothTransports(t, func(t *testing.T, transport Transport) {
		conn := open(t, Options{Transport: transport}).start(t, func(c *Conn) error {
			_ = c.SetReadDeadline(time.Now().Add(time.Millisecond))
			if _, err := c.Fill(1); errors.Is(err, os.ErrDeadlineExceeded) {
				_, _ = io.WriteString(c, "too late")
			}
			_ = c.SetReadDeadline(time.Time{})
			return echoLines(c)
		}).dial(t)
		expect(t, conn, "too late")
		wantEcho(t, conn, "still here\n")
	})
}

func TestStopReadsWhatWasAlreadySent(t *testing.T) {
	overBothTransports(t, func(t *testing.T, transport Transport) {
		var received atomic.Int64
		stopping := make(chan struct{})
		s := open(t, Options{Transport: transport}).start(t, func(c *Conn) error {
			_, _ = io.WriteString(c, "ready")
			<-stopping
			n, err := io.Copy(io.Discard, c)
			received.Add(n)
			return err
		})
		conn := s.dial(t)
		expect(t, conn, "ready")
		send(t, conn, strings.Repeat("x", 20_000))
		s.cancel(nil)
		close(stopping)
		wantOrderlyEnd(t, conn)
		if received.Load() != 20_000 {
			t.Errorf("read %d bytes of 20000", received.Load())
		}
		s.wantWarnings(t)
	})
}

func TestStopServesConnectionsThatWereStillQueued(t *testing.T) {
	s := open(t, Options{})
	conn := s.dial(t)
	send(t, conn, "queued\n")
	s.start(t, echoLines).stop(nil)
	expect(t, conn, "queued\n")
}

func TestStopEndsAPeerThatNeverPauses(t *testing.T) {
	t.Parallel()
	s := open(t, Options{}).start(t, echoLines)
	conn := s.dial(t)
	wantEcho(t, conn, "hello\n")
	go func() {
		for err := error(nil); err == nil; time.Sleep(time.Millisecond) {
			_, err = io.WriteString(conn, "x")
		}
	}()
	s.stop(nil)
	s.wantWarnings(t)
}

// successor returns a server on the same socket, as after a reload.
func (s *testServer) successor(t *testing.T) *testServer {
	must(t, s.listener.(*net.TCPListener).SetDeadline(time.Time{}))
	next := *s.Server
	return &testServer{Server: &next, testEnv: s.testEnv}
}

func TestConnectionOutlastsAReloadInMidMessage(t *testing.T) {
	overBothTransports(t, func(t *testing.T, transport Transport) {
		s := open(t, Options{Transport: transport, Dialect: "lines"}).start(t, echoLines)
		conn := s.dial(t)
		for range 3 {
			send(t, conn, "whole\nhal")
			expect(t, conn, "whole\n")
			s.stop(plugin.ErrReload)
			s = s.successor(t).start(t, echoLines)
			send(t, conn, "ves\n")
			expect(t, conn, "halves\n")
		}
		s.wantWarnings(t)
	})
}

func TestAdoptedConnectionMustBeAdmittedAgain(t *testing.T) {
	s := open(t, Options{Dialect: "lines"}).start(t, echoLines)
	conn := s.dial(t)
	wantEcho(t, conn, "hello\n")
	s.stop(plugin.ErrReload)
	s = s.successor(t)
	s.options.Admit = func(Peer) bool { return false }
	s.start(t, echoLines)
	wantOrderlyEnd(t, conn)
}

func TestReloadClosesConnectionsWithoutADialect(t *testing.T) {
	s := open(t, Options{}).start(t, echoLines)
	conn := s.dial(t)
	wantEcho(t, conn, "hello\n")
	s.stop(plugin.ErrReload)
	wantOrderlyEnd(t, conn)
}

func TestLiteralAddressesKeepToTheirFamily(t *testing.T) {
	for bind, want := range map[string]Endpoint{
		"0.0.0.0":   {"tcp4", "0.0.0.0:80"},
		"::":        {"tcp6", "[::]:80"},
		"[::1]":     {"tcp6", "[::1]:80"},
		"localhost": {"tcp", "localhost:80"},
	} {
		if got := (Address{Bind: bind, Port: 80}).TCP(); got != want {
			t.Errorf("bind %s gives %v, want %v", bind, got, want)
		}
	}
}
