package inject_test

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/inject"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// sections is a filter that only holds the two sections.
type sections struct {
	Inject  inject.Inject  `section:"inject"`
	Extract inject.Extract `section:"extract"`
}

func (*sections) Filter(plugin.Flow, *event.Batch) {}

func init() {
	plugin.RegisterFilter("sections", "", func(_ plugin.Env, s sections) (plugin.Filter, error) { return &s, nil })
}

// build makes one of the sections from parameters with semicolons between them.
func build(t *testing.T, name, params string) *sections {
	body := "@type sections\n<" + name + ">\n" + strings.ReplaceAll(params, ";", "\n") + "\n</" + name + ">"
	return plugintest.MustBuild[*sections](t, plugin.KindFilter, body)
}

func TestInjectLeavesTheEventAloneAndAllocatesNothing(t *testing.T) {
	const record = `{"n":1}`
	for params, want := range map[string]string{
		"": record,
		"time_key t;tag_key g;worker_id_key w;hostname_key h;hostname box": `{"n":1,"h":"box","w":0,"g":"app","t":1700000000.123456}`,
		"tag_key n":                                                 `{"n":"app"}`,
		"time_key t;time_type unixtime":                             `{"n":1,"t":1700000000}`,
		"time_key t;time_type unixtime_millis":                      `{"n":1,"t":1700000000123}`,
		"time_key t;time_type unixtime_nanos":                       `{"n":1,"t":1700000000123456789}`,
		"time_key t;time_type string;utc true;localtime true":       `{"n":1,"t":"2023-11-14T22:13:20Z"}`,
		"time_key t;time_type string;timezone -01;time_format %H%L": `{"n":1,"t":"21123"}`,
	} {
		in, b := &build(t, "inject", params).Inject, event.NewBatch()
		b.Tag = "app"
		var got []byte
		own := plugintest.Add(t, event.NewBatch(), event.NoTime, record).Record()
		allocations := testing.AllocsPerRun(100, func() {
			b.Reset()
			e := b.Add(event.Time{Sec: 1700000000, Nsec: 123456789}, own)
			got = in.Record(e).AppendJSON(got[:0], b.Arena)
		})
		if after := plugintest.Copy(&b.Events[0]).Record; string(got) != want || after != record || allocations > 0 {
			t.Errorf("%s: got %s, left %s, with %v allocations", params, got, after, allocations)
		}
	}
}

func TestNanosecondsBeyond64BitsStayExact(t *testing.T) {
	e := plugintest.Add(t, event.NewBatch(), event.Time{Sec: 1e10, Nsec: 7}, `{"n":1}`)
	r := build(t, "inject", "time_key n;time_type unixtime_nanos").Inject.Record(e)
	if got := string(r.AppendJSON(nil, e.Arena())); got != `{"n":10000000000000000007}` {
		t.Error(got)
	}
}

func TestExtract(t *testing.T) {
	const record = `{"g":7,"t":"1700000000.5"}`
	for _, c := range []struct {
		params     string
		start, end event.Time
		tag, left  string
		fails      bool
	}{
		{"tag_key g;time_key t", event.NoTime, event.Time{Sec: 1700000000, Nsec: 5e8}, "7", `{}`, false},
		{"tag_key g;keep_tag_key;time_key t;keep_time_key;time_type unixtime", event.NoTime, event.Time{Sec: 1700000000}, "7", record, false},
		{"tag_key none;time_key none", event.NoTime, event.NoTime, "", record, false},
		{"time_key t", event.Time{Sec: 5}, event.Time{Sec: 5}, "", record, false},
		{"time_key t;time_type string;time_format %b %d", event.NoTime, event.NoTime, "", record, true},
	} {
		x, e := &build(t, "extract", c.params).Extract, plugintest.Add(t, event.NewBatch(), c.start, record)
		tag, found := x.Tag(e)
		err := x.Time(e)
		if got := plugintest.Copy(e); string(tag) != c.tag || found != (c.tag != "") || got.Time != c.end || got.Record != c.left || (err != nil) != c.fails {
			t.Errorf("%s: got tag %q, %+v, %v", c.params, tag, got, err)
		}
	}
}
