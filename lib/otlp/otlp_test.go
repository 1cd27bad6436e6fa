package otlp_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/otlp"
)

// A generator makes requests of OpenTelemetry's own types. LogsData is the same message as a request.
type generator struct{ *rand.Rand }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func several[T any](g generator, build func() T) (list []T) {
	for range g.IntN(3) {
		list = append(list, build())
	}
	return list
}

func (g generator) text() string {
	return oneOf(g, "", "a", "service.name", strings.Repeat("k", 60), "é\"\\\n\x00", strings.Repeat("long ", 40), strings.Repeat("x", 17000))
}

func (g generator) value() *common.AnyValue {
	v := new(common.AnyValue)
	switch g.IntN(9) {
	case 0, 1:
		v.Value = &common.AnyValue_StringValue{StringValue: g.text()}
	case 2:
		v.Value = &common.AnyValue_BoolValue{BoolValue: g.IntN(2) == 0}
	case 3:
		v.Value = &common.AnyValue_IntValue{IntValue: oneOf[int64](g, 0, -1, 300, math.MinInt64, math.MaxInt64)}
	case 4:
		v.Value = &common.AnyValue_DoubleValue{DoubleValue: oneOf(g, 0, 1, -637.704, 1e300, 1e-7, math.Inf(-1), math.NaN())}
	case 5:
		v.Value = &common.AnyValue_ArrayValue{ArrayValue: &common.ArrayValue{Values: several(g, g.value)}}
	case 6:
		v.Value = &common.AnyValue_KvlistValue{KvlistValue: &common.KeyValueList{Values: g.attributes()}}
	case 7:
		v.Value = &common.AnyValue_BytesValue{BytesValue: oneOf(g, []byte{}, []byte{0xfb, 0xff}, []byte("abc"))}
	}
	return v
}

func (g generator) attributes() []*common.KeyValue {
	return several(g, func() *common.KeyValue { return &common.KeyValue{Key: g.text(), Value: g.value()} })
}

func (g generator) record() *logs.LogRecord {
	return &logs.LogRecord{
		TimeUnixNano: g.Uint64(), ObservedTimeUnixNano: g.Uint64N(2), SeverityNumber: logs.SeverityNumber(g.IntN(27)), SeverityText: g.text(),
		Body: oneOf(g, nil, g.value()), Attributes: g.attributes(), DroppedAttributesCount: g.Uint32N(2), Flags: g.Uint32(), EventName: g.text(),
		TraceId: oneOf(g, nil, []byte("0123456789abcde\xff")), SpanId: oneOf(g, nil, []byte("\xfe1234567")),
	}
}

func (g generator) request() *logs.LogsData {
	scope := func() *logs.ScopeLogs {
		return &logs.ScopeLogs{Scope: &common.InstrumentationScope{Name: g.text(), Version: g.text(), Attributes: g.attributes()}, LogRecords: several(g, g.record), SchemaUrl: g.text()}
	}
	entity := func() *common.EntityRef { return &common.EntityRef{Type: g.text(), IdKeys: several(g, g.text)} }
	return &logs.LogsData{ResourceLogs: several(g, func() *logs.ResourceLogs {
		return &logs.ResourceLogs{Resource: &resource.Resource{Attributes: g.attributes(), EntityRefs: several(g, entity)}, ScopeLogs: several(g, scope), SchemaUrl: g.text()}
	})}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAgreesWithOpenTelemetrysOwnCode(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for i := range 300 {
		want, got := g.request(), new(logs.LogsData)
		wire := must(proto.Marshal(want))
		if err := protojson.Unmarshal(must(otlp.Style{}.AppendJSON(nil, otlp.Request, wire)), got); err != nil || !proto.Equal(got, want) {
			t.Fatalf("request %d differs as JSON (%v)", i, err)
		}
		for form, text := range [][]byte{
			must(protojson.Marshal(want)),
			must(protojson.MarshalOptions{Multiline: true}.Marshal(want)),
			must(protojson.MarshalOptions{UseProtoNames: true, UseEnumNumbers: true, EmitUnpopulated: true}.Marshal(want)),
			must(otlp.Style{HexIDs: true, NumericEnums: true}.AppendJSON(nil, otlp.Request, wire)),
		} {
			if err := proto.Unmarshal(must(otlp.AppendProtobuf(nil, new(event.Arena), otlp.Request, text)), got); err != nil || !proto.Equal(got, want) {
				t.Fatalf("request %d differs when read from JSON of form %d (%v)", i, form, err)
			}
		}
	}
}

func inRecord(fields string) []byte {
	return []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{` + fields + `}]}]}]}`)
}

func TestBadJSONIsRefusedWithItsPlace(t *testing.T) {
	for fields, want := range map[string]string{
		`"timeUnixNano":-1`:        "resourceLogs: scopeLogs: logRecords: timeUnixNano: ",
		`"flags":4294967296`:       "flags: ",
		`"flags":1,`:               "invalid JSON at byte 58: expected a quoted name",
		`"flags" 1`:                "expected a colon",
		`"flags":1 "eventName":""`: "expected a comma or }",
		`"other":[1,}`:             "in the value at byte 56",
		`"attributes":[{"key":"a","value":{"intValue":"x"}}]`: "attributes: value: intValue: ",
		`}]}]}]} {"a":[{"b":[{"c":[{`:                         "expected the end",
		`"body":"text"`:                                       "body: expected an object",
		`"attributes":{}`:                                     "attributes: expected an array",
		`"body":{"boolValue":1}`:                              "boolValue: ",
		`"spanId":"zzzzzzzzzzzzzzzz"`:                         "spanId: ",
		`"body":` + strings.Repeat(`{"arrayValue":{"values":[`, 35) + strings.Repeat(`]}}`, 35): "too deeply",
		`"attributes":[` + strings.Repeat(`0,`, otlp.MaxJSONValues) + `0]`:                      "too large",
	} {
		if _, err := otlp.AppendProtobuf(nil, new(event.Arena), otlp.Request, inRecord(fields)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", fields, err, want)
		}
	}
}

func TestLimitAppliesBeforeEscaping(t *testing.T) {
	wire := must(otlp.AppendProtobuf(nil, new(event.Arena), otlp.Request, inRecord(`"eventName":"`+strings.Repeat(`\u0001`, 1000)+`"`)))
	if text, err := (otlp.Style{Limit: 2000}).AppendJSON(nil, otlp.Request, wire); !errors.Is(err, otlp.ErrTooLarge) || len(text) > 2000 {
		t.Errorf("%d bytes, %v", len(text), err)
	}
}

func TestNoAllocation(t *testing.T) {
	text := inRecord(`"timeUnixNano":"1744261044119140009","severityNumber":9,"body":{"stringValue":"paid"},"spanId":"eee19b7ec3c1b174","attributes":[{"key":"n","value":{"intValue":"7"}}]`)
	b, wire, back := event.NewBatch(), []byte(nil), []byte(nil)
	if n := testing.AllocsPerRun(100, func() {
		wire = must(otlp.AppendProtobuf(wire[:0], b.Arena, otlp.Request, text))
		back = must(otlp.Style{}.AppendJSON(back[:0], otlp.Request, wire))
		b.Reset()
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

// FuzzConvert checks that whatever is accepted, in either form, is stable from then on.
func FuzzConvert(f *testing.F) {
	text := inRecord(`"severityNumber":"SEVERITY_NUMBER_WARN2","traceId":"5b8efff798038103d269b633813fc60c","body":{"kvlistValue":{"values":[{"key":"a","value":{"doubleValue":1.5}}]}}`)
	f.Add(text)
	f.Add(must(otlp.AppendProtobuf(nil, new(event.Arena), otlp.Request, text)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if wire, err := otlp.AppendProtobuf(nil, new(event.Arena), otlp.Request, data); err == nil {
			if _, err := event.ParseJSON(new(event.Arena), data); errors.Is(err, event.ErrTooDeep) {
				return
			} else if err != nil {
				t.Fatalf("accepted in spite of: %v", err)
			}
			if err := proto.Unmarshal(wire, new(logs.LogsData)); err != nil {
				t.Fatal(err)
			}
			data = wire
		}
		first, err := otlp.Style{HexIDs: true}.AppendJSON(nil, otlp.Request, data)
		if err != nil {
			return
		}
		wire := must(otlp.AppendProtobuf(nil, new(event.Arena), otlp.Request, first))
		if second := must(otlp.Style{HexIDs: true}.AppendJSON(nil, otlp.Request, wire)); !bytes.Equal(first, second) {
			t.Fatalf("%s became %s", first, second)
		}
	})
}
