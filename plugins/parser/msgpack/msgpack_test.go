package msgpack

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func build(t testing.TB, params string) plugin.Parser {
	return parsingtest.New(t, "@type msgpack\n"+params)
}

const first, second = "\x81\xa1a\x01", "\x82\xa1t\x3c\xa1b\xa12"

func TestEveryMapIsARecord(t *testing.T) {
	const both = `{"a":1}` + "\n" + `{"t":60,"b":"2"}`
	parsingtest.Check(t, build(t, ""), map[string]string{first + second: both, "\x92" + first + second: both, "": ""})
	parsingtest.Check(t, build(t, "time_key t\ntime_type unixtime\ntypes b:integer"), map[string]string{second: `1970-01-01T00:01:00Z {"b":2}`})
}

func TestBadDataFailsAloneAndOnce(t *testing.T) {
	parsingtest.Check(t, build(t, ""), map[string]string{
		"plain text":                "no match",
		first + "text" + first:      `{"a":1}` + "\n" + `failed {"unmatched_line":"text"}` + "\n" + `{"a":1}`,
		first + "\x81\xa1a":         `{"a":1}` + "\n" + "failed {\"unmatched_line\":\"\ufffd\ufffda\"}",
		"\xdf\xff\xff\xff\xff":      "error: MessagePack value at byte 1: the value is cut short",
		strings.Repeat("\x91", 999): "error: MessagePack value at byte 1: values are nested",
	})
}

func TestSplitsAStream(t *testing.T) {
	p := build(t, "").(plugin.SplitParser)
	if size, err := p.Split(nil, []byte(first+second)); size != len(first) || err != nil {
		t.Errorf("got %d, %v", size, err)
	}
	if _, err := p.Split(nil, []byte(second[:5])); !errors.Is(err, event.ErrTruncated) {
		t.Errorf("got %v", err)
	}
}

func TestRecordsLeftPackedReadLikeDecodedOnes(t *testing.T) {
	packed, decoded, random := build(t, ""), build(t, "time_key absent"), rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		data := parsingtest.Jumble(random, 6, first, second, "\x91", "\x82", "\xa1a", "\x01", "\xc1")
		parsingtest.Check(t, packed, map[string]string{data: parsingtest.Show(decoded, data)})
	}
}

func FuzzParse(f *testing.F) {
	parsingtest.Fuzz(f, []plugin.Parser{build(f, ""), build(f, "time_key t\ntime_type float\ntypes b:string")}, first+second, "\x92"+first+"\x01")
}

func TestAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, build(t, ""), second)
	parsingtest.CheckNoAllocation(t, build(t, "time_key t\ntime_type float"), second)
}
