package ruby

// A node is a piece of parsed source. It compiles itself to a closure.
type node interface {
	compile(c *compiler) code
}

// code is compiled Ruby.
type code func(m *machine) Value

type (
	literal       struct{ value Value }
	interpolation struct{ parts []node }
	regexpNode    struct {
		source node
		flags  int
	}
	arrayNode struct{ items []node }
	hashNode  struct{ pairs []node } // keys and values in turn; a nil key stands for **
	rangeNode struct {
		first, last node
		exclusive   bool
	}
	splat struct {
		at    int
		value node // nil for a lone * among parameters
	}

	local    struct{ slot int }
	scopeVar struct{ name string } // record, tag and the like
	instance struct {
		at   int
		name string
	}
	constant struct {
		at   int
		name string
	}

	callNode struct {
		at       int
		receiver node // nil for a function
		name     string
		args     []node
		block    *blockNode
		safe     bool // &.
		bare     bool // written with neither arguments nor parentheses
	}
	blockNode struct {
		params  []node
		body    node
		slots   []int
		hasNext bool
		breaks  bool
		method  node // for &:name, the call on its first parameter
	}

	assignment struct{ target, value node }
	update     struct { // += and its kin
		at            int
		target, value node
		operator      string
	}
	targetList struct{ targets []node }

	sequence    struct{ statements []node }
	conjunction struct{ left, right node }
	disjunction struct{ left, right node }
	negation    struct{ operand node }
	conditional struct{ test, then, otherwise node }
	caseNode    struct {
		subject, otherwise node
		branches           []branch
	}
	whileNode struct {
		test      node
		body      *blockNode
		bodyFirst bool
	}
	beginNode struct {
		body, otherwise, ensure node
		rescues                 []branch
	}
	branch struct {
		patterns []node
		variable node
		body     node
	}
	jumpNode struct {
		kind  jump
		value node
	}
	definedNode struct{ operand node }
	lastMatch   struct{}

	// refusal is source that parses but is never run.
	refusal struct {
		at     int
		reason string
	}
)

var nilNode = literal{}

func send(at int, receiver node, name string, args ...node) *callNode {
	return &callNode{at: at, receiver: receiver, name: name, args: args}
}
