package http

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// decode returns the records of a body as JSON, how many pieces failed alone, and why it was refused.
func decode(t testing.TB, contentType, body string) (records []string, failed int, refusal error) {
	l := load{in: &input{times: new(timeRule)}}
	if err := l.form.read([]byte(contentType), []byte(body)); err != nil {
		return nil, 0, err
	}
	l.form.time = nil
	b := event.NewBatch()
	pass := func() {
		if len(b.Events) > plugin.EventsPerPass {
			t.Fatalf("a batch has %d events", len(b.Events))
		}
		for i := range b.Events {
			if e := &b.Events[i]; e.Err() != nil {
				failed++
			} else {
				records = append(records, string(e.Record().AppendJSON(nil, b.Arena)))
			}
		}
		b.Reset()
	}
	l.produce(b, pass)
	pass()
	if l.refusal != nil && len(records)+failed > 0 {
		t.Fatalf("%q is refused, but gave events", body)
	}
	return records, failed, l.refusal
}

const (
	typeJSON        = "application/json"
	typeNDJSON      = "application/x-ndjson"
	typeMessagePack = "application/msgpack"
	typeForm        = "application/x-www-form-urlencoded"
	typeMultipart   = "multipart/form-data; boundary=B"
)

func part(name, value string) string {
	return fmt.Sprintf("--B\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", name, value)
}

var bodies = []struct {
	contentType, body string
	records           string // or the start of the refusal
	failed            int
}{
	{typeJSON, ` [ {"a":1} , {"a":2} ] `, `{"a":1}{"a":2}`, 0},
	{typeJSON, "\ufeff{\"a\":1}\r\n\r\n{\"a\":2}", `{"a":1}{"a":2}`, 0},
	{typeJSON, `[]`, ``, 0},
	{typeJSON, `[1,{"a":1},[{}]]`, `{"a":1}`, 2},
	{typeJSON, `[1,2]`, `a record must be an object`, 0},
	{typeJSON, `[{"a":1},{"a":`, `invalid JSON`, 0},
	{typeJSON, `[{"a":1}`, `invalid JSON`, 0},
	{typeJSON, `[{"a":1},]`, `invalid JSON`, 0},
	{typeJSON, `{"a":1} and more`, `invalid JSON`, 0},
	{typeJSON, ``, `the JSON is empty`, 0},
	{typeJSON, strings.Repeat(`{"a":`, 1000), `invalid JSON`, 0},
	{typeJSON, "[" + strings.Repeat("{},", 200) + "oops", strings.Repeat("{}", 200), 1},
	{typeNDJSON, "\ufeff{\"a\":1}\r\n\r\nnot json\n7\n[{\"a\":2}]\n{\"a\":3}", `{"a":1}{"a":2}{"a":3}`, 2},
	{typeNDJSON, "not json\n", `invalid JSON`, 0},
	{typeNDJSON, strings.Repeat("7\n", 200) + "{}", `a record must be an object`, 0},
	{typeMessagePack, "\x81\xa1a\x01\x93\x81\xa1a\x02\x07\x90", `{"a":1}{"a":2}`, 2},
	{typeMessagePack, "\x92\x81\xa1a\x01", `invalid MessagePack`, 0},
	{typeMessagePack, "\xdd\xff\xff\xff\xff\x80", `invalid MessagePack`, 0},
	{typeMessagePack, "\x81\xdb\xff\xff\xff\xff", `invalid MessagePack`, 0},
	{typeForm, `&json=lost&%6Ason={"a":"1+%2B%zz%"}&other`, `{"a":"1 +%zz%"}`, 0},
	{typeForm, `ndjson={"a":1}%0A{"a":2}`, `{"a":1}{"a":2}`, 0},
	{typeForm, `other=1`, `'json', 'ndjson' or 'msgpack' parameter is required`, 0},
	{typeMultipart, part("time", "1") + part("json", `{"a":"`+strings.Repeat("x", 9000)+`"}`) + part("json", "{}") + "--B--", `{"a":"` + strings.Repeat("x", 9000) + `"}`, 0},
	{typeMultipart, part("json", "{}"), `invalid multipart form`, 0},
}

func TestBodies(t *testing.T) {
	for _, c := range bodies {
		records, failed, refusal := decode(t, c.contentType, c.body)
		matches := strings.Join(records, "") == c.records
		if refusal != nil {
			matches = c.records != "" && strings.HasPrefix(refusal.Error(), c.records)
		}
		if !matches || failed != c.failed {
			t.Errorf("%.60q gives %.60q, %d failures and %v; want %.60s and %d", c.body, records, failed, refusal, c.records, c.failed)
		}
	}
}

func TestEveryEncodingGivesTheSameRecords(t *testing.T) {
	random, a := rand.New(rand.NewPCG(1, 2)), new(event.Arena)
	for range 50 {
		var want []string
		var values []event.Value
		for n := range 1 + random.IntN(3*plugin.EventsPerPass) {
			want = append(want, fmt.Sprintf(`{"n":%d,"text":"%s","list":[{}]}`, n, strings.Repeat("],", random.IntN(9))))
			v, _ := event.ParseJSON(a, []byte(want[n]))
			values = append(values, v)
		}
		array := "[" + strings.Join(want, ", ") + "]"
		for contentType, body := range map[string]string{
			typeJSON:        array,
			typeNDJSON:      strings.Join(want, "\r\n"),
			typeForm:        "json=" + array,
			typeMultipart:   part("json", array) + "--B--",
			typeMessagePack: string(event.Array(values).AppendMessagePack(nil, a)),
		} {
			if got, failed, refusal := decode(t, contentType, body); !slices.Equal(got, want) || failed > 0 {
				t.Fatalf("%s: %d of %d records, %d failures, %v", contentType, len(got), len(want), failed, refusal)
			}
		}
	}
}

func FuzzBody(f *testing.F) {
	types := []string{typeJSON, typeNDJSON, typeMessagePack, typeForm, typeMultipart}
	for _, c := range bodies {
		f.Add(uint8(slices.Index(types, c.contentType)), c.body[:min(len(c.body), 700)])
	}
	f.Fuzz(func(t *testing.T, kind uint8, body string) {
		contentType := types[int(kind)%len(types)]
		records, failed, _ := decode(t, contentType, body)
		var elements []json.RawMessage
		if contentType == typeJSON && json.Unmarshal([]byte(body), &elements) == nil && len(records) > 0 && strings.Count(body, "[")+strings.Count(body, "{") < event.MaxDepth {
			if len(records)+failed != len(elements) {
				t.Fatalf("%d elements give %d records and %d failures", len(elements), len(records), failed)
			}
		}
	})
}
