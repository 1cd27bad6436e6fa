package plugin

import (
	"errors"
	"io/fs"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
)

// The interfaces in this file are optional. They let runnel check, try and ui
// understand a plugin that has been built but is neither opened nor run.
// In their tags, * stands for any text without a dot, and ** for any text.

// A Tagger is an input that knows its tags. Any other is thought to give every tag.
type Tagger interface {
	// Tags returns nothing if the input emits no events.
	Tags() []string
}

// A Rerouter is an output that sends events back into the router. Without this,
// an [Output] may send them anywhere, and a [BufferedOutput] is their end.
type Rerouter interface {
	// Hops says where events with a tag may go.
	Hops(tag string) []Hop
}

// A Hop is a way back into the router.
type Hop struct {
	Label Label // as for [Flow.Route]
	Tag   string
}

// An Auditor has more to say to runnel check than is worth a warning at every start.
type Auditor interface {
	// Audit may read files, but changes nothing and contacts no server.
	Audit() []Finding
}

// A Finding is a remark on a parameter, or on the whole section if that is not given.
type Finding struct {
	Param string
	Cause string
	Hint  string
	// Note marks what may well be meant, such as a setting that can lose events. All else is a warning.
	Note bool
}

// Unreadable returns the finding for a file or folder that a parameter names.
func Unreadable(param string, err error) Finding {
	f := Finding{Param: param, Cause: param + ": " + err.Error()}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		f.Cause = "cannot read " + failure.Path + ": " + failure.Err.Error()
	}
	if errors.Is(err, fs.ErrPermission) {
		f.Hint = "let the collector's user read it, and run this check as that user"
	}
	return f
}

// A TextReader is an input that can show what it would make of sample text.
// Any other is tried with its parser alone, or with records in JSON.
type TextReader interface {
	// ReadText sets b.Tag and adds the events of text, which is whole lines. It has no other effect.
	// Path, unless it is empty, is the file that the text is from.
	ReadText(b *event.Batch, text []byte, path string)
}

// A PatternParser is a parser that rests on regular expressions, so that runnel try can show where they stop matching.
type PatternParser interface {
	// Patterns returns those of which text would have to match one.
	Patterns(text []byte) []*regex.Regexp
}

// A Rehearser is an [Opener] or a [Runner] on the events' route that can do its work for runnel try,
// where it may write no file, use no socket and start no command. Any other such filter is passed over.
type Rehearser interface {
	// Rehearse is called in place of Open and Run. End, unless it is nil, hands over what the plugin holds.
	Rehearse() (end func(out Emitter), err error)
}
