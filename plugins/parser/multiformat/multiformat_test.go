package multiformat

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/filter/parser"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
	_ "github.com/runnel-log/runnel/plugins/parser/regexp"
)

const (
	jsonThenText = `@type multi_format
		<pattern>
			format json
			format_name structured
		</pattern>
		<format>
			format /^(?<time>\S+) took (?<ms>\d+)$/
			time_format %s
			types ms:integer
		</format>
	`
	catchAll = "<pattern>\nformat none\n</pattern>\n"
)

func TestTheFirstPatternThatParsesWins(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, jsonThenText+catchAll), map[string]string{
		`{"a":1}`:           `{"a":1}`,
		`[{"a":1},{"a":2}]`: `{"a":1}` + "\n" + `{"a":2}`,
		`[1,{"a":2}]`:       `{"message":"[1,{\"a\":2}]"}`,
		"60 took 5":         `1970-01-01T00:01:00Z {"ms":5}`,
		"noon took 5":       `{"message":"noon took 5"}`,
		"42":                `{"message":"42"}`,
	})
	parsingtest.Check(t, parsingtest.New(t, jsonThenText), map[string]string{"noon took 5": "no match"})
}

func TestFormatKeyHoldsThePatternsName(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, jsonThenText+"format_key kind"), map[string]string{
		`{"a":1}`:   `{"a":1,"kind":"structured"}`,
		"60 took 5": `1970-01-01T00:01:00Z {"ms":5,"kind":null}`,
	})
}

func TestAValueThatIsNoTextGoesToAPatternThatTakesIt(t *testing.T) {
	b := event.NewBatch()
	err := parsingtest.New(t, jsonThenText+catchAll).(parsing.ValueParser).ParseValue(b, event.Int(7))
	if err != nil || len(b.Events) != 1 || plugintest.Copy(&b.Events[0]).Record != `{"message":7}` {
		t.Errorf("got %d events, %v", len(b.Events), err)
	}
}

func TestRefusals(t *testing.T) {
	for sections, want := range map[string]string{
		"":                                     "needs a <pattern>",
		"<pattern>\nformat jsno\n</pattern>":   `no parser plugin "jsno"`,
		"<pattern>\nformat regexp\n</pattern>": `needs the parameter "expression"`,
	} {
		if _, err := plugintest.Build[plugin.Parser](plugin.KindParser, "@type multi_format\n"+sections); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", sections, err, want)
		}
	}
}

func TestPassingOverPatternsAllocatesNothing(t *testing.T) {
	for _, text := range []string{`{"a":1}`, "60 took 5", "plain text"} {
		parsingtest.CheckNoAllocation(t, parsingtest.New(t, jsonThenText+catchAll), text)
	}
}

func TestPatternsMayStandBesideAFlatFormat(t *testing.T) {
	c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<filter **>\n@type parser\nkey_name log\nformat multi_format\n"+
		"<pattern>\nformat /^n=(?<n>.)/\n</pattern>\n"+catchAll+"</filter>\n<match **>\n@type capture\n</match>")
	if err := c.Send("a", event.Time{}, `{"log":"n=1"}`, `{"log":"x"}`); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(plugintest.Records(c.Await(2)), ""); got != `{"n":"1"}{"message":"x"}` {
		t.Error(got)
	}
}
