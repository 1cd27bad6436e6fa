package event

import "math"

// A layout is the names of an earlier object. Most of a log's lines have the same names in the
// same order, and to confirm a name costs less than to find its end and rule out a repeat.
type layout struct {
	names  []knownName
	text   []byte // that the names refer to
	misses int
}

// A knownName is a name with its quotes and its colon.
type knownName struct {
	text       []byte
	head, tail uint64 // its first and last eight bytes
	mask       uint64 // of those that it has, if it is shorter
	tailAt     int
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

// endsFit compares the first and last eight bytes at text[at:], which for most names is all. It says no near the end of text.
func (n *knownName) endsFit(text []byte, at int) bool {
	return at+n.tailAt+8 <= len(text) && ((wordAt(text, at)^n.head)|(wordAt(text, at+n.tailAt)^n.tail))&n.mask == 0
}

func (n *knownName) middleFits(text []byte, at int) bool {
	return n.tailAt <= 8 || string(text[at:at+len(n.text)]) == string(n.text)
}

// missed notes an object that did not fit. It learns from few of those, so that mixed logs pay little.
func (l *layout) missed(r Record) {
	const learnEvery, widest, longestName = 32, 1024, 128
	l.misses++
	if l.misses%learnEvery != 1 {
		return
	}
	l.names, l.text = l.names[:0], l.text[:0]
	for _, f := range r[:min(len(r), widest)] {
		if !f.Key.jsonSafe || f.Key.size > longestName {
			return
		}
		start := len(l.text)
		l.text = append(append(append(l.text, '"'), f.Key.Bytes()...), '"', ':')
		l.names = append(l.names, newKnownName(l.text[start:]))
	}
}

func newKnownName(text []byte) knownName {
	n := knownName{text: text, tailAt: max(len(text)-8, 0)}
	var head, tail [8]byte
	n.mask = math.MaxUint64 >> (64 - 8*copy(head[:], text))
	copy(tail[:], text[n.tailAt:])
	n.head, n.tail = wordAt(head[:], 0), wordAt(tail[:], 0)
	return n
}
