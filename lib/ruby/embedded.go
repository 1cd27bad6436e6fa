package ruby

import (
	"errors"
	"os"
	"strings"
)

// An Error is Ruby that was refused, or an exception that nothing rescued.
type Error struct {
	Offset  int    // in bytes, from the start of the source
	Class   string // of the exception; empty for a refusal
	Message string
}

func (e *Error) Error() string {
	if e.Class == "" {
		return e.Message
	}
	return e.Message + " (" + e.Class + ")"
}

// The errors by which use_nil and use_default leave a "#{...}".
var (
	ErrUseNil     = errors.New("use_nil")
	ErrUseDefault = errors.New("use_default")
)

// A loadSignal carries one of those errors out of an evaluation.
type loadSignal struct{ err error }

// LoadScope holds the variables of a "#{...}".
type LoadScope struct {
	Hostname, WorkerID string
}

// EvalEmbedded evaluates the Ruby in src, which starts just after a "#{", and returns its text.
// The size counts the bytes up to and including the closing brace, also when evaluation fails.
// After a syntax error it is a guess. The error is [ErrUseNil], [ErrUseDefault] or an [*Error].
func EvalEmbedded(src string, scope LoadScope) (text string, size int, err error) {
	p := NewProgram(Scope{Hostname: scope.Hostname})
	p.workerID, p.embedded = scope.WorkerID, true
	size = closingBrace(src)
	body, err := p.compile(src, true, func(p *parser) node {
		n := p.statements()
		p.expect('}')
		size = p.at
		return n
	})
	if err != nil {
		return "", size, err
	}
	m := p.loadMachine()
	defer m.report(&err)
	text = string(m.toText(body(m)))
	if p.mutating && !p.env.isNil() { // as after ENV["NAME"] ||= "default"
		for name, value := range m.pairs(p.env) {
			if name, value := string(m.toText(name)), string(m.toText(value)); os.Getenv(name) != value {
				m.check(argumentError, os.Setenv(name, value))
			}
		}
	}
	return text, size, nil
}

// closingBrace returns the length of src up to the first brace that it did not open.
func closingBrace(src string) int {
	for depth, rest := 0, src; ; {
		i := strings.IndexAny(rest, "{}")
		switch {
		case i < 0:
			return len(src)
		case rest[i] == '{':
			depth++
		case depth == 0:
			return len(src) - len(rest) + i + 1
		default:
			depth--
		}
		rest = rest[i+1:]
	}
}
