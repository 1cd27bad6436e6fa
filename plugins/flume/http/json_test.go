package http

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
)

type jsonEvent struct {
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

func read(text []byte) (events []jsonEvent, err error) {
	err = readEvents(text, event.NewBatch(), func(headers event.Record, body []byte) {
		e := jsonEvent{map[string]string{}, string(body)}
		for _, h := range headers {
			e.Headers[h.Key.String()] = h.Value.String()
		}
		events = append(events, e)
	})
	return events, err
}

func TestWhatIsEncodedIsReadBack(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("ab\"'\\/\n\x00<é\u2028😀 ,:}")
	text := func() string {
		runes := make([]rune, random.IntN(8))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for range 2000 {
		want := []jsonEvent{{map[string]string{text(): text(), text(): text()}, text()}, {map[string]string{}, text()}}
		encoded, _ := json.Marshal(want)
		if got, err := read(encoded); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave %q, %v", encoded, got, err)
		}
	}
}

// FuzzEvents checks that a text which passes the check can be read to its end.
func FuzzEvents(f *testing.F) {
	f.Add([]byte(`[{"headers":{"a":"\ud83d\ude00",b=>1},'b\u006fdy':"x\n"; other:[{}, null]} /* c */ ] # end`))
	f.Fuzz(func(t *testing.T, text []byte) {
		_, err := read(text)
		if checked := readEvents(text, nil, nil); (checked == nil) != (err == nil) {
			t.Fatalf("checking gives %v, and reading %v", checked, err)
		}
	})
}

func TestReadingAllocatesNothing(t *testing.T) {
	b, text := event.NewBatch(), []byte(`[{"headers":{"a":"1","b":"\u00e9"},"body":"GET \"/\" 200"}]`)
	if n := testing.AllocsPerRun(100, func() {
		_, _ = readEvents(text, nil, nil), readEvents(text, b, func(event.Record, []byte) {})
		b.Reset()
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkEvents(b *testing.B) {
	const one = `{"headers": {"host": "web1"}, "body": "10.0.1.2 - - [04/Jan/2027:14:00:01 +0000] \"GET /item/1?x=1f2e3d4c5b6a HTTP/1.1\" 200 12 \"-\" \"Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101\""}`
	batch, text := event.NewBatch(), []byte("["+strings.Repeat(one+",", 99)+one+"]")
	for b.Loop() {
		_, _ = readEvents(text, nil, nil), readEvents(text, batch, func(event.Record, []byte) {})
		batch.Reset()
	}
}
