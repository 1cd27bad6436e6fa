package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

const capture = "@type capture"

func TestTagPatterns(t *testing.T) {
	tags := strings.Fields("a a.b a.b.c ab b a.c b.c")
	for pattern, want := range map[string]string{
		"a": "a", "a.*": "a.b a.c", "a.**": "a a.b a.b.c a.c", "**.c": "a.b.c a.c b.c", "a.**.c": "a.b.c a.c", "a*": "a ab",
		"{a,b}.c": "a.c b.c", "a.{b.**,c}": "a.b a.b.c a.c", "b a.b": "a.b b", `/a\..+/`: "a.b a.b.c a.c", "": strings.Join(tags, " "),
	} {
		c := plugintest.Start(t, feed+match(pattern, capture)+match("**", "@type null"))
		var got []string
		for _, tag := range tags {
			send(t, c, tag, "{}")
		}
		for _, e := range c.Captured() {
			got = append(got, e.Tag)
		}
		equal(t, pattern+": "+strings.Join(got, " "), pattern+": "+want)
	}
}

func stamp(pattern, mark string) string {
	return section("filter", pattern, "@type record_transformer", section("record", "", `way ${record["way"]}`+mark))
}

func TestFiltersApplyInOrderUpToTheFirstMatch(t *testing.T) {
	c := plugintest.Start(t, feed+stamp("a", "1")+stamp("b", "x")+stamp("**", "2")+match("a", "@type relabel\n@label @NEXT")+stamp("**", "y")+
		section("label", "@NEXT", stamp("**", "3"), match("**", capture)))
	send(t, c, "a", `{"way":"0"}`)
	equal(t, plugintest.Records(c.Captured()), []string{`{"way":"0123"}`})
}

// retag routes a batch again, with the tags that its records name.
type retag struct{}

func init() {
	plugin.RegisterOutput("retag", "", func(plugin.Env, struct{}) (plugin.Output, error) { return retag{}, nil })
}

func (retag) Output(f plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		b.Events[i].Tag = b.Events[i].Record()[0].Value.String()
	}
	f.Route("", b.Events)
}

func TestAlternatingTagsKeepWhatOrderCanBeSeen(t *testing.T) {
	for _, tags := range []int{3, 40} {
		var records []string
		ofTag := make([][]string, tags)
		for n := range 120 {
			records = append(records, fmt.Sprintf(`{"tag":"%d","n":%d}`, n%tags, n))
			ofTag[n%tags] = append(ofTag[n%tags], records[n])
		}
		for keys, want := range map[string][][]string{"tag": ofTag, "": {records}} {
			s := newSink(t)
			c := plugintest.Start(t, feed+match("in", "@type retag")+match("*", s.output(keys)))
			send(t, c, "in", records...)
			c.Stop()
			got := s.chunks()
			equal(t, slices.SortedFunc(slices.Values(got), slices.Compare), slices.SortedFunc(slices.Values(want), slices.Compare))
		}
	}
}

var parseLog = section("filter", "**", "@type parser\nkey_name log", section("parse", "", "@type json"))

func TestABadEventGoesToErrorAlone(t *testing.T) {
	c := plugintest.Start(t, feed+parseLog+match("**", capture)+section("label", "@ERROR", stamp("**", "error"), match("**", capture)))
	send(t, c, "a", `{"log":"{}"}`, `{"log":"no"}`, `{"log":"{\"b\":1}"}`)
	equal(t, plugintest.Records(c.Captured()), []string{`{"log":"no","way":"error"}`, `{}`, `{"b":1}`})
}

func TestWhatEndsNowhereIsADeadLetter(t *testing.T) {
	for reason, config := range map[string]string{
		"no patterns matched": match("other", capture),
		"expected an object":  parseLog + match("**", capture) + section("label", "@ERROR", parseLog, match("**", capture)),
		"route is a loop":     match("**", "@type relabel\n@label @A") + section("label", "@A", match("**", "@type relabel\n@label @ROOT")),
		"the output crashed":  match("**", newSink(t).output("")),
	} {
		c := plugintest.Start(t, feed+config)
		send(t, c, "a", `{"log":"no","crash":1}`)
		letters := c.DeadLetters(1)
		equal(t, len(letters), 1)
		contains(t, letters[0], reason, `{"log":"no","crash":1}`)
	}
}

func TestAnEventThatGoesOnIsNoDeadLetter(t *testing.T) {
	c := plugintest.Start(t, feed+strings.Replace(parseLog, "key_name", "reserve_data\nkey_name", 1)+match("**", capture))
	send(t, c, "a", `{"log":"no"}`)
	equal(t, len(c.Captured()), 1)
	equal(t, c.Status("parser").DeadLetters, 0)
}

func TestOneFileKeepsItsOrderOnEveryCore(t *testing.T) {
	s, c, lines := newSink(t), plugintest.New(t), numbered(0, 200_000)
	must(t, os.WriteFile(filepath.Join(c.Dir, "a.log"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	c.Start(section("source", "", "@type tail\ntag a\npath @DIR@/a.log\nread_from_head\nformat json") + match("a", s.output("", now)))
	s.await(t, c, lines...)
}

func TestRoundRobinFollowsItsWeights(t *testing.T) {
	light, heavy := newSink(t), newSink(t)
	c := plugintest.Start(t, feed+match("**", "@type roundrobin", section("store", "", light.output("", now)), section("store", "", "weight 3", heavy.output("", now))))
	for _, record := range numbered(0, 8) {
		send(t, c, "a", record)
	}
	c.Stop()
	equal(t, []int{len(light.records()), len(heavy.records())}, []int{2, 6})
}

func TestTheStockTdAgentPluginsLoad(t *testing.T) {
	c := plugintest.Start(t, feed+section("source", "", "@type debug_agent\nbind 127.0.0.1\nport 24230")+
		match("td.*.*", "@type tdlog\napikey SECRET\nauto_create_table", section("buffer", "", "@type file\npath @DIR@/td"), section("secondary", "", "@type file\npath @DIR@/failed")))
	send(t, c, "td.a.b", `{"n":1}`)
	equal(t, plugintest.Records(c.DeadLetters(1)), []string{`{"n":1}`})
	contains(t, c.Log(), "debug_agent", "tdlog")
	if strings.Contains(c.Log(), "SECRET") {
		t.Error("the key is logged")
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	tail := section("source", "", "@type tail\n@id in\ntag a\npath a\npos_file @DIR@/pos\nformat none")
	file := match("a", "@type forward", section("server", "", "host 127.0.0.1"), section("buffer", "", "@type file\npath @DIR@/buffer"))
	c := plugintest.New(t)
	err := c.Check(tail + tail + file + file + match("b", "@type stdot") + match("c", "@type relabel\n@label @NXT") + section("label", "@NEXT") +
		match("/d", "@type null\nnever_flsh true\nslow_flush_log_threshold 5\ntime_as_integer true"))
	contains(t, err, `the @id "in" is taken at`, "the position file", "the buffer path", `did you mean "stdout"?`, `did you mean "@NEXT"?`, "must end with /", "| @type stdot")
	contains(t, c.Log(), `did you mean "never_flush"?`)
	equal(t, strings.Count(c.Log(), "[warn]"), 1)
	files, _ := os.ReadDir(c.Dir)
	equal(t, len(files), 1) // the configuration: a check writes nothing
}

func TestManyTagsAreRouted(t *testing.T) {
	c := plugintest.Start(t, feed+match("in", "@type rewrite_tag_filter", section("rule", "", "key n\npattern /(.+)/\ntag out.$1"))+match("out.*", capture))
	records := numbered(0, 40_000) // more than the cache of routes holds
	for part := range slices.Chunk(records, 1000) {
		send(t, c, "in", part...)
	}
	for n, e := range c.Await(len(records)) {
		equal(t, e.Tag, fmt.Sprint("out.", n))
	}
}
