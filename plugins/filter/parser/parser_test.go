package parser

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
	_ "github.com/runnel-log/runnel/plugins/parser/ltsv"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
)

const (
	asJSON = "key_name log\n<parse>\n@type json\nestimate_current_event false\n</parse>\n"
	keep   = "reserve_data\nremove_key_name_field\n"
)

func build(t testing.TB, params string) plugin.Filter {
	return plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, "@type parser\n"+params)
}

// rejections is a flow that notes what is rejected.
type rejections struct {
	plugin.Flow
	seen []string
}

func (r *rejections) Reject(e *event.Event, _ error) { r.seen = append(r.seen, "rejected "+show(e)) }

func show(e *event.Event) string {
	return fmt.Sprintf("%d %s", e.Time.Sec, e.Record().AppendJSON(nil, e.Arena()))
}

// check filters records of the time 1, and compares what was rejected and what is left. It
// also checks that copies of the events, such as another store would hold, stay as they were.
func check(t *testing.T, params string, records []string, want ...string) {
	t.Helper()
	b, flow := event.NewBatch(), new(rejections)
	var copies []event.Event
	for _, record := range records {
		copies = append(copies, plugintest.Add(t, b, event.Time{Sec: 1}, record).Share())
	}
	build(t, params).Filter(flow, b)
	got := flow.seen
	for i := range b.Events {
		switch e := &b.Events[i]; {
		case e.Err() == nil:
			got = append(got, show(e))
		case !errors.Is(e.Err(), event.ErrDropped):
			got = append(got, "failed "+show(e))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s\n got %.999s\nwant %.999s", params, strings.Join(got, " | "), strings.Join(want, " | "))
	}
	for i := range copies {
		if after := show(&copies[i]); after != "1 "+records[i] && utf8.ValidString(records[i]) {
			t.Errorf("a copy became %.999s", after)
		}
	}
}

func TestTheResultReplacesOrJoinsTheRecord(t *testing.T) {
	in := []string{`{"a":"old","log":"{\"time\":9,\"b\":2,\"a\":\"new\"}","z":0}`}
	check(t, asJSON, in, `9 {"b":2,"a":"new"}`)
	check(t, asJSON+keep, in, `9 {"a":"new","z":0,"b":2}`)
	check(t, asJSON+keep+"reserve_time\ninject_key_prefix p.", in, `1 {"a":"old","z":0,"p.b":2,"p.a":"new"}`)
	check(t, asJSON+"hash_value_field h", in, `9 {"h":{"b":2,"a":"new"}}`)
	check(t, asJSON+"reserve_data", []string{`{"log":"{\"log\":2}","z":0}`}, `1 {"log":2,"z":0}`)
}

func TestANestedFieldIsParsedAndRemoved(t *testing.T) {
	check(t, "key_name $.req.query\nreserve_time\nhash_value_field q\n"+keep+"<parse>\n@type ltsv\ndelimiter &\nlabel_delimiter =\n</parse>",
		[]string{`{"req":{"query":"a=1&b=2","verb":"GET"}}`, `{"req":{"query":""}}`},
		`1 {"req":{"verb":"GET"},"q":{"a":"1","b":"2"}}`, `1 {"req":{},"q":{}}`)
}

func TestEventsThatCannotBeParsed(t *testing.T) {
	const text, missing, badTime, number = `{"log":"text"}`, `{"a":1}`, `{"log":"{\"time\":true}"}`, `{"log":5}`
	in := []string{text, missing, badTime, number}
	check(t, asJSON, in, "failed 1 "+text, "failed 1 "+missing, "failed 1 "+badTime, "failed 1 "+number)
	check(t, asJSON+keep, in, "rejected 1 "+text, "rejected 1 "+missing, "1 "+text, "1 "+missing, "failed 1 "+badTime, "failed 1 "+number)
	check(t, asJSON+keep+"emit_invalid_record_to_error false", in, "1 "+text, "1 "+missing, "failed 1 "+badTime, "failed 1 "+number)
	check(t, asJSON+"emit_invalid_record_to_error false", in)
	check(t, asJSON+keep+"hash_value_field h", in[:1], "rejected 1 "+text, `1 {"log":"text","h":{}}`)
}

func TestTheNoneParserTakesAnyValue(t *testing.T) {
	check(t, "key_name log\nreserve_time\n<parse>\n@type none\n</parse>", []string{`{"log":{"a":1}}`}, `1 {"message":{"a":1}}`)
}

func TestOneFieldGivesSeveralEventsInOrder(t *testing.T) {
	const array = `{"id":2,"log":"[{\"a\":1},7,8,{\"time\":9,\"b\":2}]"}`
	in := []string{`{"id":1,"log":"{}"}`, array, `{"id":3,"log":"[]"}`}
	check(t, asJSON+keep, in, "rejected 1 "+array, `1 {"id":1}`, `1 {"id":2,"a":1}`, "1 "+array, `9 {"id":2,"b":2}`, `1 {"id":3}`)
	check(t, asJSON, in, `1 {}`, `1 {"a":1}`, "failed 1 "+array, `9 {"b":2}`)
}

func TestInvalidSequencesBecomeQuestionMarks(t *testing.T) {
	check(t, "key_name log\nreserve_time\nreplace_invalid_sequence\n<parse>\n@type none\n</parse>",
		[]string{"{\"log\":\"caf\xe9 é \xff\xfe \xe3\x81! \xf0\x9f\"}"}, `1 {"message":"caf? é ?? ?! ?"}`)
}

func TestWideRecordsAreMerged(t *testing.T) {
	var own, parsed []string
	for i := range 100_000 {
		own, parsed = append(own, fmt.Sprintf(`"k%d":0`, i)), append(parsed, fmt.Sprintf(`"k%d":1`, i+1))
	}
	log := fmt.Sprintf(`"log":%q`, "{"+strings.Join(parsed, ",")+"}")
	check(t, asJSON+keep, []string{"{" + log + "," + strings.Join(own, ",") + "}"}, `1 {"k0":0,`+strings.Join(parsed, ",")+"}")
}

// filterBatch returns a function that fills a batch with records of a container's log, and filters it.
func filterBatch(t testing.TB, params, log string) func() {
	f, b := build(t, asJSON+keep+params), event.NewBatch()
	stream, key, text := event.Field{Key: event.NewKey("stream"), Value: event.String("stdout")}, event.NewKey("log"), []byte(log)
	return func() {
		b.Reset()
		for range batchSize {
			b.Add(event.Time{}, append(b.Arena.Record(2), stream, event.Field{Key: key, Value: event.Bytes(text)}))
		}
		f.Filter(nil, b)
	}
}

const (
	batchSize = 100
	jsonLog   = `{"level":"info","msg":"request served","status":200,"took":0.042}`
)

func TestAllocatesNothing(t *testing.T) {
	for _, log := range []string{jsonLog, "[" + jsonLog + "," + jsonLog + "]", "plain text"} {
		run := filterBatch(t, "inject_key_prefix p.\nemit_invalid_record_to_error false", log)
		for range 4 {
			run()
		}
		if n := testing.AllocsPerRun(10, run); n > 0 {
			t.Errorf("%s: %v allocations in a batch", log, n)
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	run := filterBatch(b, "", jsonLog)
	for i := 0; i < b.N; i += batchSize {
		run()
	}
}
