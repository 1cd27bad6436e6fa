package prometheus_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/metrics"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/filter/prometheus"
)

// flow keeps the reasons of rejected events.
type flow struct {
	plugin.Flow
	rejected []string
}

func (*flow) InOrder()                           {}
func (f *flow) Reject(_ *event.Event, err error) { f.rejected = append(f.rejected, err.Error()) }

func metric(body string) string {
	return "@type prometheus\n<metric>\nname m\ndesc M.\n" + body + "\n</metric>"
}

func batchOf(tb testing.TB, records ...string) *event.Batch {
	b := event.NewBatch()
	b.Tag = "a.b.c"
	for _, record := range records {
		plugintest.Add(tb, b, event.Time{}, record)
	}
	return b
}

func samplesOf(p any) string {
	var page metrics.Page
	var text strings.Builder
	p.(metrics.Exposer).Expose(&page, nil)
	_, _ = page.WriteTo(&text) // a builder never fails
	return strings.Join(strings.Split(strings.TrimSpace(text.String()), "\n")[2:], "\n")
}

// measure returns the samples that a <metric> makes of records, and the reasons of the records that it rejects.
func measure(t *testing.T, body string, records ...string) (string, []string) {
	t.Helper()
	filter, f := plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, metric(body)), new(flow)
	b := batchOf(t, records...)
	filter.Filter(f, b)
	b.Reset()
	return samplesOf(filter), f.rejected
}

func TestLabelValues(t *testing.T) {
	record := `{"s":"x","n":1.5,"nil":null,"list":[1,2],"map":{"k":"v"},"tag":"own","tag_parts":[7,7,7,7],"long":"` + strings.Repeat("é", 600) + `"}`
	for template, want := range map[string]string{
		"${tag}/${worker_id}":                   "a.b.c/0",
		"${tag_parts[0]}${tag_parts[-1]}":       "ac",
		"${tag_prefix[1]} ${tag_prefix[2]}":     "a.b a.b.c",
		"${tag_suffix[0]} ${tag_suffix[1]}":     "c b.c",
		"${tag_parts[3]}${tag_prefix[-1]}":      "${tag_parts[3]}${tag_prefix[-1]}",
		"<${s}|${n}|${nil}>":                    "<x|1.5|>",
		`${list[0]}${list[-1]}${map["k"]}`:      "12v",
		"${missing} ${list} ${list[2]} ${s[0]}": "${missing} ${list} ${list[2]} ${s[0]}",
		"$.map.k":                               "v",
		"$.list":                                "[1, 2]",
		"$.missing":                             "",
		"$.long":                                strings.Repeat("é", metrics.LongestValue/2),
	} {
		if got, _ := measure(t, "type counter\n<labels>\nl "+template+"\n</labels>", record); got != `m{l="`+want+`"} 1.0` {
			t.Errorf("%s gives %s, not %s", template, got, want)
		}
	}
}

func TestValuesThatAreNoNumbersAreRejected(t *testing.T) {
	got, rejected := measure(t, "type counter\nkey v", `{"v":1}`, `{"v":"2.5"}`, `{}`, `{"v":null}`, `{"v":"-"}`, `{"v":"NaN"}`, `{"v":[1]}`, `{"v":-1}`)
	if got != "m 3.5" || len(rejected) != 4 || !strings.Contains(rejected[0], "a finite number in v") || !strings.Contains(rejected[3], "cannot go down") {
		t.Errorf("got %s, and the rejections %q", got, rejected)
	}
}

func TestSeriesBeyondTheLimitShareOne(t *testing.T) {
	var records []string
	for i := range 5000 {
		records = append(records, fmt.Sprintf(`{"user":%d}`, i%1000))
	}
	got, _ := measure(t, "type counter\nmax_series 2\n<labels>\nuser $.user\n</labels>", records...)
	if want := "m{user=\"0\"} 5.0\nm{user=\"1\"} 5.0\nm{overflow=\"true\"} 4990.0"; got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestRefusals(t *testing.T) {
	for body, want := range map[string]string{
		"type counter\nname a-b":                                           "a metric's name",
		"type counter\n<labels>\na.b x\n</labels>":                         "a label's name",
		"type histogram\nkey v\nbuckets 2,1":                               "not above",
		"type histogram\nkey v\nbuckets 1,x":                               "not a finite number",
		"type histogram\nkey v\n<labels>\nle 1\n</labels>":                 "called le",
		"type counter\ninitialized true\n<labels>\nl $.l\n</labels>":       "needs its value in each <initlabels>",
		"type counter\ninitialized true\n<initlabels>\nl x\n</initlabels>": "none of the labels",
		"type counter\n</metric>\n<metric>\nname m\ndesc N.\ntype counter": "declared already",
	} {
		if _, err := plugintest.Build[plugin.Filter](plugin.KindFilter, metric(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, not %q", body, err, want)
		}
	}
}

func TestPluginsShareAMetricAndTheOutputKeepsWhatItCannotCount(t *testing.T) {
	section := func(labels string) string { return metric("type counter\nkey v\n<labels>\n" + labels + "\n</labels>") }
	config := "<source>\n@type feed\n</source>\n<filter a>\n@id first\n" + section("x 1\ny 2") + "\n</filter>\n<match *>\n@id last\n" + section("y 2\nx 1") + "\n</match>"
	c := plugintest.Start(t, config)
	for tag, record := range map[string]string{"a": `{"v":1}`, "b": `{"v":"many"}`} {
		if err := c.Send(tag, event.Time{}, record); err != nil {
			t.Fatal(err)
		}
	}
	if got := samplesOf(c.Status("first").Plugin); got != `m{x="1",y="2"} 2.0` {
		t.Errorf("got %s", got)
	}
	if letters := c.DeadLetters(1); letters[0].Record != `{"v":"many"}` || c.Status("last").Filtered != 1 {
		t.Errorf("the dead letters are %v, and the output's status is %+v", letters, c.Status("last"))
	}
	if err := c.Reload(strings.ReplaceAll(config, "type counter", "type gauge")); err != nil {
		t.Errorf("a reload cannot change a metric's type: %v", err)
	}
}

func busyFilter(tb testing.TB) (filterOnce func(), events int) {
	filter := plugintest.MustBuild[plugin.Filter](tb, plugin.KindFilter,
		metric("type histogram\nkey took\n<labels>\ntag ${tag_parts[1]}\nhost ${hostname}\ncode ${code}\nmethod $.method\n</labels>"))
	var records []string
	for i := range 128 {
		records = append(records, fmt.Sprintf(`{"method":"GET","code":%d,"took":"0.%d"}`, 200+i%5, i))
	}
	f, b := new(flow), batchOf(tb, records...)
	return func() { filter.Filter(f, b) }, len(records)
}

func TestNoAllocations(t *testing.T) {
	filterOnce, _ := busyFilter(t)
	if n := testing.AllocsPerRun(20, filterOnce); n > 0 {
		t.Errorf("%v allocations a batch", n)
	}
}

func BenchmarkFilter(b *testing.B) {
	filterOnce, events := busyFilter(b)
	for b.Loop() {
		filterOnce()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
}
