package server

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func openPackets(t *testing.T, bind string) (*PacketServer, *testEnv, net.Conn) {
	env := new(testEnv)
	s := NewPacketServer(env, Address{Bind: bind}.UDP(), Transport{})
	if err := s.Open(); err != nil && bind == "::1" {
		t.Skip("no IPv6: ", err)
	} else {
		must(t, err)
	}
	conn, err := net.Dial("udp", s.Addr().String())
	must(t, err)
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() {
		conn.Close()
		must(t, s.Close())
	})
	return s, env, conn
}

func TestStopHandsOverWaitingDatagramsWhole(t *testing.T) {
	for _, bind := range []string{"127.0.0.1", "::1"} {
		t.Run(bind, func(t *testing.T) {
			s, _, conn := openPackets(t, bind)
			want := []string{"", strings.Repeat("x", 9000)}
			for i := range 100 {
				want = append(want, strconv.Itoa(i))
			}
			for _, text := range want {
				send(t, conn, text)
			}
			stopped, stop := context.WithCancel(context.Background())
			stop()
			var got []string
			s.Serve(stopped, func(datagrams []Datagram) {
				for _, d := range datagrams {
					got = append(got, string(d.Bytes))
					if d.From.String() != conn.LocalAddr().String() {
						t.Errorf("the sender is %v, want %v", d.From, conn.LocalAddr())
					}
				}
			})
			if !slices.Equal(got, want) {
				t.Errorf("got %.20q", got)
			}
		})
	}
}

func TestDatagramsFlowOnAfterAPanic(t *testing.T) {
	s, env, conn := openPackets(t, "127.0.0.1")
	go s.Serve(t.Context(), func(datagrams []Datagram) {
		if string(datagrams[0].Bytes) == "panic" {
			panic("as asked")
		}
		_ = s.Reply(datagrams[0].From, datagrams[0].Bytes)
	})
	send(t, conn, "panic")
	eventually(t, "the panic is logged", func() bool { return len(env.warnings()) > 0 })
	wantEcho(t, conn, "ping")
	env.wantWarnings(t, "crashed")
}

// The engine closes an input that has not stopped in time, as when its output is a pipe that nobody reads.
func TestCloseDoesNotWaitForAStuckHandler(t *testing.T) {
	s, _, conn := openPackets(t, "127.0.0.1")
	stuck := make(chan struct{})
	go s.Serve(t.Context(), func([]Datagram) {
		close(stuck)
		<-t.Context().Done()
	})
	send(t, conn, "one")
	<-stuck
	var closed atomic.Bool
	go func() { closed.Store(s.Close() == nil) }()
	eventually(t, "Close returns", closed.Load)
}
