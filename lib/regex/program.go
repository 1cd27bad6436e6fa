package regex

import "github.com/runnel-log/runnel/lib/regex/syntax"

// A program is a compiled pattern.
type program struct {
	entry *inst
	insts []*inst // by id
	// slots is how many positions the machine keeps: a pair for each group, then a pair for each note of its own.
	slots int
	// optional is the first slot that a match may leave unwritten.
	optional int
	// memoRows is how many bits the machine remembers for each position of the text.
	memoRows int
}

type opcode uint8

// An instruction goes on to next unless it says otherwise, or fails.
const (
	opMatch   opcode = iota
	opWord           // take the bytes of word
	opLiteral        // take the bytes of literal
	opChar           // take one character of class
	opField          // open slot, take min to max characters of class, close closeSlot, and take word
	opSpan           // opField, but give the characters back one by one on failure
	opSplit          // try next, then alt
	opLoop           // opSplit at the head of a loop, which first skips the characters of class
	opOpen           // store the position in slot, the first of a pair
	opClose          // store the position in slot, the second of a pair
	opCapture        // store in the pair at closeSlot what lies between slot and here
	opAssert         // check assertion
	opAtomic         // set a barrier
	opLook           // set a barrier; alt is what follows the look-around
	opNotLook        // set a barrier, and go to alt if next fails
	opCut            // forget the barrier and the choices since
	opRewind         // opCut, and return to the barrier's position
	opReject         // undo all since the barrier, and fail
	opBack           // step back min characters
	opBackref        // take the text of one of groups
	opIf             // go to alt unless one of groups has matched
	opIfMoved        // go to alt if the position is still that in slot
	opMemo           // fail if this point has failed here before; go to alt if it has succeeded
	opTooDeep        // give up: the recursion goes deeper than it was unrolled
)

// noSlot stands for a slot that an instruction does not use. The end of the match is stored there last of all.
const noSlot = 1

// An inst is one instruction. The fields that every line needs come first, to share a cache line.
type inst struct {
	op opcode
	// undo says that opening slot must be undone on failure.
	undo bool
	// fold is for opBackref; enclosed says that an opMemo stands behind a barrier.
	fold, enclosed  bool
	assertion       syntax.Assertion
	id              int32
	slot, closeSlot int32
	min, max        int32
	next, alt       *inst
	// ways says for each byte whether next and alt could take it.
	ways *byteTable
	// word is, for opSplit and opLoop, what next is known to start with.
	word  word
	class class

	// mark, unless markAt is -1, is the byte at that offset of the word of an opSpan.
	mark   byte
	markAt int

	row     int // of an opMemo
	literal string
	groups  []int
}

// The flags in inst.ways.
const (
	nextWay = 1 << iota
	altWay
)
