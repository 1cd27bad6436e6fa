package forward_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/input/forward"
)

const patience = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A receiver is a collector with a forward input.
type receiver struct {
	*plugintest.Collector
	t    *testing.T
	port int
}

func (r *receiver) config(params, output string) string {
	return fmt.Sprintf("<source>\n@type forward\nbind 127.0.0.1\nport %d\n%s\n</source>\n<match app.**>\n@type %s\n</match>", r.port, params, output)
}

func start(t *testing.T, params, output string) *receiver {
	t.Helper()
	r := &receiver{plugintest.New(t), t, plugintest.FreePort(t)}
	r.Start(r.config(params, output))
	return r
}

func (r *receiver) dial(network string) net.Conn {
	r.t.Helper()
	conn, err := net.Dial(network, fmt.Sprint("127.0.0.1:", r.port))
	must(r.t, err)
	must(r.t, conn.SetDeadline(time.Now().Add(patience)))
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

func (r *receiver) send(conn net.Conn, data string) net.Conn {
	r.t.Helper()
	_, err := io.WriteString(conn, data)
	must(r.t, err)
	return conn
}

func (r *receiver) expectRecords(want ...string) {
	r.t.Helper()
	if got := plugintest.Records(r.Await(len(want))); !slices.Equal(got, want) {
		r.t.Errorf("got %d records, %.20q; want %d", len(got), got[:min(len(got), 5)], len(want))
	}
}

func (r *receiver) expectAck(conn net.Conn, id string) {
	r.t.Helper()
	must(r.t, (&forward.Envelope{Chunk: id}).ReadAck(conn))
}

func (r *receiver) expectClosed(conn net.Conn) {
	r.t.Helper()
	if rest, err := io.ReadAll(conn); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Fatalf("got %q, %v; want the connection closed", rest, err)
	}
}

// numbered returns entries, and their records as JSON.
func numbered(from, to int) (entries []byte, records []string) {
	var a event.Arena
	for n := from; n < to; n++ {
		record := append(a.Record(1), event.Field{Key: event.NewKey("n"), Value: event.Int(int64(n))})
		entries = record.AppendMessagePack(event.Time{Sec: 1700000000}.AppendMessagePack(append(entries, 0x92)), &a)
		records = append(records, fmt.Sprintf(`{"n":%d}`, n))
	}
	return entries, records
}

func packed(entries []byte, compression, id string) string {
	e := forward.Envelope{Tag: "app", Compression: compression, Chunk: id}
	return string(e.AppendTail(append(e.AppendHead(nil, uint32(len(entries))), entries...)))
}

func one(n int, id string) string {
	entries, _ := numbered(n, n+1)
	return packed(entries, "", id)
}

func TestLargeAndCompressedMessagesKeepTheirOrder(t *testing.T) {
	r := start(t, "", "capture")
	const each = 40_000 // enough to be spread over the cores
	first, _ := numbered(1, each)
	second, _ := numbered(each, 2*each)
	third, _ := numbered(2*each, 2*each+10)
	_, want := numbered(0, 2*each+11)
	conn := r.send(r.dial("tcp"), one(0, "a")+packed(first, "", "b")+
		packed(compress.Append(nil, compress.Zstd, second), "zstd", "c")+
		packed(compress.Append(nil, compress.Gzip, third), "gzip", "d")+packed(nil, "gzip", "e")+one(2*each+10, "f"))
	for _, id := range []string{"a", "b", "c", "d", "e", "f"} {
		r.expectAck(conn, id)
	}
	r.expectRecords(want...)
}

func TestManySmallMessagesAreAllAcknowledgedAfterAHalfClose(t *testing.T) {
	r := start(t, "", "capture")
	const count = 10_000
	var stream, acks strings.Builder
	for n := range count {
		fmt.Fprintf(&stream, `["app",1,{"n":%d},{"chunk":%d}]`, n, n)
		fmt.Fprintf(&acks, `{"ack":%d}`, n)
	}
	conn := r.dial("tcp")
	go func() {
		_, _ = io.WriteString(conn, stream.String()) // a failure shows in the answers
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	if got, err := io.ReadAll(conn); string(got) != acks.String() {
		t.Errorf("got %d bytes of answers, want %d: %v", len(got), acks.Len(), err)
	}
	_, want := numbered(0, count)
	r.expectRecords(want...)
}

// held hands the tests the means to settle each batch that reaches the output "hold".
var held = make(chan func(error), 16)

type hold struct{}

func (hold) Output(f plugin.Flow, _ *event.Batch) { held <- f.Hold() }

func init() {
	plugin.RegisterOutput("hold", "", func(plugin.Env, struct{}) (plugin.Output, error) { return hold{}, nil })
}

func TestAcknowledgementWaitsUntilTheEventsAreSafe(t *testing.T) {
	r := start(t, "", "hold")
	conn := r.send(r.dial("tcp"), one(1, "first"))
	first := <-held
	r.send(conn, one(2, "second"))
	(<-held)(nil)

	must(t, conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if n, _ := conn.Read(make([]byte, 1)); n > 0 {
		t.Error("an answer came too early")
	}
	must(t, conn.SetReadDeadline(time.Now().Add(patience)))
	first(nil)
	r.expectAck(conn, "first")
	r.expectAck(conn, "second")

	r.send(conn, one(3, "third"))
	(<-held)(errors.New("the disk is gone"))
	r.expectClosed(conn)
}

func TestGarbageClosesOnlyItsOwnConnectionWithOneWarning(t *testing.T) {
	r := start(t, "", "capture")
	good := r.send(r.dial("tcp"), one(1, "a")[:9])
	for _, garbage := range []string{"\xc1", "GET / HTTP/1.1\r\nHost: example\r\n\r\n", "\x92\xa3app\xdb\xff\xff\xff\xff", `{"a":1} x`} {
		r.expectClosed(r.send(r.dial("tcp"), garbage))
	}
	r.send(r.dial("tcp"), one(9, "")[:12]).Close()
	r.expectAck(r.send(good, one(1, "a")[9:]), "a")
	r.expectRecords(`{"n":1}`)
	r.Until("each is reported once", func() bool { return strings.Count(r.Log(), "closing a connection") == 5 })
}

func TestInvalidEventsBecomeDeadLettersAndAreAcknowledged(t *testing.T) {
	r := start(t, "", "capture")
	conn := r.send(r.dial("tcp"), packed([]byte("\x92\x01\xa4text"), "", "a")+packed([]byte("not gzip data"), "gzip", "b")+one(1, "c"))
	for _, id := range []string{"a", "b", "c"} {
		r.expectAck(conn, id)
	}
	r.expectRecords(`{"n":1}`)
	if got := fmt.Sprint(r.DeadLetters(2)); !strings.Contains(got, "not an object") || !strings.Contains(got, "invalid gzip data") {
		t.Errorf("got %s", got)
	}
}

func TestBombIsRefusedWhole(t *testing.T) {
	r := start(t, "decompression_size_limit 1m", "capture")
	entry, _ := numbered(0, 1)
	for name, method := range map[string]compress.Method{"gzip": compress.GzipFastest, "zstd": compress.Zstd, "lz4": compress.Zstd} {
		r.expectClosed(r.send(r.dial("tcp"), packed(compress.Append(nil, method, bytes.Repeat(entry, 100_000)), name, "bomb")))
	}
	r.send(r.dial("tcp"), one(1, ""))
	r.expectRecords(`{"n":1}`)
	if dropped := r.Status("forward").Dropped; dropped != 3 {
		t.Errorf("%d drops were counted", dropped)
	}
}

func TestMessageOverChunkSizeLimitIsSkipped(t *testing.T) {
	r := start(t, "chunk_size_limit 200\nchunk_size_warn_limit 100", "capture")
	huge, _ := numbered(100, 50_000)
	large, _ := numbered(100, 130)
	middling, want := numbered(0, 8)
	conn := r.send(r.dial("tcp"), packed(huge, "", "a")+packed(large, "", "b")+packed(middling, "", "c"))
	r.expectAck(conn, "c")
	r.expectRecords(want...)
	if dropped := r.Status("forward").Dropped; dropped != 2 || !strings.Contains(r.Log(), "chunk_size_warn_limit") {
		t.Errorf("%d drops were counted", dropped)
	}
}

func TestDenyKeepaliveClosesAfterTheAcknowledgement(t *testing.T) {
	r := start(t, "deny_keepalive true", "capture")
	conn := r.send(r.dial("tcp"), one(1, "a"))
	r.expectAck(conn, "a")
	r.expectClosed(conn)
}

func TestTagAndSenderOptions(t *testing.T) {
	r := start(t, "tag fixed\nadd_tag_prefix app\nsource_address_key from", "capture")
	r.send(r.dial("tcp"), one(1, ""))
	if got := r.Await(1)[0]; got.Tag != "app.fixed" || got.Record != `{"n":1,"from":"127.0.0.1"}` {
		t.Errorf("got %+v", got)
	}
}

func TestHeartbeatIsAnswered(t *testing.T) {
	r := start(t, "", "capture")
	answer := make([]byte, 8)
	if n, err := r.send(r.dial("udp"), "\x00").Read(answer); string(answer[:n]) != "\x00" {
		t.Errorf("got %q, %v", answer[:n], err)
	}
}

func TestReloadUnderLoadLosesAndDoublesNothing(t *testing.T) {
	r := start(t, "", "capture")
	conn := r.dial("tcp")
	var sender sync.WaitGroup
	stop, sent := make(chan struct{}), 0
	sender.Go(func() {
		for ; ; sent++ {
			select {
			case <-stop:
				return
			case <-time.After(100 * time.Microsecond):
			}
			for piece := range slices.Chunk([]byte(one(sent, "")), 20) {
				_, _ = conn.Write(piece) // a failure shows in what arrives
			}
		}
	})
	for i := range 3 {
		r.Await(len(r.Captured()) + 10)
		must(t, r.Reload(r.config(fmt.Sprint("tag app.", i), "capture")))
	}
	close(stop)
	sender.Wait()
	_, want := numbered(0, sent)
	r.expectRecords(want...)
}
