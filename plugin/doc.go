// Package plugin is all that a runnel plugin needs: the interfaces that it
// implements, the registry, parameter types and the engine's services.
//
// A plugin registers a constructor in its package's init. The constructor gets
// an [Env] and a struct that was filled from the configuration. It opens
// nothing, since --dry-run calls it too: see [Opener], [Runner] and [io.Closer].
//
// # Parameters
//
// The struct's tags are the only declaration of a plugin's parameters. Decoding,
// checks, suggestions, masking and the reference pages all come from them.
//
//	param:"name"         a parameter; options follow after commas:
//	                       required  it must be given
//	                       secret    its value is never printed
//	                       numbered  name1, name2... fill a slice, in order
//	param:"@arg"         the section's argument, as in <buffer tag,time>
//	param:"*"            every other parameter, as []Pair or []TypedPair
//	param:"name.*"       every other parameter that starts with "name.", as []Pair without that prefix
//	section:"name"       a subsection; may be required
//	section:"name,again" a second reading of a subsection that another field declares
//	default:"text"       the value when absent, written as in a configuration
//	enum:"a,b"           the values allowed
//	alias:"old"          another name
//	deprecated:"advice"  accepted with a warning
//	defaults:"a=1;b=2"   on a section or an embedded struct, overrides the defaults
//	                     within; the names may include @type and @arg, and "a=" leaves a without one
//	doc:"Sentence."      what it does
//
// A parameter is a string, bool, int, int64, float64, [time.Duration], [Size],
// [Label], [Hash], [event.Value] (any JSON) or an [encoding.TextUnmarshaler]
// such as [event.Path]; or a slice of these, written as JSON or with commas; or
// a pointer to one, which is nil when the parameter is absent. [Unneeded] and
// [Unsupported] declare the parameters that are known but not implemented.
// A parameter of type [Formatter] names one that is built from the same section.
//
// A section is a struct (filled with defaults when absent), a pointer to one
// (nil when absent) or a slice of them; or another plugin: a [Parser],
// [Formatter] or [Store], or a slice of those. An absent plugin is nil, unless
// a default @type is given. The fields of an embedded struct count as the outer
// struct's own.
//
// Each struct may implement [Preparer]. The engine itself handles @type, @id,
// @label, @log_level and <secondary>.
//
// # Concurrency
//
// Parsers, filters, formatters and outputs are called from many goroutines at
// once, each with its own batch. Keep scratch space in an [event.Local], and
// call [Flow.InOrder] before touching state that depends on the order of events.
package plugin
