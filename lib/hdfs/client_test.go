package hdfs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// nameNode serves calls with answer, which returns a body or a Java exception. If it returns neither, the node hangs up.
func nameNode(t *testing.T, answer func(call int64) (body message, exception string)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	serve := func(conn net.Conn) {
		defer conn.Close()
		_, _ = io.CopyN(io.Discard, conn, int64(len("hrpc\x09\x00\x00")))
		for {
			packet, err := readFrame(conn)
			if err != nil {
				return
			}
			header, _ := protowire.ConsumeBytes(packet)
			call := message(header).signed(3)
			if call == contextCall {
				continue
			}
			body, exception := answer(call)
			reply := message{}.withInt(1, call).withInt(2, 0)
			if exception != "" {
				reply = message{}.withInt(1, call).withInt(2, 1).withText(4, "org.apache.hadoop."+exception).withText(5, "no\n\tat a.Stack(Trace.java)")
			} else if body == nil {
				return
			}
			_, _ = conn.Write(frame(delimited(reply, body)))
		}
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			serve(conn)
		}
	}()
	return l.Addr().String()
}

func clientOf(t *testing.T, nameNodes ...string) *Client {
	c := New(Options{NameNodes: nameNodes, Timeout: time.Minute})
	t.Cleanup(c.Close)
	return c
}

func TestALostCallIsRepeatedUnderItsNumber(t *testing.T) {
	calls := make(chan int64, 10)
	c := clientOf(t,
		nameNode(t, func(call int64) (message, string) { calls <- call; return nil, "" }),
		nameNode(t, func(call int64) (message, string) { calls <- call; return nil, "StandbyException" }),
		nameNode(t, func(call int64) (message, string) { calls <- call; return message{}, "" }))
	if err := errors.Join(c.Rename(context.Background(), "/a", "/b"), c.Remove(context.Background(), "/b")); err != nil {
		t.Fatal(err)
	}
	close(calls)
	var got []int64
	for call := range calls {
		got = append(got, call)
	}
	if !slices.Equal(got, []int64{1, 1, 1, 2}) {
		t.Errorf("the NameNodes saw the calls %v", got)
	}
}

func TestErrorsTellWhetherACallMayHaveWorked(t *testing.T) {
	refusing := func(exception string) string {
		return nameNode(t, func(int64) (message, string) { return nil, exception })
	}
	err := clientOf(t, refusing("StandbyException"), refusing("")).Remove(context.Background(), "/a")
	if !errors.Is(err, ErrNoAnswer) {
		t.Errorf("after a hang-up: %v", err)
	}
	err = clientOf(t, refusing("StandbyException"), refusing("fs.FileAlreadyExistsException")).Remove(context.Background(), "/a")
	if errors.Is(err, ErrNoAnswer) || !errors.Is(err, fs.ErrExist) || strings.Contains(err.Error(), "Trace") {
		t.Errorf("after a refusal: %v", err)
	}
}

func TestASilentNameNodeIsGivenUp(t *testing.T) {
	end := make(chan struct{})
	defer close(end)
	c := clientOf(t, nameNode(t, func(int64) (message, string) { <-end; return nil, "" }))
	c.Timeout = 20 * time.Millisecond
	if err := c.Remove(context.Background(), "/a"); err == nil || !strings.Contains(err.Error(), "timeout") {
		t.Errorf("got %v", err)
	}
}

func TestReclaimDoesNotInterruptARecovery(t *testing.T) {
	calls := make(chan int64, 100)
	c := clientOf(t, nameNode(t, func(call int64) (message, string) { calls <- call; return message{}.withBool(1, false), "" }))
	began := time.Now()
	for range 5 {
		if closed, err := c.Reclaim(context.Background(), "/a"); closed || err != nil {
			t.Fatal(closed, err)
		}
	}
	if len(calls) != 5+1 && time.Since(began) < firstPatience {
		t.Errorf("five looks and one recovery took %d calls", len(calls))
	}
}

func TestAFailedPipelineWaitsForItsFirstNodeToFinish(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	var finished atomic.Bool
	go func() {
		node, err := l.Accept()
		if err != nil {
			return
		}
		defer node.Close()
		_, _ = node.Write(delimited(message{}.withSigned(1, 0).withInt(2, 0).withInt(2, 1))) // the second node has failed
		_, err = io.Copy(io.Discard, node)
		finished.Store(err == nil)
	}()
	conn, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	f := &File{client: clientOf(t), pipeline: &pipeline{link: &link{conn, bufio.NewReader(conn), conn}, block: &block{nodes: make([]node, 2)}}}
	if err := f.Sync(context.Background()); err == nil || !finished.Load() {
		t.Errorf("Sync returned %v, and whether the node had read to the end was %v", err, finished.Load())
	}
}

func TestDigestStreamNoticesAChangedByte(t *testing.T) {
	for _, level := range []protection{integrity, privacy} {
		var wire bytes.Buffer
		sender := &digestStream{w: &wire, out: newDirection([]byte("secret"), "way", level)}
		receiver := &digestStream{r: &wire, in: newDirection([]byte("secret"), "way", level)}
		_, _ = io.WriteString(sender, "first")
		_, _ = io.WriteString(sender, "second")
		if hidden := !bytes.Contains(wire.Bytes(), []byte("first")); hidden != (level == privacy) {
			t.Errorf("%s sends %q", level.name, wire.Bytes())
		}
		wire.Bytes()[wire.Len()-20]++
		if got, err := io.ReadAll(receiver); string(got) != "first" || err == nil {
			t.Errorf("%s: got %q, %v", level.name, got, err)
		}
	}
}

// readAnswers gives data to all that reads what a server sends. None may crash.
func readAnswers(t *testing.T, data []byte) {
	if body, err := parseAnswer(data, 1); err == nil && len(body) >= len(data) {
		t.Fatalf("%q yields the longer %q", data, body)
	}
	b := parseBlock(data)
	if again := parseBlock(message{}.with(1, b.extended())); again.id != b.id || again.pool != b.pool || again.size != b.size {
		t.Fatalf("the block %+v comes back as %+v", b, again)
	}
	for _, n := range b.nodes {
		n.address(true)
	}
	reader := func() *link { return &link{r: bufio.NewReader(bytes.NewReader(data)), w: io.Discard} }
	_ = (&pipeline{link: reader(), block: b}).readAck()
	_, _ = readPacket(bytes.NewReader(data))
	if (&digestLogin{}).run(reader()) == nil {
		t.Fatalf("%q passes for a login", data)
	}
}

func sampleAnswers() [][]byte {
	block := &block{pool: "BP-1", id: 7, stamp: 1001, size: 512}
	return [][]byte{
		delimited(message{}.withInt(1, 1).withInt(2, 0), about("body")),
		message{}.with(1, block.extended()).with(3, message{}.with(1, about("127.0.0.1").withInt(4, 9866))).withInt(7, 1).withText(8, "DS-1"),
		delimited(message{}.withInt(1, 0).withText(2, `realm="0",nonce="n",qop="auth,auth-conf"`), message{}.withInt(1, 0).withText(2, "rspauth=00")),
		[]byte("\x00\x00\x00\x06\x00\x01hab"),
		[]byte("HTTP/1.1 400 Bad Request\r\n"),
	}
}

func TestDamagedAnswers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, sample := range sampleAnswers() {
		for range 200 {
			data := slices.Clone(sample[:1+random.IntN(len(sample))])
			data[random.IntN(len(data))] = byte(random.Uint32())
			readAnswers(t, data)
		}
	}
}

func FuzzAnswers(f *testing.F) {
	for _, sample := range sampleAnswers() {
		f.Add(sample)
	}
	f.Fuzz(readAnswers)
}
