package regex

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// advance runs instructions for as long as they need no stack, which for most of a log line they do not.
// It returns the first that does, or an opFail. An opSave needs it only if there are choices to return to.
// This loop is apart from the machine's so that its few variables stay in registers.
//
//nolint:gocognit // An interpreter's loop: a call for each instruction would double its cost.
func advance(in *inst, text []byte, pos int, slots []int, choices bool) (*inst, int) {
	text = text[:len(text):len(text)] // spares checks of the capacity
	for {
		for in.op == opField {
			slots[in.slot] = pos
			if in.quick != scanNothing {
				floor := pos + int(in.min)
				switch { // most fields are too short to repay a call
				case in.quick == scanTable:
					pos = in.class.members.skip(text, pos)
				case pos+wordSize > len(text):
					pos = in.skipRun(text, pos)
				case in.quick == scanToByte:
					if stops := zeroBytes(load(text, pos) ^ in.class.stop); stops != 0 {
						pos += bits.TrailingZeros64(stops) / 8
					} else if n := bytes.IndexByte(text[pos:], byte(in.class.stop)); n >= 0 {
						pos += n
					} else {
						pos = len(text)
					}
				case in.quick == scanEdges:
					if stops := in.class.edges.stops(load(text, pos)); stops != 0 {
						pos += min(bits.TrailingZeros64(stops)/8, int(in.max))
					} else {
						pos = in.skipRun(text, pos)
					}
				default:
					pos = in.skipRun(text, pos)
				}
				if pos < floor {
					return &failure, pos
				}
			}
			slots[in.closeSlot] = pos
			if in.gate == nil {
				if !in.word.fits(loadPadded(text, pos)) {
					return &failure, pos
				}
			} else if in.gate.at(text, pos) == 0 {
				return &failure, pos
			}
			pos += in.word.size
			if in.gap {
				pos = in.gate.skip(text, pos)
			}
			in = in.next
		}

		switch in.op {
		case opSplit, opLoop:
			if in.op == opLoop {
				pos = in.skipRounds(text, pos)
			}
			switch in.ways.at(text, pos) {
			case nextWay:
				in = in.next
			case altWay:
				in = in.alt
			case nextWay | altWay:
				if in.word.fits(loadPadded(text, pos)) {
					return in, pos
				}
				in = in.alt
			default:
				return &failure, pos
			}

		case opSave:
			if choices {
				return in, pos
			}
			in = in.next

		case opLiteral:
			end := pos + len(in.literal)
			if end > len(text) || string(text[pos:end]) != in.literal {
				return &failure, pos
			}
			in, pos = in.next, end

		case opChar:
			size := in.class.size(text, pos)
			if size == 0 {
				return &failure, pos
			}
			in, pos = in.next, pos+size

		case opAssert:
			if !in.holds(text, pos) {
				return &failure, pos
			}
			in = in.next

		case opPeek:
			if !in.peeks(text, pos) {
				return &failure, pos
			}
			in = in.next

		default:
			return in, pos
		}
	}
}

var failure = inst{op: opFail}

// needsMachine reports whether advance may stop at in, where there are no choices to return to.
func (in *inst) needsMachine() bool {
	switch in.op {
	case opLoop, opSplit:
		return bytes.IndexByte(in.ways[:], nextWay|altWay) >= 0
	case opField, opSave, opLiteral, opChar, opAssert, opPeek, opMatch:
		return false
	}
	return true
}

// skipRounds returns the first position from pos on at which an opLoop may have a choice.
func (in *inst) skipRounds(text []byte, pos int) int {
	if in.pairs != nil {
		return in.pairs.skip(text, pos)
	}
	return in.class.skip(text, pos)
}

// skipRun returns the end of the longest run that an opField or an opSpan can take.
func (in *inst) skipRun(text []byte, pos int) int {
	if in.max != unbounded {
		return in.class.skipAtMost(text, pos, int(in.max))
	}
	return in.class.skip(text, pos)
}

func (in *inst) holds(text []byte, pos int) bool {
	switch in.assertion {
	case syntax.WordEdge:
		return in.class.hasEdgeAt(text, pos)
	case syntax.NotWordEdge:
		return !in.class.hasEdgeAt(text, pos)
	case syntax.TextStart:
		return pos == 0
	case syntax.TextEnd:
		return pos == len(text)
	case syntax.LastLineEnd:
		return pos == len(text) || pos == len(text)-1 && text[pos] == '\n'
	case syntax.LineStart:
		return pos == 0 || pos < len(text) && text[pos-1] == '\n'
	}
	return pos == len(text) || text[pos] == '\n' // LineEnd
}

func (in *inst) peeks(text []byte, pos int) bool {
	if in.behind {
		return in.class.endsAt(text, pos) != in.negated
	}
	return in.class.startsAt(text, pos) != in.negated
}

// stepBack returns the position that lies count characters before pos, or -1.
func stepBack(text []byte, pos, count int) int {
	for range count {
		if pos == 0 {
			return -1
		}
		_, size := utf8.DecodeLastRune(text[:pos])
		pos -= size
	}
	return pos
}
