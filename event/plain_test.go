package event_test

import (
	"testing"

	"github.com/runnel-log/runnel/event"
)

func TestOnlyPlainTextIsKnownPlain(t *testing.T) {
	a := new(event.Arena)
	r, _, err := event.ParseJSONRecord(a, []byte(`{"a":"é b","n":-1.5,"t":true,"z":null,"\"":"\"","\t":"\n","`+"\xff\":\"\xff"+`","o":{"a":"b"},"l":["a"]}`))
	if err != nil {
		t.Fatal(err)
	}
	for i, f := range r {
		name, text := f.Key.Bytes(), f.Value.Text(a)
		if want := event.PlainPrefix(name) == len(name); f.Key.KnownPlain() != want {
			t.Errorf("the name %q is known to be plain: %v", name, !want)
		}
		if want := i < 4; f.Value.KnownPlain() != want || want != (event.PlainPrefix(text) == len(text)) {
			t.Errorf("%q should be plain: %v", text, want)
		}
	}
}
