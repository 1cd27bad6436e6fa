package feed_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/feed"
	"github.com/runnel-log/runnel/lib/forward"
)

// outcome returns the records that a receiver gets, as JSON, followed by the complaints.
func outcome(t *testing.T, format string, input io.Reader) (lines []string) {
	var complaints []string
	f := feed.Feed{Tag: "t", Format: format, MessageKey: "m", Skipped: func(err error) { complaints = append(complaints, err.Error()) }}
	f.Deliver = func(_ context.Context, _ *forward.Envelope, data []byte) error {
		var m forward.Message
		if _, err := new(forward.Decoder).Next(data, &m); err != nil {
			t.Fatal(err)
		}
		b := event.NewBatch()
		new(forward.Rules).Unpack(b, &m, 1<<30, func() {})
		for _, e := range b.Events {
			lines = append(lines, string(e.Record().AppendJSON(nil, b.Arena)))
		}
		return nil
	}
	if _, err := f.Run(t.Context(), input); err != nil {
		complaints = append(complaints, err.Error())
	}
	return append(lines, complaints...)
}

func checkAnyDivision(t *testing.T, input string) {
	for _, format := range []string{"json", "none", "msgpack"} {
		whole, bytewise := outcome(t, format, strings.NewReader(input)), outcome(t, format, iotest.OneByteReader(strings.NewReader(input)))
		if !slices.Equal(whole, bytewise) {
			t.Fatalf("%q as %s gives\n%q, but byte by byte\n%q", input, format, whole, bytewise)
		}
	}
}

func TestHowTheInputIsDividedDoesNotMatter(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{`{"a":1}`, "\n", "\n", "\r\n", "\uFEFF", "x", "[]", "\x81\xa1a\x01", "\x92\x01\x80", "\x81"}
	for range 100 {
		var input strings.Builder
		for range random.IntN(10) {
			input.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkAnyDivision(t, input.String())
	}
}

func FuzzFeed(f *testing.F) {
	f.Add("{\"a\":1}\r\n\x81\xa1a\x01")
	f.Fuzz(checkAnyDivision)
}

func TestALineOverTheLimitIsLeftOutAlone(t *testing.T) {
	got := outcome(t, "none", strings.NewReader("a\n"+strings.Repeat("x", 2*feed.LargestRecord)+"\nb"))
	if len(got) != 3 || got[0]+got[1] != `{"m":"a"}{"m":"b"}` || !strings.HasPrefix(got[2], "line 2 is left out") {
		t.Errorf("got %.100q", got)
	}
}

func TestAnInputThatNeverAcknowledges(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0") // the system accepts connections for it
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	link := feed.Link{Network: "tcp", Address: l.Addr().String(), Retries: 3, Timeout: 300 * time.Millisecond}
	link.Retrying = func(err error) { t.Errorf("the events are sent again after: %v", err) }
	if err := link.Deliver(t.Context(), &forward.Envelope{Chunk: "c"}, []byte{0xc0}); !strings.Contains(fmt.Sprint(err), "--no-ack") {
		t.Errorf("got %v", err)
	}
}
