package kafka

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/runnel-log/runnel/event"
)

func TestBrokerAddresses(t *testing.T) {
	for text, want := range map[string]Broker{
		"a": "a:9092", " a:1 ": "a:1", "PLAINTEXT://a:1": "a:1", "kafka+ssl://a/": "a:9092", "[::1]:1": "[::1]:1", "::1": "[::1]:9092",
		"": "", "a:": "", "a:0": "", "a:x": "", "a:70000": "", "a:1 b:2": "", "a:1;b:2": "", `"a:1"`: "",
	} {
		var got Broker
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: %q, %v; want %q", text, got, err, want)
		}
	}
}

func sampleMessage() []byte {
	message, _ := AppendTopic(nil, []byte("own"))
	message, _ = AppendPartition(AppendKey(message, []byte("k")), 3)
	return append(StartValue(AppendHeader(AppendTimestamp(message, 1500), "h", []byte("v"))), "value"...)
}

func TestMessageSurvivesItsChunk(t *testing.T) {
	w := window{memory: event.NewBatch()}
	o, err := w.add(sampleMessage(), "chunk's", time.Time{})
	r := &o.record
	if got := fmt.Sprintf("%s %d %s %s %d %s %s", r.Topic, o.partition, o.partitionKey, r.Key, r.Timestamp.UnixMilli(), r.Headers, r.Value); err != nil || got != "own 3 k k 1500 [{h v}] value" {
		t.Errorf("%s, %v", got, err)
	}
	o, err = w.add(StartValue(nil), "chunk's", time.Time{})
	if r := &o.record; err != nil || r.Topic != "chunk's" || r.Key != nil || r.Value == nil || len(r.Headers) > 0 {
		t.Errorf("an empty value must be no tombstone, and have nothing else: %+v, %v", r, err)
	}
}

func TestValueWithinItsRecord(t *testing.T) {
	w := window{memory: event.NewBatch()}
	for _, body := range []string{"", "\xff\x00", strings.Repeat("x", 70_000)} {
		record := event.Record{{Key: event.NewKey("message"), Value: event.Bytes([]byte(body))}, {Key: event.NewKey("more")}}
		if o, err := w.add(record.AppendMessagePack(StartRecord(nil), w.memory.Arena), "", time.Time{}); err != nil || o.record.Value == nil || string(o.record.Value) != body {
			t.Errorf("%.20q became %.20q, %v", body, o.record.Value, err)
		}
	}
}

func TestWindowDoesNotAllocate(t *testing.T) {
	w, message := window{memory: event.NewBatch()}, sampleMessage()
	if n := testing.AllocsPerRun(10, func() {
		for range 1000 {
			_, _ = w.add(message, "", time.Time{})
		}
		w.reset()
	}); n > 1 {
		t.Errorf("%v allocations for 1,000 messages", n)
	}
}

// TestOffsetNeverPassesWhatIsUnsafe settles fetches in random orders, across rebalances.
func TestOffsetNeverPassesWhatIsUnsafe(t *testing.T) {
	partition := map[string][]int32{"t": {0}}
	for seed := range uint64(200) {
		random, p := rand.New(rand.NewPCG(seed, 0)), newProgress()
		p.own(partition, true)
		var safe []bool // by offset
		var pending []func()
		var next, committed int64
		commit := func(fails bool) {
			unsaved, undo := p.take()
			if at, ok := unsaved["t"][0]; fails {
				undo()
			} else if ok {
				committed = at.Offset
			}
			if slices.Contains(safe[:committed], false) {
				t.Fatalf("seed %d: offset %d is committed, and safe are %v", seed, committed, safe)
			}
		}
		fetch := func() {
			offset := next
			next++
			if int(next) > len(safe) {
				safe = append(safe, false)
			}
			settle := p.track([]*kgo.Record{{Topic: "t", Offset: offset}})
			pending = append(pending, func() { safe[offset] = true; settle() })
		}
		for range 100 {
			switch step := random.IntN(10); {
			case step < 4:
				fetch()
			case step < 7 && len(pending) > 0:
				i := random.IntN(len(pending))
				pending[i]()
				pending = slices.Delete(pending, i, i+1)
			case step < 9:
				commit(random.IntN(3) == 0)
			default:
				p.own(partition, false)
				fetch()
				if len(func() offsets { unsaved, _ := p.take(); return unsaved }()) > 0 { // polled just before the loss
					t.Fatalf("seed %d: an offset is offered for another member's partition", seed)
				}
				p.own(partition, true)
				next = committed
			}
		}
		for fetch(); len(pending) > 0; pending = pending[1:] {
			pending[0]()
		}
		commit(false)
		if committed != next {
			t.Fatalf("seed %d: all is safe, but the offset is %d of %d", seed, committed, next)
		}
	}
}

func TestLTSV(t *testing.T) {
	a := new(event.Arena)
	r, err := ParseLTSV(a, []byte(`a:x\ty\\n\q`+"\tb:\tc\t\ta2:1:2\r\n"))
	if got := string(r.AppendJSON(nil, a)); err != nil || got != `{"a":"x\ty\\n\\q","b":null,"c":null,"a2":"1:2"}` {
		t.Errorf("%s, %v", got, err)
	}
	if _, err := ParseLTSV(a, []byte("a:1\nb:2")); err == nil {
		t.Error("a second line would be lost")
	}
}

func TestTextSurvivesLTSVAndJAAS(t *testing.T) {
	random, a := rand.New(rand.NewPCG(1, 0)), new(event.Arena)
	draw := func(alphabet string) string {
		text := make([]byte, 1+random.IntN(12))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	for range 2000 {
		value := draw("nt:\t\r\n x")
		r, err := ParseLTSV(a, AppendLTSV(nil, a, event.Record{{Key: event.NewKey("k"), Value: event.String(value)}}))
		if err != nil || len(r) != 1 || r[0].Value.String() != value {
			t.Fatalf("%q became %v, %v", value, r, err)
		}
		var login Login
		password := draw(`p"'\;={}/* `)
		if err := login.readJAAS(fmt.Sprintf("a.Module required password=%q username = u;", password), ""); err != nil || login != (Login{User: "u", Password: password}) {
			t.Fatalf("%q became %+v, %v", password, login, err)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(sampleMessage())
	f.Add([]byte("a:x\\t\tb:"))
	f.Add([]byte(`/* c */ KafkaClient { m required a="b\"" c='d'; }; // e`))
	f.Fuzz(func(t *testing.T, data []byte) {
		w := window{memory: event.NewBatch()}
		if o, err := w.add(data, "", time.Time{}); err == nil && !bytes.Contains(data, o.record.Value) {
			t.Errorf("the value is %q", o.record.Value)
		}
		if r, _ := ParseLTSV(w.memory.Arena, data); len(r) > bytes.Count(data, []byte("\t"))+1 {
			t.Errorf("%d fields", len(r))
		}
		var login Login
		if err := login.readJAAS(string(data), ""); err != nil && !strings.Contains(err.Error(), "not closed") {
			t.Error(err)
		}
	})
}
