package flume

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
)

// NoSuchClass is the error for a name that can only be a Java class of the user's own.
func NoSuchClass(name []byte, choices string) error {
	return fmt.Errorf("%q is not built in, and Java classes cannot be loaded: use %s", name, choices)
}

// Recode converts text as Java does: what makes no sense becomes U+FFFD, or a question mark where to lacks that.
// Only conversions from or to another encoding than UTF-8 allocate.
func Recode(a *event.Arena, text []byte, from, to charset.Charset) []byte {
	if from.IsUTF8() && to.IsUTF8() && utf8.Valid(text) {
		return text
	}
	conversion := charset.Conversion{From: from, To: to, ReplaceInvalid: true, ReplaceUndefined: true}
	converted, _ := conversion.Append(a.Scratch(), text) // it replaces rather than fails
	return a.Keep(converted)
}

// Decode returns text as UTF-8, or an error if some of it makes no sense in its encoding.
func Decode(a *event.Arena, text []byte, from charset.Charset) ([]byte, error) {
	if from.IsUTF8() && utf8.Valid(text) {
		return text, nil
	}
	conversion := charset.Conversion{From: from}
	converted, err := conversion.Append(a.Scratch(), text)
	return a.Keep(converted), err
}

// AppendAddress appends an address as Java prints it: IPv6 has all its eight groups.
func AppendAddress(dst []byte, address netip.Addr) []byte {
	address = address.Unmap()
	if address.Is4() {
		return address.AppendTo(dst)
	}
	raw := address.As16()
	for i := 0; i < len(raw); i += 2 {
		dst = append(strconv.AppendUint(dst, uint64(raw[i])<<8|uint64(raw[i+1]), 16), ':')
	}
	return dst[:len(dst)-1]
}

// UTF8 is the encoding that Flume gives most bodies.
var UTF8 charset.Charset

// NoteCopy is for a source that in Flume copies its headers into a HashMap of their own size, of which e had
// so many at the time. A small map has another order, which [AppendHeaders] can tell only by this note.
func NoteCopy(e *event.Event, headers int) {
	if size := 1 << bits.Len(uint(headers*4/3)); headers > 0 && size != usualBuckets {
		e.Set(bucketsKey, event.Int(int64(size)))
	}
}

const usualBuckets = 16

var bucketsKey = event.NewKey("buckets")

// AppendHeaders appends the headers of e as Java prints a HashMap, and in its order: {k=v, k2=v2}.
func AppendHeaders(dst []byte, e *event.Event) []byte {
	headers := Headers(e).Clone(e.Arena())
	buckets := uint32(usualBuckets)
	if noted, _ := e.Record().Get(bucketsKey); noted.Int() > 0 {
		buckets = uint32(min(noted.Int(), math.MaxUint16+1))
	}
	for len(headers) > int(buckets*3/4) {
		buckets *= 2
	}
	slices.SortStableFunc(headers, func(a, b event.Field) int {
		return cmp.Compare(javaHash(a.Key.Bytes())%buckets, javaHash(b.Key.Bytes())%buckets)
	})
	dst = append(dst, '{')
	for i, h := range headers {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = h.Value.AppendText(append(append(dst, h.Key.Bytes()...), '='), e.Arena())
	}
	return append(dst, '}')
}

// javaHash is String.hashCode, spread as HashMap does.
func javaHash(text []byte) (h uint32) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		text = text[size:]
		if size == utf8.UTFMax {
			var high rune
			high, r = utf16.EncodeRune(r)
			h = 31*h + uint32(high)
		}
		h = 31*h + uint32(r)
	}
	return h ^ h>>16
}
