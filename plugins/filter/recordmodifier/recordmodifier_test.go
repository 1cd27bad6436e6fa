package recordmodifier

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func fields(lines ...string) string {
	return "\n<record>\n" + strings.Join(lines, "\n") + "\n</record>\n"
}

func replacing(key, expression, with string) string {
	return "\n<replace>\nkey " + key + "\nexpression " + expression + "\nreplace " + with + "\n</replace>\n"
}

func build(t *testing.T, body string) plugin.Filter {
	return plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, "@type record_modifier\n"+body)
}

func modify(t *testing.T, body, record string) plugintest.Event {
	b := event.NewBatch()
	b.Tag = "a.b"
	e := plugintest.Add(t, b, event.Time{Sec: 100, Nsec: 5e8}, record)
	build(t, body).Filter(nil, b)
	return plugintest.Copy(e)
}

func TestFilter(t *testing.T) {
	for name, c := range map[string]struct{ body, record, want string }{
		"in order":         {fields(`b ${record["a"] + 1}`, `c ${tag_parts[1]}:${record["b"]}`, `d \t#{x}`), `{"a":1}`, `{"a":1,"b":2,"c":"b:2","d":"\\t#{x}"}`},
		"writes":           {"remove_keys _,$.n.x" + fields(`k 1`, `_ ${record["m"] = record.delete("k")}`, `z ${record.size}`), `{"n":{"x":1}}`, `{"n":{},"m":"1","z":3}`},
		"event time":       {fields(`a ${time}`, `b ${time.to_f}`, `c ${Time.at(time).utc.iso8601(1)}`), `{}`, `{"a":100,"b":100.5,"c":"1970-01-01T00:01:40.5Z"}`},
		"prepared":         {`prepare_value require "json"; @m = {"x" => 7}` + fields(`a ${@m[record["a"]]}`), `{"a":"x"}`, `{"a":7}`},
		"record in itself": {fields(`a ${record}`, `b ${record}`), `{"a":1}`, `{"a":{"a":1},"b":{"a":{"a":1}}}`},
		"whitelist":        {"whitelist_keys c, a, z" + fields(`d 4`), `{"a":1,"b":2,"c":3}`, `{"c":3,"a":1,"d":"4"}`},
		"replace":          {replacing("a", `/(?<n>\d)/`, `<\k<n>>`) + replacing("b", "/x/", "y"), `{"a":"1-2","b":null}`, `{"a":"<1>-<2>","b":null}`},
		"convert":          {"char_encoding iso-8859-1:utf-8", "{\"a\":[{\"b\":\"caf\xe9\"},1]}", `{"a":[{"b":"café"},1]}`},
		"one encoding":     {"char_encoding utf-8", `{"a":"é"}`, `{"a":"é"}`},
	} {
		if got := modify(t, c.body, c.record); got.Record != c.want || got.Reason != "" {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestFailureLeavesTheRecordUnchanged(t *testing.T) {
	for body, reason := range map[string]string{
		fields(`a changed`, `b ${1 / 0}`):          "${1 / 0}: divided by 0",
		fields(`b 1`) + replacing("a", "/1/", "2"): `<replace> of "a"`,
	} {
		if got := modify(t, body, `{"a":1}`); got.Record != `{"a":1}` || !strings.Contains(got.Reason, reason) {
			t.Errorf("got %+v, want %s", got, reason)
		}
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for body, want := range map[string]string{
		"remove_keys a\nwhitelist_keys b": "cannot be combined",
		"prepare_value @a = 1 / 0":        "divided by 0",
		"char_encoding utf-8:klingon":     "klingon",
		replacing("a", "/(/", "b"):        "expression",
	} {
		if _, err := plugintest.Build[plugin.Filter](plugin.KindFilter, "@type record_modifier\n"+body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestOutputRoutesUnderATagMadeFromTheChangedRecord(t *testing.T) {
	c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<match in>\n@type record_modifier\ntag ${record[\"to\"]}\nremove_keys a"+
		fields(`to ${record["a"] && "out." + record["a"]}`)+"</match>\n<match out.*>\n@type capture\n</match>")
	if err := c.Send("in", event.Time{Sec: 1}, `{"a":"x"}`, `{"b":1}`, `{"a":"y"}`); err != nil {
		t.Fatal(err)
	}
	if got := c.Await(2); got[0].Tag != "out.x" || got[1].Tag != "out.y" || got[1].Record != `{"to":"out.y"}` {
		t.Errorf("got %+v", got)
	}
	if got := c.DeadLetters(1)[0]; got.Tag != "in" || got.Record != `{"b":1}` {
		t.Errorf("got %+v", got)
	}
}

func TestSteadyPathAllocatesNothing(t *testing.T) {
	f, b := build(t, "remove_keys b"+fields(`c ${record["a"].upcase}`, `d 1`)+replacing("a", `/\d/`, "N")), event.NewBatch()
	sample := plugintest.Add(t, event.NewBatch(), event.NoTime, `{"a":"x1","b":2}`).Record()
	allocations := testing.AllocsPerRun(20, func() {
		for range 50 {
			b.Add(event.Time{}, sample)
		}
		f.Filter(nil, b)
		b.Reset()
	})
	if allocations > 0 {
		t.Errorf("%v allocations a batch", allocations)
	}
}
