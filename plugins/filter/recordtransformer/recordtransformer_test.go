package recordtransformer

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func build(tb testing.TB, params, fields string) plugin.Filter {
	return plugintest.MustBuild[plugin.Filter](tb, plugin.KindFilter, "@type record_transformer\n"+params+"\n<record>\n"+fields+"\n</record>")
}

func transform(t *testing.T, params, fields, record string) plugintest.Event {
	b := event.NewBatch()
	b.Tag = "a.b.c"
	e := plugintest.Add(t, b, event.Time{Sec: 100}, record)
	other := e.Share()
	build(t, params, fields).Filter(nil, b)
	if got := plugintest.Copy(&other).Record; got != record {
		t.Errorf("another store's copy became %s", got)
	}
	return plugintest.Copy(e)
}

func TestFields(t *testing.T) {
	for name, c := range map[string]struct{ params, fields, record, want string }{
		"constants":        {"", "a 1\nj {\"k\":[2]}\nt '[x'", `{"a":0,"b":0}`, `{"a":"1","b":0,"j":{"k":[2]},"t":"[x"}`},
		"tag":              {"", "p ${tag_parts[-1]}|${tag_prefix[1]}|${tag_suffix[1]}|${tag_parts[3]}|${tag}", `{}`, `{"p":"c|a.b|b.c||a.b.c"}`},
		"incoming record":  {"", "a ${record[\"b\"]}\nb ${record[\"a\"]}", `{"a":1,"b":[2]}`, `{"a":[2],"b":1}`},
		"untyped":          {"auto_typecast false", "b ${record[\"a\"]}", `{"a":1}`, `{"a":1,"b":"1"}`},
		"unknown":          {"", "b ${record['a']}\nc x__OLD__", `{"a":1}`, `{"a":1,"b":null,"c":"x"}`},
		"computed names":   {"", `${record["a"]}_x {"${tag}":["${record[\"a\"]}"]}`, `{"a":1}`, `{"a":1,"1_x":{"a.b.c":[1]}}`},
		"data stays data":  {"", "b <${record[\"a\"]}>", `{"a":"${tag}"}`, `{"a":"${tag}","b":"<${tag}>"}`},
		"renew and keep":   {"renew_record\nkeep_keys c,a,z", "d ${record[\"b\"]}", `{"a":1,"b":2,"c":3}`, `{"c":3,"a":1,"d":2}`},
		"remove":           {"remove_keys a,$.n.x,t", "t 1", `{"a":1,"n":{"x":1,"y":2}}`, `{"n":{"y":2}}`},
		"ruby escapes":     {"enable_ruby", `b 'x\ty${1 + 1}'`, `{}`, `{"b":"x\ty2"}`},
		"record in itself": {"enable_ruby", "a ${record}", `{"a":1}`, `{"a":{"a":1}}`},
		"only nested writes show": {
			"enable_ruby", "n2 ${record[\"n\"]}\nw ${record[\"top\"] = record[\"n\"][\"x\"] = 5}",
			`{"n":{}}`, `{"n":{"x":5},"n2":{"x":5},"w":5}`,
		},
	} {
		if got := transform(t, c.params, c.fields, c.record); got.Record != c.want || got.Reason != "" {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestFailureLeavesTheRecordUnchangedAndNamesItsCause(t *testing.T) {
	const record = `{"n":{"x":1},"s":"a"}`
	for _, c := range []struct{ params, fields, reason string }{
		{"enable_ruby", "a ${record[\"n\"].clear; record[\"s\"] << 'b'}\nb ${record[\"z\"].upcase}", `${record["z"].upcase}: undefined method 'upcase' for nil`},
		{"enable_ruby", "a ${record[\"n\"][\"r\"] = record; 1}", "holds itself"},
		{"renew_time_key n", "s changed", `renew_time_key: the object in "n"`},
	} {
		if got := transform(t, c.params, c.fields, record); got.Record != record || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: got %+v", c.fields, got)
		}
	}
}

func TestTimeIsRenewedFromAFieldThatIsThenRemoved(t *testing.T) {
	got := transform(t, "renew_time_key t\nremove_keys t", `t ${record["at"]}`, `{"at":"7.25"}`)
	if want := (event.Time{Sec: 7, Nsec: 25e7}); got.Time != want || got.Record != `{"at":"7.25"}` {
		t.Errorf("got %+v", got)
	}
}

func TestEveryMistakeIsReportedAtLoad(t *testing.T) {
	_, err := plugintest.Build[plugin.Filter](plugin.KindFilter,
		"@type record_transformer\nenable_ruby\nkeep_keys a\n<record>\na ${tag.upcsae}\nb ${1 +}\n</record>")
	for _, want := range []string{"renew_record", `did you mean "upcase"`, "expected a value"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in: %v", want, err)
		}
	}
}

var workloads = []struct{ name, params, fields string }{
	{"constants", "", "host box\nsource nginx"},
	{"placeholders", "remove_keys count", "app ${tag_parts[1]}\nline ${record[\"level\"]} at ${time}"},
	{"ruby", "enable_ruby", `share ${record["count"] * 100 / record["total"]}
		name ${record["level"].downcase}
		kind ${record["total"] > 5 ? "many" : "few"}
		agent ${record.dig("client", "agent") || "none"}`},
}

const batchSize = 100

func runner(tb testing.TB, params, fields string) func() {
	f, b := build(tb, params, fields), event.NewBatch()
	sample := plugintest.Add(tb, event.NewBatch(), event.NoTime,
		`{"level":"INFO","message":"served","status":200,"total":10,"count":4,"client":{"ip":"192.0.2.1","agent":"curl"}}`).Record()
	b.Tag = "app.web"
	return func() {
		for range batchSize {
			b.Add(event.Time{Sec: 100}, sample.Clone(b.Arena))
		}
		f.Filter(nil, b)
		if b.Events[0].Err() != nil {
			tb.Fatal(b.Events[0].Err())
		}
		b.Reset()
	}
}

func TestSteadyPathAllocatesNothing(t *testing.T) {
	for _, w := range workloads {
		if allocations := testing.AllocsPerRun(20, runner(t, w.params, w.fields)); allocations > 0 {
			t.Errorf("%s: %v allocations a batch", w.name, allocations)
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			run := runner(b, w.params, w.fields)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batchSize), "ns/event")
		})
	}
}
