package server

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/lib/decompress"
)

func TestIdleConnectionsHoldNoBuffers(t *testing.T) {
	overBothTransports(t, func(t *testing.T, transport Transport) {
		const connections = 50
		s := open(t, Options{Transport: transport}).start(t, echoLines)
		var conns []net.Conn
		for range connections {
			conns = append(conns, s.dial(t))
			wantEcho(t, conns[len(conns)-1], "hello\n")
		}
		eventually(t, "no buffer is held", func() bool { return freeInUse.Load() == 0 })
		for _, conn := range conns {
			send(t, conn, "half a li")
		}
		eventually(t, "each holds the smallest buffer", func() bool { return freeInUse.Load() == connections*smallestBuffer })
		for _, conn := range conns {
			send(t, conn, "ne\n")
			expect(t, conn, "half a line\n")
		}
	})
}

func TestPiecesArriveWholeWhateverTheirSizes(t *testing.T) {
	overBothTransports(t, func(t *testing.T, transport Transport) {
		sent := make([]byte, 3<<20)
		_, _ = rand.NewChaCha8([32]byte{1}).Read(sent)
		result := make(chan []byte)
		s := open(t, Options{Transport: transport}).start(t, func(c *Conn) error {
			var got []byte
			for random := rand.New(rand.NewPCG(1, 2)); ; {
				n := 1 + random.IntN(1<<random.IntN(19))
				data, err := c.Fill(n)
				if err != nil {
					result <- append(got, data...)
					return err
				}
				if random.IntN(2) == 0 {
					got = append(got, data[:n]...)
					c.Discard(n)
					continue
				}
				taken := c.Take(n)
				_, _ = c.Fill(c.Buffered() + 1) // must leave the taken bytes alone
				got = append(got, taken.Bytes...)
				taken.Release()
			}
		})
		conn := s.dial(t)
		send(t, conn, string(sent))
		conn.Close()
		if got := <-result; !bytes.Equal(got, sent) {
			t.Errorf("got %d bytes that differ from the %d sent", len(got), len(sent))
		}
		s.stop(nil)
		if largeBuffers.used != 0 || freeInUse.Load() != 0 {
			t.Errorf("%d and %d bytes are still accounted for", largeBuffers.used, freeInUse.Load())
		}
	})
}

func TestClaimedSizeTakesNoMemory(t *testing.T) {
	var charged int64
	var tooLong error
	s := open(t, Options{MaxPending: 1 << 30}).start(t, func(c *Conn) error {
		_, tooLong = c.Fill(1<<30 + 1)
		_, err := c.Fill(1 << 30)
		charged = c.account.charged.Load()
		return err
	})
	conn := s.dial(t)
	send(t, conn, "a gigabyte will follow")
	must(t, conn.(*net.TCPConn).CloseWrite())
	wantOrderlyEnd(t, conn)
	s.stop(nil)
	if !errors.Is(tooLong, ErrTooLong) || charged != 0 {
		t.Errorf("beyond the limit: %v; within it, %d bytes were charged", tooLong, charged)
	}
}

func TestBeyondTheBudgetOneMessageGrowsAtATime(t *testing.T) {
	b := &budget{limit: 1 << 20}
	cancel := make(chan struct{})
	buffer := func() *Buffer { return &Buffer{account: &account{budget: b, cancel: cancel}} }
	within, first, second, small := buffer(), buffer(), buffer(), buffer()
	must(t, within.Grow(1<<20))
	must(t, first.Grow(1<<20))
	must(t, first.Grow(4<<20))
	must(t, small.Grow(largestFree))
	if second.account.tryCharge(1<<20) == nil {
		t.Fatal("two accounts exceed the budget")
	}

	grown := make(chan error)
	go func() { grown <- second.Grow(1 << 20) }()
	first.Release()
	must(t, <-grown)

	close(cancel)
	if err := first.Grow(1 << 20); !errors.Is(err, ErrStopped) {
		t.Errorf("waiting for memory during a stop gives %v", err)
	}
	for _, buffer := range []*Buffer{within, second, small} {
		buffer.Release()
	}
	if b.used != 0 {
		t.Errorf("%d bytes are still charged", b.used)
	}
}

func gzipped(t *testing.T, size int) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := w.Write(make([]byte, size))
	must(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

func TestDecompressGivesContentUpToTheLimit(t *testing.T) {
	for _, size := range []int{0, 100, 1 << 20, 9 << 20} {
		b := Buffer{account: &account{budget: &budget{limit: MaxBuffered}}}
		must(t, b.Decompress(decompress.Gzip, gzipped(t, size), int64(size)))
		if len(b.Bytes) != size || bytes.Count(b.Bytes, []byte{0}) != size {
			t.Errorf("%d bytes unpack to %d others", size, len(b.Bytes))
		}
		b.Release()
	}
}

func TestBombIsRefusedBeforeItsMemoryIsTaken(t *testing.T) {
	const limit = 255 << 20
	bomb := bytes.Repeat(gzipped(t, 1<<20), 256)
	b := Buffer{account: &account{budget: &budget{limit: MaxBuffered}}}
	defer b.Release()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := b.Decompress(decompress.Gzip, bomb, limit)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, decompress.ErrTooLarge) || allocated > limit/8 {
		t.Errorf("got %v after allocating %d bytes", err, allocated)
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	conn := open(b, Options{}).start(b, func(c *Conn) error {
		_, err := io.Copy(c, c)
		return err
	}).dial(b)
	message := []byte(strings.Repeat("x", 200))
	b.ReportAllocs()
	for b.Loop() {
		_, _ = conn.Write(message)
		_, _ = io.ReadFull(conn, message)
	}
}
