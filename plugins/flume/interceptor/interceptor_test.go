package interceptor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

const (
	dates  = "regex_extractor\nregex '^(\\S+) (.*)'\nserializers s1 s2\nserializers.s1.name app\nserializers.s2.name timestamp\nserializers.s2.type " + serializerClass + "MillisSerializer\n"
	zoned  = dates + "serializers.s2.pattern d/M/yyyy H:mm Z"
	either = "regex_extractor\nregex (a)|(b)\nserializers s1 s2\nserializers.s1.name first\nserializers.s2.name second"
)

// shared are the headers that all events start with. As a source's may, they have room to spare.
var shared = append(make(event.Record, 0, 8), event.Field{Key: event.NewKey("id"), Value: event.String("7")})

// The recorded cases compare the rest with Flume. The results are patterns for the headers, the body and any failure.
var examples = []struct{ params, body, want string }{
	{"timestamp", "x", `\{id=7, timestamp=\d{13}\} x`},
	{"host\nuseIP false", "x", `\{(host=\S+, )?id=7\} x`},
	{"static\nkey id\nvalue 8", "x", `\{id=7\} x`},
	{"static\nkey id\nvalue 8\npreserveExisting false", "x", `\{id=8\} x`},
	{"uuid", "x", `\{id=7\} x`},
	{"uuid\npreserveExisting false\nprefix n-", "x", `\{id=n-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}\} x`},
	{"remove_header\nmatching i", "x", `\{id=7\} x`},
	{"remove_header\nfromList a ,id", "x", `\{\} x`},
	{"regex_filter\nregex ^x", "\xffx", `\{id=7\} .x: .*dropped.*`},
	{either, "b", `\{id=7, second=b\} b`},
	{zoned, "shop 9/3/2014 7:20 -0700", `\{app=shop, id=7, timestamp=1394374800000\} shop .*0700`},
	{"search_replace\nsearchPattern (?<w>b+)\nreplaceString (${w}$0)", "abbcb", `\{id=7\} a\(bbbb\)c\(bb\)`},
}

func intercept(f plugin.Filter, b *event.Batch, body []byte) *event.Event {
	b.Reset()
	flume.Add(b, body, shared)
	f.Filter(nil, b)
	return &b.Events[0]
}

func build(t *testing.T, params string) plugin.Filter {
	t.Helper()
	return plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, "@type flume_"+params)
}

func describe(e *event.Event) string {
	text := string(flume.AppendHeaders(nil, e)) + " " + string(flume.Body(e))
	if e.Err() != nil {
		text += ": " + e.Err().Error()
	}
	return text
}

func TestInterceptorsChangeOnlyTheirEventAndAllocateNothing(t *testing.T) {
	for _, e := range examples {
		f, b, body := build(t, e.params), event.NewBatch(), []byte(e.body)
		if got := describe(intercept(f, b, body)); !regexp.MustCompile("^" + e.want + "$").MatchString(got) {
			t.Errorf("%q: got %s, want %s", e.params, got, e.want)
		}
		if string(shared[0].Value.Bytes()) != "7" || !shared[:2][1].Value.IsNil() || string(body) != e.body {
			t.Fatalf("%q changes what other events share", e.params)
		}
		if n := testing.AllocsPerRun(10, func() { intercept(f, b, body) }); n > 0 {
			t.Errorf("%q: %v allocations", e.params, n)
		}
	}
}

func TestEachEventGetsItsOwnUUID(t *testing.T) {
	f, b := build(t, "uuid\nheaderName u"), event.NewBatch()
	flume.Add(b, nil, nil)
	flume.Add(b, nil, nil)
	f.Filter(nil, b)
	if describe(&b.Events[0]) == describe(&b.Events[1]) {
		t.Errorf("both are %s", describe(&b.Events[0]))
	}
}

func TestAnExtractedTimestampBecomesTheEventsTime(t *testing.T) {
	if e := intercept(build(t, zoned), event.NewBatch(), []byte("shop 9/3/2014 7:20 -0700")); e.Time != (event.Time{Sec: 1394374800}) {
		t.Errorf("got %v", e.Time)
	}
}

func TestReplacingKeepsTheEncoding(t *testing.T) {
	for charset, c := range map[string][2]string{"ISO-8859-1": {"caf\xe9 \xe0", "caf\xc9 \xe0"}, "UTF-8": {"café \xff", "cafÉ \xff"}} {
		f := build(t, "search_replace\nsearchPattern é\nreplaceString É\ncharset "+charset)
		if got := flume.Body(intercept(f, event.NewBatch(), []byte(c[0]))); string(got) != c[1] {
			t.Errorf("%s: got %q", charset, got)
		}
	}
}

func TestABadEventFailsUnchanged(t *testing.T) {
	for _, c := range []struct{ params, body, reason string }{
		{zoned, "shop yesterday", `the header timestamp: invalid time "yesterday"`},
		{`regex_filter` + "\n" + `regex '^(a+)+\1$'`, strings.Repeat("a", 100) + "!", "too many steps"},
		{"search_replace\nsearchPattern a\nreplaceString " + strings.Repeat("b", 1<<10), strings.Repeat("a", 65<<10), "longer than 64 MB"},
	} {
		got := describe(intercept(build(t, c.params), event.NewBatch(), []byte(c.body)))
		if reason, unchanged := strings.CutPrefix(got, "{id=7} "+c.body+": "); !unchanged || !strings.Contains(reason, c.reason) {
			t.Errorf("got %.200s, want %s", got, c.reason)
		}
	}
}

func TestRefusals(t *testing.T) {
	const replace = "search_replace\nsearchPattern (a)\nreplaceString "
	for params, want := range map[string]string{
		replace + "$2":              "$2 is not a group",
		replace + "${x}":            `no group named "x"`,
		replace + "5$":              "it ends in $",
		"regex_filter\nregex *.log": "nothing to repeat",
		"regex_extractor\nregex (a)\nserializers s1": "serializers.s1.name is missing",
		dates:                                    "serializers.s2.pattern is missing",
		dates + "serializers.s2.pattern yyyy-ww": "the letter w",
		either + "\nserializers.s1.type com.acme.Upper": "com.acme.Upper is a Java class",
	} {
		if _, err := plugintest.Build[plugin.Filter](plugin.KindFilter, "@type flume_"+params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", params, err, want)
		}
	}
}

func FuzzReplacement(f *testing.F) {
	f.Add(`$1$10\$${name}\\`)
	f.Fuzz(func(t *testing.T, text string) {
		groups := []string{"", "", "name"}
		pieces, _ := parseReplacement(text, groups)
		for _, p := range pieces {
			if p.group < noGroup || p.group >= len(groups) {
				t.Errorf("%q names the group %d", text, p.group)
			}
		}
		pieces, err := parseReplacement(strings.NewReplacer(`\`, `\\`, `$`, `\$`).Replace(text), groups)
		var plain strings.Builder
		for _, p := range pieces {
			plain.WriteString(p.text)
		}
		if err != nil || plain.String() != text {
			t.Errorf("%q, once quoted, reads as %q, %v", text, plain.String(), err)
		}
	})
}

func TestEventsOfOneBatchKeepTheirOwnHeaders(t *testing.T) {
	other := event.Record{{Key: event.NewKey("id"), Value: event.String("8")}}
	stamped := event.Record{{Key: flume.TimestampKey, Value: event.String("1000")}}
	b := event.NewBatch()
	for _, headers := range []event.Record{nil, shared, shared, other, stamped, nil} {
		flume.Add(b, nil, headers)
	}
	build(t, "static\nkey timestamp\nvalue 5000").Filter(nil, b)
	var got []string
	for i := range b.Events {
		got = append(got, fmt.Sprint(describe(&b.Events[i]), b.Events[i].Time.Sec))
	}
	want := []string{
		"{timestamp=5000} 5", "{id=7, timestamp=5000} 5", "{id=7, timestamp=5000} 5", "{id=8, timestamp=5000} 5", "{timestamp=1000} 1", "{timestamp=5000} 5",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
