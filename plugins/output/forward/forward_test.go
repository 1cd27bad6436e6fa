package forward

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func TestEventsKeepTheirTagsWhateverTheChunkKeys(t *testing.T) {
	for params, want := range map[string]string{
		"":                                     "[a 5.7 {\"n\":1} a 5.7 {\"n\":3} b 5.7 {\"n\":2}]",
		"time_as_integer true":                 "[a 5.0 {\"n\":1} a 5.0 {\"n\":3} b 5.0 {\"n\":2}]",
		"compress gzip":                        "[a 5.7 {\"n\":1} gzip a 5.7 {\"n\":3} gzip b 5.7 {\"n\":2} gzip]",
		"<buffer []>\n</buffer>":               "[a 5.7 {\"n\":1} a 5.7 {\"n\":3} b 5.7 {\"n\":2}]",
		"compress zstd\n<buffer x>\n</buffer>": "[a 5.7 {\"n\":1} zstd a 5.7 {\"n\":3} zstd b 5.7 {\"n\":2} zstd]",
	} {
		server := newMock(t)
		c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<match a b>\n@type forward\n"+server.section()+params+"\n</match>")
		for i, tag := range []string{"a", "b", "a"} {
			must(t, c.Send(tag, event.Time{Sec: 5, Nsec: 7}, fmt.Sprintf(`{"n":%d}`, i+1)))
		}
		c.Stop()
		events, ids := server.seen()
		slices.Sort(events)
		if fmt.Sprint(events) != want || len(ids) != 2 || ids[0] == ids[1] {
			t.Errorf("with %q: got %s in messages %q", params, events, ids)
		}
	}
}

func TestOnlyTheRightAcknowledgementCounts(t *testing.T) {
	wrongID := func(conn net.Conn, _ *forward.Message) bool {
		return acknowledge(conn, &forward.Message{Chunk: []byte("\xa5other")})
	}
	for _, stated := range []string{"", "require_ack_response true"} {
		server := newMock(t, hangUp, hangUp, wrongID)
		o, c := build(t, server.section(), "keepalive true", stated), newChunk()
		for _, want := range []string{"without an acknowledgement", "without an acknowledgement", "does not acknowledge"} {
			expectError(t, o.Write(t.Context(), c), want)
		}
		must(t, o.Write(t.Context(), c))
		if _, ids := server.seen(); len(slices.Compact(ids)) != 1 || ids[0] == "" {
			t.Errorf("the attempts had the ids %q", ids)
		}
		if ever, _ := server.sockets(); ever != 4 {
			t.Errorf("a doubtful connection was used again: there were %d", ever)
		}
	}
}

func TestServerThatNeverAcknowledgesGetsEachChunkOnce(t *testing.T) {
	server := newMock(t, staySilent, staySilent, staySilent)
	c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<match app>\n@type forward\nack_response_timeout 0.5\n"+
		server.section()+"<buffer>\nflush_mode immediate\n</buffer>\n</match>")
	for n := range int64(3) {
		must(t, c.Send("app", event.Time{Sec: 1}, `{}`))
		c.Until("the chunk is delivered", func() bool { return c.Status("forward").Delivered > n })
	}
	if server.messages() != 3 || strings.Count(c.Log(), "sends no acknowledgements") != 1 {
		t.Errorf("the server got %d messages", server.messages())
	}
}

func TestSilenceIsAFailure(t *testing.T) {
	heldBack := func(net.Conn, *forward.Message) bool {
		<-t.Context().Done()
		return false
	}
	t.Run("if acknowledgements are demanded", func(t *testing.T) {
		o := build(t, newMock(t, staySilent).section(), "require_ack_response true", "ack_response_timeout 0.05")
		expectError(t, write(o), "no acknowledgement within")
	})
	t.Run("of a server that has acknowledged before", func(t *testing.T) {
		o := build(t, newMock(t, acknowledge, staySilent).section())
		must(t, write(o))
		o.config.AckTimeout = 50 * time.Millisecond
		expectError(t, write(o), "no acknowledgement within")
	})
	t.Run("of a server whose buffer is full", func(t *testing.T) {
		expectError(t, write(build(t, newMock(t, heldBack).section(), "ack_response_timeout 0.05")), "no acknowledgement within")
	})
}

func TestStatedFalseAsksForNoAcknowledgement(t *testing.T) {
	server := newMock(t)
	must(t, write(build(t, server.section(), "require_ack_response false")))
	until(t, "it arrives", func() bool { return server.messages() == 1 })
	if _, ids := server.seen(); ids[0] != "" {
		t.Errorf("the message has the id %q", ids[0])
	}
}

func TestKeptConnectionIsReusedUntilTheServerClosesIt(t *testing.T) {
	thenClose := func(conn net.Conn, m *forward.Message) bool { return !acknowledge(conn, m) }
	server := newMock(t, acknowledge, acknowledge, thenClose)
	o := build(t, server.section(), "keepalive true")
	writeTimes(t, o, 5)
	if ever, _ := server.sockets(); ever != 2 || server.messages() != 5 {
		t.Errorf("%d messages took %d connections", server.messages(), ever)
	}
}

func TestABurstSharesAConnectionUnlessThatIsRuledOut(t *testing.T) {
	for params, shares := range map[string]bool{"": true, "keepalive false": false, "expire_dns_cache 0": false} {
		server := newMock(t)
		writeTimes(t, build(t, server.section(), params), 20)
		if ever, _ := server.sockets(); ever < 20 != shares {
			t.Errorf("%q: 20 messages took %d connections", params, ever)
		}
	}
}

func TestConnectionsAreNotLeftOpen(t *testing.T) {
	for _, params := range []string{"", "keepalive true\nkeepalive_timeout 0.01"} {
		server := newMock(t)
		writeTimes(t, build(t, server.section(), params), 2)
		until(t, "all are closed", func() bool { _, open := server.sockets(); return open == 0 })
	}
}

// deaf returns a server whose connections are established, but never served.
func deaf(t *testing.T) *mock {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return &mock{Listener: l}
}

func TestEveryStepHasADeadline(t *testing.T) {
	expectError(t, write(build(t, deaf(t).section(), "connect_timeout 0.3", "transport tls")), "timeout")
	expectError(t, write(build(t, deaf(t).section(), "connect_timeout 0.3", securitySection)), "timeout")

	large := newChunk()
	large.entries = make([]byte, 64<<20)
	expectError(t, build(t, deaf(t).section(), "send_timeout 0.05").Write(t.Context(), large), "timeout")
}

func TestCancellingEndsAWrite(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := newMock(t, func(net.Conn, *forward.Message) bool { cancel(); return true })
	if err := build(t, server.section()).Write(ctx, newChunk()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestStartNeedsAServerOnlyIfThatIsStated(t *testing.T) {
	server := newMock(t)
	must(t, build(t, server.section(), "verify_connection_at_startup true").Open())
	server.Close()
	must(t, build(t, server.section()).Open())
	expectError(t, build(t, server.section(), "verify_connection_at_startup true").Open(), "refused")
}

func TestRefusedConfigurations(t *testing.T) {
	const server = "<server>\nhost 127.0.0.1\n</server>\n"
	for params, want := range map[string]string{
		"":                              "add a <server>",
		server + "host 127.0.0.1":       "in a <server> section",
		server + "heartbeat_interval 0": "more than 0",
		server + "transport tls\ntls_cert_path /missing.pem":   "missing.pem",
		"<service_discovery>\n@type srv\n</service_discovery>": "needs service and hostname",
	} {
		_, err := plugintest.Build[*output](plugin.KindOutput, "@type forward\n"+params)
		expectError(t, err, want)
	}
}

func TestEncodingAllocatesNothing(t *testing.T) {
	o, b, w := build(t, deaf(t).section()), event.NewBatch(), new(plugin.Encoder)
	plugintest.Add(t, b, event.Time{Sec: 1}, `{"message":"text","list":[1]}`)
	b.AddPacked(event.Time{Sec: 1}, []byte("\x81\xa1k\x01"))
	allocations := testing.AllocsPerRun(1000, func() {
		w.Bytes = w.Bytes[:0]
		for i := range b.Events {
			w.Begin(&b.Events[i])
			must(t, o.Encode(w, &b.Events[i]))
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
