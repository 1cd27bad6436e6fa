package rewritetagfilter

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func rule(pattern, tag string, more ...string) string {
	return fmt.Sprintf("<rule>\nkey k\npattern %s\ntag %s\n%s\n</rule>\n", pattern, tag, strings.Join(more, "\n"))
}

func configuration(params string) string {
	return "<source>\n@type feed\n</source>\n<match in.**>\n@type rewrite_tag_filter\n" + params + "\n</match>\n<match **>\n@type capture\n</match>\n"
}

// send emits an event tagged in.web.eu for each value of k.
func send(t *testing.T, c *plugintest.Collector, values ...string) {
	t.Helper()
	var records []string
	for _, value := range values {
		records = append(records, fmt.Sprintf(`{"k":%q}`, value))
	}
	if err := c.Send("in.web.eu", event.Time{}, records...); err != nil {
		t.Fatal(err)
	}
}

func TestNewTags(t *testing.T) {
	host, _ := os.Hostname()
	for name, c := range map[string]struct{ params, values, want string }{
		"the first rule wins":   {rule("/a/", "one") + rule("/./", "two"), "ab,b", "one two"},
		"no rule drops":         {rule("/^a?$/", "one"), "b,,a", "one"},
		"an unchanged tag":      {rule("/a/", "${tag}") + rule("/./", "two"), "a,b", "two"},
		"groups":                {rule(`/(\w)(-)?(\d)/`, "$3.$2$1$4"), "a1,b-2", "1.a 2.-b"},
		"capitals":              {"capitalize_regex_backreference\n" + rule(`/(\S+)(!)?/`, "x.$1$2"), "éCOLE", "x.École"},
		"inverted":              {rule("/(a)/", "not.$1", "invert"), "a,,b", "not.$1 not.$1"},
		"placeholders":          {rule("/a/", "${tag_parts[2]}.__TAG__.${tag_parts[3]}${nothing}__HOSTNAME__"), "a", "eu.in.web.eu." + host},
		"data stays text":       {rule("/(.+)/", "x.$1"), "${hostname}$1", "x.${hostname}$1"},
		"a prefix":              {"remove_tag_prefix in\n" + rule("/a/", "${tag}.${tag_parts[0]}"), "a", "web.eu.web"},
		"a pattern":             {"remove_tag_regexp /n\\.w/\n" + rule("/a/", "${tag}"), "a", "ieb.eu"},
		"a hostname command":    {"hostname_command echo node-7\n" + rule("/a/", "${hostname}"), "a", "node-7"},
		"batches group by tag":  {rule("/(.)/", "$1"), "a,b,a,b", "a a b b"},
		"records keep in order": {"emit_mode record\n" + rule("/(.)/", "$1"), "a,b,a,b", "a b a b"},
		"coming back":           {"remove_tag_prefix in\n" + rule(`/(\d)/`, "in.$1") + rule("/(.)/", "$1.${tag}"), "1,a", "a.web.eu"},
		"old rules":             {"rewriterule2 k !^a x.other\nrewriterule1 k ^(b) c$  x.$1\nrewriterule100 k \"a\" x.a", "b c,d,a", "x.b x.other x.a"},
	} {
		t.Run(name, func(t *testing.T) {
			collector := plugintest.Start(t, configuration(c.params))
			send(t, collector, strings.Split(c.values, ",")...)
			collector.Stop()
			var tags []string
			for _, e := range collector.Captured() {
				tags = append(tags, e.Tag)
			}
			if got := strings.Join(tags, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEachStrayByteInAGroupBecomesAQuestionMark(t *testing.T) {
	if got := new(output).appendGroup(nil, []byte("a\xff\xffb\xe6\x97")); string(got) != "a??b?" {
		t.Errorf("got %q", got)
	}
}

func TestARulesLabelTakesEvenAnUnchangedTag(t *testing.T) {
	c := plugintest.Start(t, configuration(rule("/a/", "${tag}", "label @OTHER"))+"<label @OTHER>\n<match in.**>\n@type capture\n</match>\n</label>")
	send(t, c, "a")
	if got := c.Await(1)[0].Tag; got != "in.web.eu" {
		t.Errorf("got %s", got)
	}
}

func TestALoopAndASpentBudgetEndInDeadLetters(t *testing.T) {
	c := plugintest.Start(t, configuration(rule("/loop/", "${tag}.again")+rule(`/^(a+)+\1$/`, "out")))
	send(t, c, "loop", strings.Repeat("a", 100)+"!", "aa")
	reasons := fmt.Sprint(c.DeadLetters(2))
	if !strings.Contains(reasons, "is a loop") || !strings.Contains(reasons, "too many steps") || c.Await(1)[0].Tag != "out" {
		t.Errorf("got %s and %v", reasons, c.Captured())
	}
}

func TestDoubtfulPlaceholdersAreWarnedOf(t *testing.T) {
	c := plugintest.Start(t, configuration(rule("/a/", "${tags}.$1.${tag_parts[0..1]}")))
	for _, want := range []string{"${tags} stands for nothing", "$1 stands for nothing", "stays as it is"} {
		if !strings.Contains(c.Log(), want) {
			t.Errorf("the log lacks %q:\n%s", want, c.Log())
		}
	}
}

func TestRefusals(t *testing.T) {
	for params, want := range map[string]string{
		"":                                 "at least one <rule>",
		rule("/a/", "x") + rule("a", "y"):  "could never apply",
		rule("/a/", "x", "label @NOWHERE"): "@NOWHERE",
		"rewriterule1 k x":                 "a key, a pattern and a tag",
		"rewriterule1 k":                   "a key, a pattern and a tag",
		"remove_tag_prefix a\nremove_tag_regexp /a/\n" + rule("/a/", "x"): "together with remove_tag_prefix",
	} {
		if err := plugintest.New(t).Check(configuration(params)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", params, err, want)
		}
	}
}

type countingFlow struct {
	plugin.Flow
	routed int
}

func (f *countingFlow) Route(_ plugin.Label, events []event.Event) { f.routed += len(events) }

func TestRetaggingAllocatesNothing(t *testing.T) {
	o := plugintest.MustBuild[plugin.Output](t, plugin.KindOutput, "@type rewrite_tag_filter\nremove_tag_regexp /^in./\n"+rule(`/^(\w+)/`, "$1.${tag_parts[1]}"))
	key, values := event.NewKey("k"), []event.Value{event.String("a"), event.String("b"), event.String("a")}
	b, flow := event.NewBatch(), new(countingFlow)
	b.Tag = "in.web.eu"
	n := testing.AllocsPerRun(50, func() {
		b.Reset()
		for _, value := range values {
			b.Add(event.Time{}, append(b.Arena.Record(1), event.Field{Key: key, Value: value}))
		}
		o.Output(flow, b)
	})
	if n > 0 || flow.routed != 51*len(values) {
		t.Errorf("%v allocations; %d events were routed", n, flow.routed)
	}
}
