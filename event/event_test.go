package event

import (
	"math"
	"testing"
)

func eventOf(t *testing.T, b *Batch, record string) *Event {
	t.Helper()
	r, _, err := ParseJSONRecord(b.Arena, []byte(record))
	if err != nil {
		t.Fatal(err)
	}
	return b.Add(Time{}, r)
}

func show(e *Event) string { return string(e.Record().AppendJSON(nil, e.Arena())) }

func mustPath(t *testing.T, text string) Path {
	t.Helper()
	p, err := ParsePath(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const nested = `{"a.b":1,"a":{"b":[10,{"c d":true}],"e":null}}`

func TestPathsFindFields(t *testing.T) {
	e := eventOf(t, NewBatch(), nested)
	for path, want := range map[string]string{
		"a.b": "1", "$.a.b[0]": "10", "$.a.b[-2]": "10", `$['a']["b"][1]['c d']`: "true", "$.a.b[1]": `{"c d" => true}`, "$.a.e": "",
	} {
		if _, found := e.Get(mustPath(t, path)); string(e.Text(mustPath(t, path))) != want || !found {
			t.Errorf("%s is %q, want %q", path, e.Text(mustPath(t, path)), want)
		}
	}
	for _, path := range []string{"x", "$.a.b[2]", "$.a.b.c", "$.a.e.f", "$[0]"} {
		if v, found := e.Get(mustPath(t, path)); found {
			t.Errorf("%s is %s", path, v)
		}
	}
	for _, path := range []string{"$.", "$.a b", "$.a[", "$.a[x]", "$['a]", "$.a[0]b"} {
		if _, err := ParsePath(path); err == nil {
			t.Errorf("%s is accepted", path)
		}
	}
}

func TestChangesToASharedEventLeaveTheOtherAlone(t *testing.T) {
	b := NewBatch()
	first := eventOf(t, b, nested)
	second := first.Share()
	second.SetRecord(mustPath(t, "$.a.b[1]").Set(b.Arena, second.Edit(), Int(2)))
	second.SetRecord(mustPath(t, "$.a.e").Delete(b.Arena, second.Edit()))
	second.Set(NewKey("new"), String("x"))
	first.Delete(NewKey("a.b"))
	if got, want := show(&second), `{"a.b":1,"a":{"b":[10,2]},"new":"x"}`; got != want {
		t.Errorf("the copy is %s, want %s", got, want)
	}
	if got, want := show(first), `{"a":{"b":[10,{"c d":true}],"e":null}}`; got != want {
		t.Errorf("the original is %s, want %s", got, want)
	}
}

func TestWithLeavesTheRecordAsItWas(t *testing.T) {
	b := NewBatch()
	e := eventOf(t, b, `{"a":1,"b":2}`)
	own := e.Record()
	added, replaced, removed := own.With(b.Arena, NewKey("c"), Int(3)), own.With(b.Arena, NewKey("a"), Int(9)), own.Without(b.Arena, NewKey("a"))
	if show(e) != `{"a":1,"b":2}` || !added.Extends(own) || !added.Clone(b.Arena).Extends(own) || replaced.Extends(own) || removed.Extends(own) {
		t.Errorf("%s; added %s, replaced %s, removed %s", show(e), Map(added), Map(replaced), Map(removed))
	}
}

func TestTextIsRubys(t *testing.T) {
	e := eventOf(t, NewBatch(), `{"v":["a\u001b#{x} é\u0000",null,1.0,{"k":false}]}`)
	if got, want := string(e.Text(mustPath(t, "v"))), `["a\e\#{x} é\u0000", nil, 1.0, {"k" => false}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStringsBecomeNumbersAsInRuby(t *testing.T) {
	for text, want := range map[string]string{
		"12": "12", " -1_000x": "-1000", "1__0": "1", "+ 1": "0", "0x1A": "0", "": "0", "1.9": "1", "000123456789012345678901": "123456789012345678901",
	} {
		if got := String(text).ToInt(new(Arena)).String(); got != want {
			t.Errorf("%q.to_i is %s, want %s", text, got, want)
		}
	}
	for text, want := range map[string]float64{"1e3": 1000, ".5": 0.5, "1.e3": 1000, "1_0.5s": 10.5, "-2e": -2, "x": 0, "1e999": math.Inf(1)} {
		if got := String(text).ToFloat(); got != want {
			t.Errorf("%q.to_f is %v, want %v", text, got, want)
		}
	}
}

func TestAbsurdNumbersAreNoTimes(t *testing.T) {
	if got, ok := TimeOfNumber(Float(-1.25)); !ok || got != (Time{-2, 750_000_000}) {
		t.Errorf("got %v", got)
	}
	for _, v := range []Value{Float(math.NaN()), Float(1e300), Int(math.MaxInt64), String("1")} {
		if _, ok := TimeOfNumber(v); ok {
			t.Errorf("%s is a time", v)
		}
	}
}

func TestEachArenaHasItsOwnLocal(t *testing.T) {
	var first, second Local[int]
	a, b := NewBatch(), NewBatch()
	*first.In(a.Arena) = 1
	a.Reset()
	if *first.In(a.Arena) != 1 || *first.In(b.Arena) != 0 || *second.In(a.Arena) != 0 {
		t.Error("locals are mixed up")
	}
}
