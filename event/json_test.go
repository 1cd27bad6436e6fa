package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func rewriteJSON(text string) (string, error) {
	a := new(Arena)
	v, err := ParseJSON(a, []byte(text))
	return string(v.AppendJSON(make([]byte, 0, 256), a)), err
}

func TestJSONIsWrittenInFluentdsSpelling(t *testing.T) {
	for text, want := range map[string]string{
		` { "a" : [ 1 , { } ] } `:                          `{"a":[1,{}]}`,
		`{"a":1,"b":2,"a":3,"n":{"x":1,"x":[2]}}`:          `{"a":3,"b":2,"n":{"x":[2]}}`,
		`{"n":{"s":"\u00e9\/\u001b\ud83d\ude80\q"}}`:       `{"n":{"s":"é/\u001b🚀q"}}`,
		`["\ud800x","a\"b\\c\n"]`:                          `["�x","a\"b\\c\n"]`,
		"{\"bad\":\"a\xffb\"}":                             `{"bad":"a�b"}`,
		`[[1.0,2.50,1e3,-0.0,-0,0.00001,1e15,0.0001]]`:     `[[1.0,2.5,1000.0,-0.0,0,1.0e-05,1.0e+15,0.0001]]`,
		`[1234567890123456.7,123456789012345678901,1e999]`: `[1234567890123456.8,123456789012345678901,"Infinity"]`,
		`[-9223372036854775808,9223372036854775808]`:       `[-9223372036854775808,9223372036854775808]`,
		"/* a */ [1, // b\n 2]":                            `[1,2]`,
	} {
		if got, err := rewriteJSON(text); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestBadJSONNamesThePlace(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":{"b":,}}`: "byte 11: expected a value", `{"a" 1}`: "byte 6: expected a colon", `[1 2]`: "byte 4: expected a comma or ]",
		`{"a":1}x`: "byte 8: expected the end", `[01]`: "byte 2", `[2.]`: "byte 4", "[\"a\tb\"]": "byte 4: expected a closing quote",
		`{"a":[tru]}`: "expected true", `"\u12g4"`: "hexadecimal", strings.Repeat("[", 1000): "nested more than",
	} {
		if _, err := rewriteJSON(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s gives %v, want %q", text, err, want)
		}
	}
}

func TestEveryPrefixOfAnObjectIsTruncated(t *testing.T) {
	const text = `{"a":[1.5e+3,true,null,{"b":"x\u00e9\ud83d\ude80\n"}], "c":-1}`
	for n := range len(text) {
		if _, _, err := ReadJSON(new(Arena), []byte(text[:n])); !errors.Is(err, ErrTruncated) {
			t.Errorf("%s gives %v", text[:n], err)
		}
	}
}

func randomValue(r *rand.Rand, depth int) Value {
	switch r.IntN(min(9, 13-2*depth)) {
	case 0:
		return []Value{{}, Bool(true), Bool(false)}[r.IntN(3)]
	case 1:
		return Int(int64(r.Uint64()) >> r.IntN(64))
	case 2:
		return Float(math.Round(r.NormFloat64()*1e6) / math.Pow10(r.IntN(24)-10))
	case 7:
		elements := make([]Value, r.IntN(5))
		for i := range elements {
			elements[i] = randomValue(r, depth+1)
		}
		return Array(elements)
	case 8:
		return Map(randomRecord(r, depth+1))
	}
	return Bytes(randomText(r))
}

func randomText(r *rand.Rand) (text []byte) {
	pieces := []string{"a", "id", "plain text of some length ", "0", "é", "日本", `"`, `\`, "\n", "\x01", "\x7f", "/"}
	for range r.IntN(5) {
		text = append(text, pieces[r.IntN(1+r.IntN(len(pieces)))]...)
	}
	return text
}

func randomRecord(r *rand.Rand, depth int) (record Record) {
	for range r.IntN(8) {
		record = record.Set(new(Arena), KeyOf(randomText(r)), randomValue(r, depth))
	}
	return record
}

func TestValuesSurviveBothEncodings(t *testing.T) {
	r, a := rand.New(rand.NewPCG(1, 2)), new(Arena)
	for range 5000 {
		v := Map(randomRecord(r, 0))
		text := v.AppendJSON(make([]byte, 0, r.IntN(400)), a)
		fromJSON, err := ParseJSON(a, text)
		if err != nil || !json.Valid(text) || !v.Equal(a, fromJSON) || !bytes.Equal(fromJSON.AppendJSON(nil, a), text) {
			t.Fatalf("%s comes back from JSON as %s, %v", v, fromJSON, err)
		}
		packed := fromJSON.AppendMessagePack(nil, a)
		fromPack, size, err := ReadMessagePack(a, packed)
		if err != nil || size != len(packed) || !bytes.Equal(fromPack.Clone(a).AppendJSON(nil, a), text) {
			t.Fatalf("%s comes back from MessagePack as %s, %v", v, fromPack, err)
		}
	}
}

// The strings lie at every offset around a page's end, where the vector code takes its other paths.
func TestVectorScansAgreeWithThePortableOnes(t *testing.T) {
	memory := bytes.Repeat([]byte("x"), 3*4096)
	for start := 4096 - 40; start < 4096+8; start++ {
		for size := range 40 {
			for stop := range size + 2 {
				s := memory[start : start+size]
				memory[start+stop] = "\"\\\x1f\x80"[(size+stop)%4]
				if got, want := asciiPrefix(s), portableASCIIPrefix(s); got != want || want != min(stop, size) {
					t.Fatalf("%d bytes at %d with a stop at %d: got %d, portable %d", size, start, stop, got, want)
				}
				quoted := string(AppendJSONString(nil, s))
				if got := (Record{{KeyOf(s), Bytes(s)}}).AppendJSON(make([]byte, 0, 200), nil); string(got) != "{"+quoted+":"+quoted+"}" {
					t.Fatalf("%q is written as %s", s, got)
				}
				memory[start+stop] = 'x'
				if got := (Record{{safeKey(s), Bytes(s)}}).AppendJSON(make([]byte, 0, 200), nil); string(got) != fmt.Sprintf("{%q:%[1]q}", s) {
					t.Fatalf("the safe key %q is written as %s", s, got)
				}
			}
		}
	}
}

func TestEncodingStaysWithinItsBuffer(t *testing.T) {
	r := Record{{NewKey("k"), String("0123456789abcdefg")}, {NewKey("l"), String("v")}}
	for room := range 64 {
		memory := bytes.Repeat([]byte("#"), 128)
		if got := r.AppendJSON(memory[:0:room], nil); string(got) != `{"k":"0123456789abcdefg","l":"v"}` || bytes.Count(memory[room:], []byte("#")) != 128-room {
			t.Fatalf("with room for %d: %s, and memory is %s", room, got, memory)
		}
	}
}

func TestWideObjectsKeepTheLastOfRepeatedKeys(t *testing.T) {
	for _, width := range []int{200, 50_000} {
		var text strings.Builder
		for i := range 2 * width {
			fmt.Fprintf(&text, `,"field%d":%d`, i%width, i)
		}
		a := new(Arena)
		v, err := ParseJSON(a, []byte(`{"nested":{`+text.String()[1:]+"}}"))
		if r := v.Map(a)[0].Value.Map(a); err != nil || len(r) != width || r[7].Value.Int() != int64(width+7) {
			t.Errorf("%d keys give %d fields, %v", width, len(r), err)
		}
	}
}

func TestRememberedNamesNeverChangeAResult(t *testing.T) {
	names := []string{"a", "ab", "abcde", "abcdef", "a-name-of-middle-1-and-length", "a-name-of-middle-2-and-length", `q\"`, "é", ""}
	r, remembering := rand.New(rand.NewPCG(3, 4)), new(Arena)
	var object func(depth int) string
	object = func(depth int) string {
		var members []string
		for i := range r.IntN(len(names) + 1) {
			name, value := names[i], fmt.Sprint(r.IntN(99))
			if r.IntN(8) == 0 {
				name = names[r.IntN(len(names))]
			}
			if depth == 0 && r.IntN(8) == 0 {
				value = " " + object(1) + " "
			}
			members = append(members, `"`+name+`":`+value)
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	for range 20_000 {
		text := object(0)
		v, err := ParseJSON(remembering, []byte(text))
		if want, _ := rewriteJSON(text); err != nil || string(v.AppendJSON(nil, remembering)) != want {
			t.Fatalf("%s gives %s, %v", text, v, err)
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.50,"x\u00e9\n"],"b":{"c":null,"c":1e3}}`, `[{"a":{"b":[0.5,-0,true]}}]`, `"\ud83d\ude80"`,
		`[[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,{},[]],{"a":"{\"b\":\"C:\\\\dir\"}\t and then a long stretch of text without any escape\n"}]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		a := new(Arena)
		v, err := ParseJSON(a, text)
		var theirs, again any
		theirErr := json.Unmarshal(text, &theirs)
		if err != nil {
			if theirErr == nil && !errors.Is(err, ErrTooDeep) {
				t.Fatalf("refused valid JSON: %v", err)
			}
			return
		}
		if !json.Valid(text) && !bytes.ContainsAny(text, `/\`) { // Ruby's comments and escapes
			t.Fatal("accepted invalid JSON")
		}
		written := v.AppendJSON(make([]byte, 0, 512), a)
		if !json.Valid(written) || !utf8.Valid(written) {
			t.Fatalf("wrote %s", written)
		}
		if theirErr == nil && (json.Unmarshal(written, &again) != nil || !reflect.DeepEqual(theirs, again)) {
			t.Fatalf("wrote %s, which means something else", written)
		}
		d := jsonDecoder{arena: a, text: text, eager: true}
		built := d.document().Clone(a)
		if eager := built.AppendJSON(nil, a); !bytes.Equal(eager, written) {
			t.Fatalf("wrote %s lazily, but %s eagerly", written, eager)
		}
		if lazy, eager := v.AppendMessagePack(nil, a), built.AppendMessagePack(nil, a); !bytes.Equal(lazy, eager) {
			t.Fatalf("packed %x lazily, but %x eagerly", lazy, eager)
		}
	})
}

const sampleLine = `{"time":"2025-03-04T05:00:00.002Z","level":"INFO","service":"cart","message":"order \"7\" accepted for payment","status":200,` +
	`"seconds":0.41,"cached":false,"client":{"ip":"198.51.100.7","agent":"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36"}}`

func thereAndBack(b *Batch, line, out []byte) {
	b.Reset()
	r, _, _ := ParseJSONRecord(b.Arena, line)
	e := b.Add(Time{}, r)
	e.Set(UnparsedKey, Bytes(line[:4]))
	e.AppendMessagePack(e.Record().AppendJSON(out[:0], b.Arena))
}

func TestASteadyBatchAllocatesNothing(t *testing.T) {
	b, line, out := NewBatch(), []byte(sampleLine), make([]byte, 0, 1024)
	for range 10 {
		thereAndBack(b, line, out)
	}
	if n := testing.AllocsPerRun(100, func() { thereAndBack(b, line, out) }); n > 0 {
		t.Errorf("%v allocations an event", n)
	}
}
