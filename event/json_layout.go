package event

import "encoding/binary"

// A layout is the names of an earlier object. Most of a log's lines have the same names in the
// same order, and to confirm a name costs less than to find its end and rule out a repeat.
type layout struct {
	names  []knownName
	text   []byte // that the names refer to
	misses int
}

// A knownName is a name with its quotes and its colon.
type knownName struct {
	head, headMask, tail uint64 // its first and last eight bytes
	text                 []byte
}

// layoutOf picks one of the arena's layouts by the first letters of the object's first name, at text[at:].
func (a *Arena) layoutOf(text []byte, at int) *layout {
	if a.layouts == nil {
		a.layouts = new([8]layout)
	}
	if at+2 >= len(text) {
		return &a.layouts[0]
	}
	return &a.layouts[(text[at+1]+text[at+2]*3)%8]
}

// endsFit compares the first and last eight bytes, which for most names is all. It says no near the end of text.
func (n *knownName) endsFit(text []byte) bool {
	size := len(n.text)
	return len(text) >= max(size, 8) && binary.LittleEndian.Uint64(text)&n.headMask == n.head &&
		(size <= 8 || binary.LittleEndian.Uint64(text[size-8:]) == n.tail)
}

func (n *knownName) middleFits(text []byte) bool {
	return len(n.text) <= 16 || string(text[:len(n.text)]) == string(n.text)
}

// missed notes an object that did not fit. It learns from few of those, so that mixed logs pay little.
func (l *layout) missed(r Record) {
	const learnEvery, widest, longestName = 32, 1024, 128
	if l.misses++; l.misses%learnEvery != 1 {
		return
	}
	l.names, l.text = l.names[:0], l.text[:0]
	for _, f := range r[:min(len(r), widest)] {
		if !f.Key.jsonSafe || f.Key.size > longestName {
			return
		}
		start := len(l.text)
		l.text = append(append(append(l.text, '"'), f.Key.Bytes()...), '"', ':')
		var head [8]byte
		n := knownName{text: l.text[start:]}
		n.headMask = ^uint64(0) >> (64 - 8*copy(head[:], n.text))
		if n.head = binary.LittleEndian.Uint64(head[:]); len(n.text) > 8 {
			n.tail = binary.LittleEndian.Uint64(n.text[len(n.text)-8:])
		}
		l.names = append(l.names, n)
	}
}
