package event

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"
)

const packedSample = "\x86\xa1i\xd1\xff\x38\xa1u\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xa1f\xca\x3f\xc0\x00\x00\xc4\x01b\x92\xc0\x81\xa1k\xc3" +
	"\x07\xd9\x02hi\xa1t\xd7\x00\x00\x00\x00\x05\x00\x00\x00\x09"

func TestEveryMessagePackTypeIsRead(t *testing.T) {
	b := NewBatch()
	e := b.AddPacked(Time{}, []byte(packedSample))
	want := `{"i":-200,"u":18446744073709551615,"f":1.5,"b":[null,{"k":true}],"7":"hi","t":5}`
	if got := e.Record().AppendJSON(nil, b.Arena); string(got) != want {
		t.Errorf("got %s", got)
	}
	if string(e.AppendMessagePack(nil)) != packedSample {
		t.Error("a record that was only read is not passed on as it came")
	}
	e.Delete(NewKey("i"))
	if e.Packed() != nil {
		t.Error("a changed record still has its old bytes")
	}
}

func TestAPrefixSaysHowMuchMoreIsNeeded(t *testing.T) {
	for n := range len(packedSample) {
		if least, err := MessagePackSize([]byte(packedSample[:n])); !errors.Is(err, ErrTruncated) || least <= n || least > len(packedSample) {
			t.Errorf("%d bytes give %d, %v", n, least, err)
		}
	}
}

func TestClaimedSizesCostNothing(t *testing.T) {
	for _, data := range []string{"\xdd\xff\xff\xff\xff", "\xdf\xff\xff\xff\xff", "\xdb\xff\xff\xff\xff"} {
		if _, size, err := ReadMessagePack(nil, []byte(data)); !errors.Is(err, ErrTruncated) || size < 1<<32 {
			t.Errorf("%q gives %d, %v", data, size, err)
		}
	}
	if _, err := MessagePackSize([]byte(strings.Repeat("\x91", 10_000))); !errors.Is(err, ErrTooDeep) {
		t.Errorf("deep nesting gives %v", err)
	}
}

func FuzzMessagePack(f *testing.F) {
	f.Add([]byte(packedSample))
	f.Fuzz(func(t *testing.T, data []byte) {
		a := new(Arena)
		v, size, err := ReadMessagePack(a, data)
		if err != nil {
			return
		}
		if rest, err := msgp.Skip(data); err != nil || len(rest) != len(data)-size {
			t.Fatalf("read %d bytes; the library leaves %d, %v", size, len(rest), err)
		}
		if text := v.AppendJSON(nil, a); !json.Valid(text) {
			t.Fatalf("wrote %s", text)
		}
		if _, _, err := ReadMessagePack(a, v.AppendMessagePack(nil, a)); err != nil {
			t.Fatal(err)
		}
	})
}
