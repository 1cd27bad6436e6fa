package forward_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/forward"
)

// pack turns JSON texts into a series of MessagePack values.
func pack(texts ...string) string {
	var a event.Arena
	var packed []byte
	for _, text := range texts {
		v, err := event.ParseJSON(&a, []byte(text))
		if err != nil {
			panic(err)
		}
		packed = v.AppendMessagePack(packed, &a)
	}
	return string(packed)
}

func packedForward(tag, entries, options string) string {
	return "\x93" + string(msgp.AppendBytes(msgp.AppendString(nil, tag), []byte(entries))) + pack(options)
}

// read decodes a stream that arrives step bytes at a time, and describes each event and acknowledgement.
func read(rules forward.Rules, stream string, step int) (lines []string) {
	var d forward.Decoder
	var m forward.Message
	b := event.NewBatch()
	pass := func() {
		for i := range b.Events {
			lines = append(lines, describe(b, &b.Events[i]))
		}
		b.Reset()
	}
	data := []byte(stream)
	for start, arrived := 0, 0; ; {
		size, err := d.Next(data[start:arrived:arrived], &m)
		switch {
		case errors.Is(err, event.ErrTruncated) && start+size > len(data):
			return lines
		case errors.Is(err, event.ErrTruncated):
			arrived = min(arrived+step, len(data))
			continue
		case err != nil:
			return append(lines, "error: "+err.Error())
		}
		start += size
		if m.Mode == forward.Heartbeat || m.Mode == forward.Noise {
			continue
		}
		rules.Unpack(b, &m, 3, pass)
		pass()
		if m.Chunk != nil {
			lines = append(lines, fmt.Sprintf("ack %q", m.AppendAck(nil)))
		}
	}
}

func describe(b *event.Batch, e *event.Event) string {
	if e.Err() != nil {
		return fmt.Sprintf("%s! %v: %.40s", e.Tag, e.Err(), e.Record()[0].Value.Bytes())
	}
	when := fmt.Sprintf("%d.%d", e.Time.Sec, e.Time.Nsec)
	if age := b.Now().Sec - e.Time.Sec; 0 <= age && age < 60 {
		when = "now"
	}
	return fmt.Sprintf("%s %s %s", e.Tag, when, e.Record().AppendJSON(nil, b.Arena))
}

func expect(t *testing.T, rules forward.Rules, stream string, want ...string) {
	t.Helper()
	for _, step := range []int{len(stream), 1, 7} {
		if got := read(rules, stream, step); !slices.Equal(got, want) {
			t.Errorf("%.60q in steps of %d:\n got %q\nwant %q", stream, step, got, want)
			return
		}
	}
}

// expectBoth checks the messages as JSON and as MessagePack.
func expectBoth(t *testing.T, rules forward.Rules, messages []string, want ...string) {
	t.Helper()
	expect(t, rules, strings.Join(messages, "\n"), want...)
	expect(t, rules, pack(messages...), want...)
}

var strict forward.Rules

func TestModes(t *testing.T) {
	expectBoth(t, strict, []string{`["a",5,{"n":1}]`, `null`, `["b",[[6,{"s":"],\"\\"}],[7,{"n":[3,{}]},"extra"]]]`, `["c",[]]`, `["d",8,{},null,1,2]`},
		`a 5.0 {"n":1}`, `b 6.0 {"s":"],\"\\"}`, `b 7.0 {"n":[3,{}]}`, `d 8.0 {}`)
	expect(t, strict, packedForward("p", pack(`[1,{"n":1}]`, `[2,{"n":2}]`), `{"compressed":"text"}`), `p 1.0 {"n":1}`, `p 2.0 {"n":2}`)
	expect(t, strict, "\xdc\x00\x03\xc4\x01t\xd7\x00\x00\x00\x00\x09\x00\x00\x00\x07\x80", `t 9.7 {}`)
}

func TestAcknowledgementEchoesTheID(t *testing.T) {
	expect(t, strict, `["a",5,{},{"chunk":"x"}] ["a",[],{"chunk":null}]`, `a 5.0 {}`, `ack "{\"ack\":\"x\"}"`)
	expect(t, strict, pack(`["a",[],{"size":0,"chunk":"x"}]`, `["a",[],{"chunk":false}]`), `ack "\x81\xa3ack\xa1x"`)
	expect(t, strict, "\x93\xa1a\x90\x81\xa5chunk\xc4\x01x", `ack "\x81\xa3ack\xc4\x01x"`)
}

func TestJSONWithByteOrderMarkAndBlankLines(t *testing.T) {
	expect(t, strict, "\xef\xbb\xbf\r\n[ \"a\" , [ [ 5 , { } ] ,\r\n[6,{}] ] ]\r\n\r\n", `a 5.0 {}`, `a 6.0 {}`)
}

func TestFloatTimeIsAcceptedAndAnAbsurdOneFailsAlone(t *testing.T) {
	expectBoth(t, strict, []string{`["a",[[1.5,{}],[1700000000000,{}],[1700000000000000000,{}],[2,{}]]]`},
		`a 1.500000000 {}`, `a 1700000000000.0 {}`,
		`a! the time is not a plausible number of seconds or an EventTime: [1700000000000000000,{}]`, `a 2.0 {}`)
}

func TestTimeWithMetadata(t *testing.T) {
	expect(t, strict, pack(`["a",[[[5,{"k":"v"}],{"n":1}]]]`), `a 5.0 {"n":1}`)
}

func TestInvalidEntriesFailAlone(t *testing.T) {
	expectBoth(t, strict, []string{`["a",[[1,"text"],7,[3,{}]]]`, `{"not":"array"}`, `["a",4,{}]`},
		`a! the record is not an object: [1,"text"]`, `a! an entry must be an array of a time and a record: 7`, `a 3.0 {}`,
		`! a Forward message must be an array of a tag and events: {"not":"array"}`, `a 4.0 {}`)
	expect(t, strict, pack(`[1,2,{}]`), `1! the tag is not a string: [2,{}]`)
	expect(t, strict, packedForward("p", pack(`[1,{}]`)+"\x92\x02\x81\xa5ab", `{}`),
		`p 1.0 {}`, "p! invalid entry: the value is cut short: \x92\x02\x81\xa5ab")
}

func TestDeepRecordFailsAlone(t *testing.T) {
	deep := "\x92\x01" + strings.Repeat("\x81\xa1k", 10_000) + "\xc0"
	got := read(strict, "\x92\xa1a\x92"+deep+pack(`[2,{}]`), 1000)
	if len(got) != 2 || !strings.Contains(got[0], event.ErrTooDeep.Error()) || got[1] != "a 2.0 {}" {
		t.Errorf("got %q", got)
	}
	got = read(strict, "\x93\xa1a\xce\x00\x00\x00"+deep[1:], 1000)
	if len(got) != 1 || !strings.Contains(got[0], event.ErrTooDeep.Error()) {
		t.Errorf("got %q", got)
	}
}

func TestMapsAsKeysStaySmall(t *testing.T) {
	expect(t, strict, "\x93\xa1a\x01\x81\x81\xa1k\x01\x02", `a 1.0 {"{\"k\" => 1}":2}`)
	nested := strings.Repeat("\x81", 100) + "\xa1k" + strings.Repeat("\x01", 100)
	if got := read(strict, "\x93\xa1a\x01"+nested, 1); len(got) != 1 || len(got[0]) > 10*len(nested) {
		t.Errorf("got %.200q", got)
	}
}

func TestRules(t *testing.T) {
	messages := []string{`["a",0,{}]`, `["b",[[0,{}]]]`}
	expectBoth(t, strict, messages, `a now {}`, `b 0.0 {}`)
	expectBoth(t, forward.Rules{Prefix: "p."}, messages, `p.a now {}`, `p.b 0.0 {}`)
	expectBoth(t, forward.Rules{Tag: "t", Prefix: "p."}, []string{`[null,1,{}]`}, `p.t 1.0 {}`)
	expectBoth(t, forward.Rules{Lenient: true}, []string{`[7,[[0,{}],[null,{}],[1,null]]]`}, `7 now {}`, `7 now {}`)
}

func TestHopelessStreams(t *testing.T) {
	expect(t, strict, pack(`["a",1,{}]`)+"\x93\xc1", `a 1.0 {}`, "error: invalid MessagePack: byte 0xc1 starts no value")
	expect(t, strict, `["a",1,{}] hello`, `a 1.0 {}`, "error: invalid JSON: a message must start with a bracket")
	expectBoth(t, strict, []string{`["` + strings.Repeat("t", 70_000) + `",1,{}]`}, "error: a tag is longer than 65536 bytes")
	expectBoth(t, strict, []string{`["a",[],{"chunk":"` + strings.Repeat("i", 2000) + `"}]`}, "error: a chunk id is longer than 1024 bytes")
}

func TestClaimedSizeIsReportedAtOnce(t *testing.T) {
	for _, head := range []string{"\x92\xa1a\xdb\xff\xff\xff\xff", "\x92\xa1a\xdd\xff\xff\xff\xff"} {
		if size, err := new(forward.Decoder).Next([]byte(head), new(forward.Message)); size < 1<<32 || !errors.Is(err, event.ErrTruncated) {
			t.Errorf("%q: %d, %v", head, size, err)
		}
	}
}

// Spoiling what was read shows that the decoder does not read it again, and so takes linear time.
func TestDribbledMessageIsScannedOnce(t *testing.T) {
	text := `["a",[` + strings.Repeat(`[1,{"k":["v",2]}],`, 500) + `[1,{}]]]`
	for stream, poison := range map[string]byte{pack(text): 0xc1, text: ']'} {
		var d forward.Decoder
		data := []byte(stream)
		for arrived := 1; arrived < len(data); arrived++ {
			if arrived > 20 {
				data[arrived-10] = poison
			}
			if _, err := d.Next(data[:arrived], new(forward.Message)); !errors.Is(err, event.ErrTruncated) {
				t.Fatalf("after %d bytes: %v", arrived, err)
			}
		}
	}
}

func TestForgottenMessageNeedsNoMemory(t *testing.T) {
	text := `["a",[[1,{"k":"` + strings.Repeat(`\"`, 5000) + `"}],[2,{}]],{"chunk":"x"}]`
	for _, stream := range []string{pack(text, `["b",1,{}]`), text + `["b",1,{}]`} {
		var d forward.Decoder
		var m forward.Message
		var pending []byte
		var modes []forward.Mode
		for piece := range slices.Chunk([]byte(stream), 3) {
			pending = append(pending, piece...)
			if size, err := d.Next(pending, &m); err == nil {
				modes = append(modes, m.Mode)
				pending = pending[size:]
			} else if len(modes) == 0 {
				pending = pending[d.Forget(pending):]
			}
			if len(pending) > 16 {
				t.Fatalf("%d bytes are held", len(pending))
			}
		}
		if !slices.Equal(modes, []forward.Mode{forward.Forgotten, forward.Single}) {
			t.Errorf("got modes %v", modes)
		}
	}
}

func TestCutKeepsEntriesWhole(t *testing.T) {
	entry := pack(`[1,{"key":"value"}]`)
	m := forward.Message{Mode: forward.Series, Entries: bytes.Repeat([]byte(entry), 100)}
	parts, total := 0, 0
	for ; len(m.Entries) > 0; parts++ {
		part := m.Cut(100)
		total += len(part.Entries)
		if len(part.Entries)%len(entry) != 0 || part.Part != (len(m.Entries) > 0) {
			t.Fatalf("part %d: %+v", parts, part)
		}
	}
	if parts < 10 || total != 100*len(entry) {
		t.Errorf("%d parts hold %d bytes", parts, total)
	}
}

func checkDivisionIsIrrelevant(t *testing.T, stream string, step int) {
	t.Helper()
	whole, divided := read(strict, stream, len(stream)), read(strict, stream, step)
	// A reader that knows it must wait for more bytes finds damage later.
	isError := func(line string) bool { return strings.HasPrefix(line, "error: ") }
	if !slices.Equal(slices.DeleteFunc(whole, isError), slices.DeleteFunc(divided, isError)) {
		t.Errorf("%q gives %q whole, and %q in steps of %d", stream, whole, divided, step)
	}
}

var samples = []string{
	pack(`["a",70000,{"k":[1.5,-200,70000,null,true]},{"chunk":"x"}]`, `["b",[[70000,{}],[[2,{}],{"s":"text"}]]]`),
	packedForward("p", pack(`[1,{"n":1}]`, `[2,{"n":2}]`), `{"size":2,"chunk":"y"}`),
	`["a",1,{"k":"\"]"},{"chunk":"x"}] null ["b",[[1,{}],[2,{"n":[1]}]]]`,
}

func TestDamagedStreamsReadAlikeHoweverDivided(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		stream := []byte(strings.Repeat(samples[random.IntN(len(samples))], 2))
		for range random.IntN(4) {
			stream[random.IntN(len(stream))] = byte(random.Uint32())
		}
		checkDivisionIsIrrelevant(t, string(stream), 1+random.IntN(9))
	}
}

func FuzzDecoder(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample, uint8(0))
	}
	f.Fuzz(func(t *testing.T, stream string, step uint8) {
		checkDivisionIsIrrelevant(t, stream, int(step)+1)

		// The decoder and the event package must agree on where a value ends.
		wrapped := []byte("\x91" + stream)
		if want, err := event.MessagePackSize(wrapped); err == nil {
			if got, err := new(forward.Decoder).Next(wrapped, new(forward.Message)); got != want || err != nil {
				t.Errorf("the size is %d, not %d (%v)", want, got, err)
			}
		}
	})
}

const sampleRecord = `{"level":"info","user":4711,"took":0.25,"path":"/api/v1/orders/17","message":"the order was placed and paid","ok":true}`

// unpacker returns a function that decodes a stream of 100 events.
func unpacker(tb testing.TB, stream string) func() {
	var d forward.Decoder
	var m forward.Message
	rules, b, data := forward.Rules{Prefix: "dc."}, event.NewBatch(), []byte(stream)
	reset := b.Reset
	return func() {
		for rest := data; len(rest) > 0; {
			size, err := d.Next(rest, &m)
			if err != nil {
				tb.Fatal(err)
			}
			rules.Unpack(b, &m, 128, reset)
			rest = rest[size:]
		}
	}
}

func streamsOf100() map[string]string {
	entry, single := `[1700000000,`+sampleRecord+`]`, `["app.web",1700000000,`+sampleRecord+`]`
	return map[string]string{
		"Message":       strings.Repeat(pack(single), 100),
		"Forward":       pack(`["app.web",[` + strings.Repeat(entry+",", 99) + entry + `]]`),
		"PackedForward": packedForward("app.web", strings.Repeat(pack(entry), 100), `{"chunk":"id"}`),
		"JSON":          strings.Repeat(single, 100),
	}
}

func TestUnpackingAllocatesNothing(t *testing.T) {
	for mode, stream := range streamsOf100() {
		if n := testing.AllocsPerRun(100, unpacker(t, stream)); n > 0 {
			t.Errorf("%s: %v allocations", mode, n)
		}
	}
}

func BenchmarkUnpack100(b *testing.B) {
	for mode, stream := range streamsOf100() {
		b.Run(mode, func(b *testing.B) {
			unpack := unpacker(b, stream)
			b.SetBytes(int64(len(stream)))
			for b.Loop() {
				unpack()
			}
		})
	}
}
