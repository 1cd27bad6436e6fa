package grep

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func rule(section, key, pattern string) string {
	return fmt.Sprintf("<%s>\nkey %s\npattern %s\n</%[1]s>\n", section, key, pattern)
}

func group(section string, rules ...string) string {
	return fmt.Sprintf("<%s>\n%s</%[1]s>\n", section, strings.Join(rules, ""))
}

// kept returns a + for each record that passes and a - for each that is dropped.
func kept(t *testing.T, params string, records ...string) string {
	t.Helper()
	b := event.NewBatch()
	for _, record := range records {
		plugintest.Add(t, b, event.Time{}, record)
	}
	plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, "@type grep\n"+params).Filter(nil, b)
	var marks strings.Builder
	for i := range b.Events {
		switch err := b.Events[i].Err(); {
		case err == nil:
			marks.WriteByte('+')
		case errors.Is(err, event.ErrDropped):
			marks.WriteByte('-')
		default:
			t.Fatal(err)
		}
	}
	return marks.String()
}

func TestHowRulesCombine(t *testing.T) {
	keepA, keepB, dropA, dropB := rule("regexp", "a", "/1/"), rule("regexp", "b", "1"), rule("exclude", "a", "/1/"), rule("exclude", "b", "1")
	for params, want := range map[string]string{
		"":                                      "++++",
		keepA + keepB:                           "---+",
		dropA + dropB:                           "+---",
		keepA + dropB:                           "-+--",
		group("and", keepA, keepB):              "---+",
		group("and", dropA, dropB):              "+++-",
		group("or", keepA, keepB):               "-+++",
		group("or", dropA, dropB):               "+---",
		group("or", keepA) + group("or", keepB): "-+++",
		"regexp1 a ^1$\nexclude7 b 1|x y":       "-+--",
	} {
		if got := kept(t, params, `{}`, `{"a":1}`, `{"b":"1"}`, `{"a":1,"b":1}`); got != want {
			t.Errorf("%s\ngot %s, want %s", params, got, want)
		}
	}
}

func TestAnyValueIsMatchedAsText(t *testing.T) {
	params := rule("regexp", "$.a.b", `/\A(|true|\[1, nil\])\z/`)
	if got := kept(t, params, `{}`, `{"a":{"b":null}}`, `{"a":{"b":true}}`, `{"a":{"b":[1,null]}}`, `{"a":{"b":0}}`); got != "++++-" {
		t.Errorf("got %s", got)
	}
}

func TestRefusals(t *testing.T) {
	keep := rule("regexp", "a", "1")
	for params, want := range map[string]string{
		keep + keep:                                  "have the key a",
		"regexp1 a 2\n" + keep:                       "have the key a",
		keep + group("and", keep):                    "have the key a",
		group("or", keep, rule("exclude", "b", "1")): "not both",
		"exclude1 a":                                 "a key and a pattern",
		"exclude1 a (":                               "never closed",
		rule("exclude", "a", "/health"):              "closing slash",
	} {
		if _, err := plugintest.Build[plugin.Filter](plugin.KindFilter, "@type grep\n"+params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", params, err, want)
		}
	}
}

func TestAnEventThatSpendsTheBudgetIsADeadLetterAndTheRestFlow(t *testing.T) {
	c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<filter>\n@type grep\n"+rule("regexp", "m", `/^(a+)+\1$/`)+"</filter>\n<match>\n@type capture\n</match>")
	costly := `{"m":"` + strings.Repeat("a", 100) + `!"}`
	if err := c.Send("app", event.Time{}, `{"m":"aa"}`, costly, `{"m":"aaa"}`); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(plugintest.Records(c.Await(2)), ""); got != `{"m":"aa"}{"m":"aaa"}` {
		t.Errorf("got %s", got)
	}
	if letter := c.DeadLetters(1)[0]; letter.Record != costly || !strings.Contains(letter.Reason, "too many steps") {
		t.Errorf("got the dead letter %+v", letter)
	}
}

func TestFilteringAllocatesNothing(t *testing.T) {
	f := plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, "@type grep\n"+rule("regexp", "level", "/^(warn|error)$/i")+rule("exclude", "path", `/^\/health/`))
	b := event.NewBatch()
	plugintest.Add(t, b, event.Time{}, `{"level":"WARN","path":"/cart"}`)
	plugintest.Add(t, b, event.Time{}, `{"level":"WARN","path":"/health"}`)
	if n := testing.AllocsPerRun(10, func() { f.Filter(nil, b) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
