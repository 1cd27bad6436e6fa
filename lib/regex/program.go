package regex

import (
	"math"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// A program is a compiled pattern.
type program struct {
	entry *inst
	insts []*inst // by id
	// lead is what every match begins with. It may be empty.
	lead word
	// slots is how many positions the machine keeps: a pair for each group, then a pair for each note of its own.
	slots int
	// optional is the first slot that a match may leave unwritten.
	optional int
	// straight says that one look at the text settles every choice, so that [advance] can run the whole program.
	straight bool
	// memoRows is how many bits the machine remembers for each position of the text.
	memoRows int
}

type opcode uint8

// An instruction goes on to next unless it says otherwise, or fails. Those before opSave are run by [advance].
const (
	opWord    opcode = iota // take the bytes of word
	opOpen                  // store the position in slot, the first of a pair
	opClose                 // store the position in slot, the second of a pair
	opField                 // open slot, take min to max characters of class, close closeSlot, and take word; the three above all become this
	opLiteral               // take the bytes of literal
	opChar                  // take one character of class
	opSplit                 // try next, then alt
	opLoop                  // opSplit at the head of a loop, which first skips the characters of class
	opAssert                // check assertion
	opPeek                  // check that the next character, or the last if behind, is of class, or if negated is not

	opSave        // have a failure restore the pair at slot
	opMatch       // end the search
	opFail        // fail
	opSpan        // opField, but give the characters back one by one on failure
	opCapture     // store in the pair at closeSlot what lies between slot and here
	opSearchStart // check that the search began here
	opAtomic      // set a barrier
	opLook        // set a barrier; alt is what follows the look-around
	opNotLook     // set a barrier, and go to alt if next fails
	opCut         // forget the barrier and the choices since
	opRewind      // opCut, and return to the barrier's position
	opReject      // undo all since the barrier, and fail
	opBack        // step back min characters
	opBackref     // take the text of one of groups
	opIf          // go to alt unless one of groups has matched
	opIfMoved     // go to alt if the position is still that in slot
	opMemo        // fail if this point has failed here before; go to alt if it has succeeded
	opTooDeep     // give up: the recursion goes deeper than it was unrolled
)

// noSlot stands for a slot that an instruction does not use. The end of the match is stored there last of all.
const noSlot = 1

// unbounded is the max of a run without a limit.
const unbounded = math.MaxInt32

// An inst is one instruction. The fields that every line needs come first.
type inst struct {
	op opcode
	// quick is how an opField looks for the end of its run without a call.
	quick scan
	// gap says that an opField goes on past all the bytes that its gate lets through.
	gap             bool
	id              int32
	slot, closeSlot int32
	min, max        int32
	next, alt       *inst
	// ways says for each byte whether next and alt could take it.
	ways *byteTable
	// gate, if set, flags the bytes that may follow the run of an opField. It is quicker to test than a word.
	gate *byteTable
	// word is, for opSplit and opLoop, what next is known to start with.
	word  word
	class class
	// pairs, if set, takes the place of class in an opLoop.
	pairs *pairTable

	assertion       syntax.Assertion
	behind, negated bool // for opPeek
	fold            bool // for opBackref
	enclosed        bool // an opMemo stands behind a barrier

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
