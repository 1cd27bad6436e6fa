package plugin

import (
	"fmt"
	"io/fs"
	"strconv"

	"github.com/runnel-log/runnel/event"
)

// Size is a number of bytes, written as 512, 64k, 8m, 1g or 1t.
type Size int64

// A Pair is a name with its text.
type Pair struct {
	Name, Value string
}

// A TypedPair is a parameter that may have a type of its own, as a YAML file's numbers, booleans and nulls do.
type TypedPair struct {
	Pair
	Typed *event.Value // nil for text
}

// Hash is a parameter written as a JSON object, or as a:1,b:2. It keeps its order.
// A value that is not a string is held as its JSON.
type Hash []Pair

// Unneeded declares a parameter or section of the original plugin that has no
// meaning here, and is accepted. Its doc says why. Name the field _.
type Unneeded struct{}

// Unsupported declares a parameter or section of the original plugin that is refused,
// unless it is set to the field's default. Its doc says what to do instead. Name the field _.
type Unsupported struct{}

// Permission is a file mode, written in octal.
type Permission fs.FileMode

// UnmarshalText reads an octal mode.
func (p *Permission) UnmarshalText(text []byte) error {
	mode, err := strconv.ParseUint(string(text), 8, 12)
	if err != nil {
		return fmt.Errorf("%q is not an octal mode such as 0644", text)
	}
	*p = Permission(mode)
	return nil
}

// A Preparer is a parameter struct, or a section or embedded struct within one, that checks
// and compiles its fields once they are filled. Inner structs are prepared first, and all
// before the constructor runs. A method that is promoted from an embedded struct runs once.
type Preparer interface {
	Prepare(env Env) error
}

// A ParamError is a constructor's or a [Preparer]'s complaint about one parameter.
// It is reported at that parameter's line. Join several with [errors.Join].
type ParamError struct {
	Param string
	Err   error
}

// Invalid returns a [ParamError].
func Invalid(param, format string, args ...any) error {
	return &ParamError{param, fmt.Errorf(format, args...)}
}

func (e *ParamError) Error() string { return e.Param + ": " + e.Err.Error() }
func (e *ParamError) Unwrap() error { return e.Err }
