package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/runnel-log/runnel/event"
)

func eventsOf(c Call) (texts []string) {
	b := event.NewBatch()
	for headers, body := range c.Events(b) {
		texts = append(texts, fmt.Sprintf("%s%s", headers.AppendJSON(nil, b.Arena), body))
	}
	return texts
}

func TestCalls(t *testing.T) {
	for message, want := range map[string][]string{
		"\x00\x16appendBatch\x02\x02\x02k\x02v\x00\x04hi\x00":    {`{"k":"v"}hi`},
		"\x00\x16appendBatch\x01\x06\x00\x02a\x02\x00\x02b\x00":  {"{}a", "{}b"},
		"\x00\x0cappend\x01\x08\x02k\x02v\x02\x02k\x02w\x00\x00": {`{"k":"w"}`},
		"\x02\x02m\x02x\x00\x00":                                 nil,
	} {
		if c, err := ReadCall([]byte(message), false); err != nil || !slices.Equal(eventsOf(c), want) {
			t.Errorf("%q gave %q, %v", message, eventsOf(c), err)
		}
	}
}

func TestClaimsAreRefusedWithoutMemory(t *testing.T) {
	huge := string(binary.AppendVarint(nil, 1<<60))
	for _, message := range []string{
		"\x00\x16appendBatch" + huge, "\x00\x0cappend" + huge, "\x00\x0cappend\x00" + huge, "\x00\x0cappend\x00\x01", "\x00\x08ping",
		"\x00\x0cappend" + string(appendLong(nil, MaxHeaders+1)) + strings.Repeat("\x00", 2*MaxHeaders+4),
	} {
		if _, err := ReadCall([]byte(message), false); err == nil {
			t.Errorf("%.30q was accepted", message)
		}
	}
	for _, head := range []string{"\x00\x00\x00\x01\xff\xff\xff\xff", "\x00\x00\x00\x01\x00\x00\x00\x01\x7f\xff\xff\xff"} {
		frames := FrameReader{From: strings.NewReader(head), Limit: MaxMessage}
		if _, err := readFrame(&frames); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%q gave %v", head, err)
		}
	}
}

func TestAClientWithAnotherHashIsToldTheProtocol(t *testing.T) {
	c, err := ReadCall([]byte(strings.Repeat("h", 16)+"\x00"+strings.Repeat("h", 16)+"\x00\x00\x0cappend\x00\x00"), true)
	answer := c.AppendAnswer(nil, 7, true)[frameHead:]
	if err != nil || answer[0] != 2*matchClient || !bytes.Contains(answer, []byte(protocol)) || ReadAnswer(answer, true) != nil {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestAnswers(t *testing.T) {
	for message, want := range map[string]string{
		"\x00\x00\x00": "<nil>", "\x00\x00\x02": "could not store", "\x00\x00\x04": "could not store",
		"\x00\x01\x00\x08oops": `"oops"`, "\x00\x00": "cut short", "": "cut short", "\x00\x00\x06": "malformed",
	} {
		if got := fmt.Sprint(ReadAnswer([]byte(message), false)); !strings.Contains(got, want) {
			t.Errorf("%q gave %s", message, got)
		}
	}
}

func readFrame(frames *FrameReader) ([]byte, error) {
	if _, err := frames.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(frames)
}

func TestACallSurvivesAnyDivisionIntoBuffers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var events []byte
		var want []string
		for range 1 + random.IntN(5) {
			body := strings.Repeat("b", random.IntN(200))
			events = AppendEvent(events, nil, event.Record{{Key: event.NewKey("k"), Value: event.String(body)}}, []byte(body))
			want = append(want, fmt.Sprintf(`{"k":"%s"}%[1]s`, body))
		}
		var buffers []byte
		count := uint32(0)
		for rest := AppendBatch(nil, 1, true, len(want), events)[frameHead:]; len(rest) > 0; count++ {
			size := min(random.IntN(50), len(rest))
			buffers, rest = append(binary.BigEndian.AppendUint32(buffers, uint32(size)), rest[:size]...), rest[size:]
		}
		frame := append(binary.BigEndian.AppendUint32(make([]byte, wordSize), count), buffers...)
		message, err := readFrame(&FrameReader{From: iotest.OneByteReader(bytes.NewReader(frame)), Limit: MaxMessage})
		if c, failure := ReadCall(message, true); err != nil || failure != nil || !slices.Equal(eventsOf(c), want) {
			t.Fatalf("got %q, %v, %v", eventsOf(c), err, failure)
		}
		if _, err := readFrame(&FrameReader{From: bytes.NewReader(frame[:1+random.IntN(len(frame)-1)]), Limit: MaxMessage}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("a part of a frame gave %v", err)
		}
	}
}

func TestACallAllocatesNothing(t *testing.T) {
	b, message, answer := event.NewBatch(), []byte("\x00\x16appendBatch\x02\x02\x02k\x02v\x00\x04hi\x00"), make([]byte, 0, 64)
	if n := testing.AllocsPerRun(100, func() {
		c, _ := ReadCall(message, false)
		for headers, body := range c.Events(b) {
			AppendEvent(answer, b.Arena, headers, body)
		}
		c.AppendAnswer(answer, 1, true)
		b.Reset()
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// FuzzCall checks that the events of a call that is accepted can be sent on unchanged.
func FuzzCall(f *testing.F) {
	f.Add(AppendBatch(nil, 1, true, 1, []byte("\x02\x02k\x02v\x00\x04hi")), true)
	f.Add(AppendBatch(nil, 2, false, 2, []byte("\x00\x00\x01\x08\x02k\x02v\x00\x02b")), false)
	f.Fuzz(func(t *testing.T, frame []byte, first bool) {
		message, _ := readFrame(&FrameReader{From: bytes.NewReader(frame), Limit: 1 << 16})
		_ = ReadAnswer(message, first)
		c, err := ReadCall(message, first)
		if err != nil || eventsOf(c) == nil {
			return
		}
		var events []byte
		b := event.NewBatch()
		for headers, body := range c.Events(b) {
			events = AppendEvent(events, b.Arena, headers, body)
		}
		again, err := ReadCall(AppendBatch(nil, 1, false, len(eventsOf(c)), events)[frameHead:], false)
		if err != nil || !slices.Equal(eventsOf(again), eventsOf(c)) {
			t.Fatalf("%q became %q, %v", eventsOf(c), eventsOf(again), err)
		}
	})
}
