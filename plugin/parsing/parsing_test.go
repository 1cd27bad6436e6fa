package parsing_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
)

func json(t *testing.T, params string) plugin.Parser {
	return parsingtest.New(t, "@type json\n"+params)
}

func TestTheTimeField(t *testing.T) {
	const text = `{"at":60,"time":"kept"}`
	parsingtest.Check(t, json(t, "time_key at"), map[string]string{text: `1970-01-01T00:01:00Z {"time":"kept"}`, "{}": "{}"})
	parsingtest.Check(t, json(t, "time_key at\nkeep_time_key"), map[string]string{text: "1970-01-01T00:01:00Z " + text})
	parsingtest.Check(t, json(t, "estimate_current_event false"), map[string]string{"{}": "timeless {}"})
}

func TestTypes(t *testing.T) {
	for definition, conversions := range map[string]map[string]string{
		"string":                {`1.50`: `"1.5"`, `true`: `"true"`, `false`: `false`, `null`: `null`},
		"integer":               {`"12ms"`: `12`, `"-"`: `0`, `-2.7`: `-2`, `"99999999999999999999"`: `99999999999999999999`},
		"float":                 {`"-"`: `0.0`, `"0.030"`: `0.03`, `"2.5"`: `2.5`, `"01.5"`: `1.5`, `"1.5.2"`: `1.5`, `"1e3"`: `1000.0`, `3`: `3.0`},
		"bool":                  {`"TRUE"`: `true`, `"yes"`: `true`, `1`: `true`, `"on"`: `false`},
		"array":                 {`",a,,b,,"`: `["","a","","b"]`, `""`: `[]`, `15`: `["15"]`},
		"array:::":              {`"a::b:c"`: `["a","b:c"]`},
		"array: ":               {`" x  y "`: `["x","y"]`},
		"array:":                {`"né"`: `["n","é"]`},
		"time":                  {`"2020-03-04T05:06:07Z"`: `1583298367`, `"never"`: `null`},
		"time:unixtime":         {`"60.5"`: `60`},
		"time:%F %H:%M %z":      {`"1970-01-01 01:01 +0100"`: `60`},
		"time:Asia/Tokyo:%FT%R": {`"1970-01-01T09:01"`: `60`},
	} {
		p := json(t, `types {"v":"`+definition+`"}`)
		for from, to := range conversions {
			parsingtest.Check(t, p, map[string]string{`{"v":` + from + "}": `{"v":` + to + "}"})
		}
	}
}

func TestNullsAreFoundBeforeTypesApply(t *testing.T) {
	parsingtest.Check(t, json(t, "null_value_pattern /^(-|n.a)$/i\nnull_empty_string\ntypes a:integer"), map[string]string{
		`{"a":"-","b":"N/A","c":"","d":"a-b","e":[""]}`: `{"a":null,"b":null,"c":null,"d":"a-b","e":[""]}`,
	})
}

func TestABadTypeIsRefusedAtLoad(t *testing.T) {
	for params, want := range map[string]string{"types size:long": `"long" is not one of`, "types at:time\nutc": "time_format"} {
		if _, err := plugintest.Build[plugin.Parser](plugin.KindParser, "@type json\n"+params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", params, err)
		}
	}
}

// words is a parser with a schema, or without: its fields are the words of a text, and ? is none.
type words struct {
	parsing.Options
	Plain bool `param:"plain"`

	schema *parsing.Schema
}

var wordKeys = []event.Key{event.NewKey("a"), event.NewKey("t"), event.NewKey("b")}

func init() {
	plugin.RegisterParser("words", "", func(_ plugin.Env, w words) (plugin.Parser, error) {
		w.schema = w.Schema(wordKeys)
		return &w, nil
	})
}

func (w *words) Parse(b *event.Batch, text []byte) error {
	var spans []int
	var r event.Record
	at := 0
	for i, word := range strings.Split(string(text), " ") {
		if word == "?" {
			spans = append(spans, -1, -1)
		} else {
			spans, r = append(spans, at, at+len(word)), append(r, event.Field{Key: wordKeys[i], Value: event.String(word)})
		}
		at += len(word) + 1
	}
	if w.Plain {
		return w.Add(b, r)
	}
	return w.schema.Add(b, text, spans)
}

func TestASchemaGivesWhatTheGeneralPathDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return []string{"?", "", "-", "60", "7.5"}[random.IntN(5)] }
	for range 100 {
		lines := []string{"@type words"}
		for _, line := range []string{"time_key t", "time_format %s", "keep_time_key", "types a:integer,t:float", "null_empty_string", "null_value_pattern -"} {
			if random.IntN(2) == 0 {
				lines = append(lines, line)
			}
		}
		params := strings.Join(lines, "\n") + "\n"
		bySchema, plain := parsingtest.New(t, params), parsingtest.New(t, params+"plain")
		for range 50 {
			text := word() + " " + word() + " " + word()
			parsingtest.Check(t, bySchema, map[string]string{text: parsingtest.Show(plain, text)})
		}
	}
}
