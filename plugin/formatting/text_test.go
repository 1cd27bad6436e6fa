package formatting_test

import (
	"math/rand/v2"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/formatting"
)

func checkSpelling(t *testing.T, json string) {
	a := new(event.Arena)
	r, _, _ := event.ParseJSONRecord(a, []byte(`{"v":`+json+`}`))
	for _, f := range r {
		if got, want := formatting.AppendInspect([]byte("x"), a, f.Value), f.Value.AppendInspect([]byte("x"), a); string(got) != string(want) {
			t.Fatalf("%s is inspected as %s, not %s", json, got, want)
		}
		if got, want := formatting.Text(a, f.Value), f.Value.Text(a); string(got) != string(want) {
			t.Fatalf("%s has the text %s, not %s", json, got, want)
		}
	}
}

func TestSpellsValuesAsTheyDoThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := func() string {
		return `"` + pick("", "a", "null, n:", "eight ch") + pick("", "", "", "#{a}", "#", `\"`, `\\`, `\n`, `\u0001`, "\x7f", "é", "\u2028", "~!$") + pick("", "and a long end") + `"`
	}
	var value func() string
	value = func() string {
		switch random.IntN(6) {
		case 0:
			return "[" + value() + "," + value() + "]"
		case 1:
			return "{" + text() + ":" + value() + `,"z":` + value() + "}"
		case 2:
			return text()
		}
		return pick("null", "true", "false", "0", "-7", "1.5", "1.0", "0.00001", "1e20", "123456789012345678901", "[]", "{}")
	}
	for range 5000 {
		checkSpelling(t, value())
	}
}

func FuzzSpelling(f *testing.F) {
	f.Add(`{"a":[1,null,"#$b"],"c":{"d":0.5}}`)
	f.Fuzz(checkSpelling)
}
