package ruby

import (
	"errors"
	"testing"

	"github.com/runnel-log/runnel/event"
)

const (
	sampleTag    = "kube.shop.web"
	sampleZone   = "Europe/Paris"
	sampleRecord = `{"level":"WARN","status":404,"total":10,"count":4,"f":1234.5678,"none":null,"ok":true,` +
		`"m":"GET /v2/users/17?x=1 took 35ms, db 12ms","u":"éCOLE straße","s":"  hello World_x\n","kv":"a=1 b=2",` +
		`"n":[3,1,2,10],"t":["b","A",null,"b","cc"],"h":{"b":2,"a":5,"c":1},"client":{"ip":"192.0.2.1","tags":["x"]},` +
		`"items":[{"sku":"x","qty":2,"price":1.5},{"sku":"y","qty":1,"price":4}],"json":"{\"a\":[1,{\"b\":null}]}"}`
)

func addSample(t testing.TB, b *event.Batch, record []byte) *event.Event {
	r, _, err := event.ParseJSONRecord(b.Arena, record)
	if err != nil {
		t.Fatal(err)
	}
	b.Tag = sampleTag
	return b.Add(event.Time{Sec: 1594336205, Nsec: 12345678}, r)
}

// compileCode compiles src as the whole of a ${...}.
func compileCode(p *Program, src string) (*Expression, error) {
	body, err := p.compile(src, false, (*parser).whole)
	return &Expression{source: src, body: body}, err
}

// inspect evaluates src for the sample event, and describes the result, or the class of the error.
// It fails the test if the event changes.
func inspect(t testing.TB, src string) (string, error) {
	t.Helper()
	p := NewProgram(Scope{Hostname: "box"})
	x, err := compileCode(p, src)
	if err != nil {
		return "refused: " + err.Error(), err
	}
	body := x.body
	x.body = func(m *machine) Value { return m.send(body(m), "inspect") }
	e := addSample(t, event.NewBatch(), []byte(sampleRecord))
	v, err := p.Begin(e).Value(x)
	if got := e.Record().AppendJSON(nil, e.Arena()); string(got) != sampleRecord {
		t.Fatalf("%s changed the event to %s", src, got)
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		if failure.Class == crashClass {
			t.Fatalf("crashed: %v", err)
		}
		return "raises " + failure.Class, err
	}
	return v.String(), nil
}
