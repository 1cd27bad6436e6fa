package child

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/inject"
)

// MaxRecord is the most bytes that one record of a command's output may have.
const MaxRecord = 16 << 20

const (
	blockSize = 64 << 10
	maxKept   = 4 * blockSize // of the memory that a long record took
	// untagged labels the dead letters of output whose tag would have come from its record.
	untagged = "exec.untagged"
)

// Events holds the parameters that turn a command's output into events.
type Events struct {
	Tag     string         `param:"tag" doc:"The tag of the events, unless <extract> finds one in the record."`
	Parser  plugin.Parser  `section:"parse" defaults:"@type=tsv;time_type=float;estimate_current_event=false;time_key=" doc:"How the command's output is read."`
	Extract inject.Extract `section:"extract" doc:"The fields that hold the tag and the time."`

	_ plugin.Unneeded `param:"read_block_size" doc:"Output is read as it comes."`

	// TagPrefix is put before the tags that are found in records.
	TagPrefix string

	env plugin.Env
}

// Prepare checks that the events will have a tag.
func (c *Events) Prepare(env plugin.Env) error {
	c.env = env
	if c.Tag == "" && c.Extract.TagKey == nil {
		return plugin.Invalid("tag", "give it, or tag_key in <extract>")
	}
	return nil
}

// Emit reads output to its end, and sends its events into stream.
func (c *Events) Emit(stream plugin.Stream, output io.Reader) {
	r := reading{Events: c, stream: stream}
	r.splitter, _ = c.Parser.(plugin.SplitParser)
	blocks := readBlocks(output)
	var pending []byte
	for open := true; open; {
		unfinished := len(pending)
		pending, open = blocks.appendNext(pending, nil)
		if open && unfinished > blockSize {
			// Each attempt on an unfinished record starts from its beginning, so a long one gets to double first.
			pending, open = blocks.appendWhileFlowing(pending, min(2*unfinished, MaxRecord))
		}
		rest := r.emit(pending, !open)
		if len(rest) == 0 && cap(pending) > maxKept {
			pending = nil
		} else {
			pending = append(pending[:0], rest...)
		}
	}
}

// A reading is the state of one run's output.
type reading struct {
	*Events
	stream   plugin.Stream
	splitter plugin.SplitParser // nil if records are lines
	begun    bool
	skipping bool // the rest of a line that is too long
}

// emit sends the whole records in data, and returns what is left.
func (r *reading) emit(data []byte, atEnd bool) []byte {
	r.stream.Emit(plugin.Ack{Source: plugin.Unrepeatable}, func(b *event.Batch, pass func()) {
		b.Tag = cmp.Or(r.Tag, untagged)
		for len(data) > 0 {
			used := r.next(b, data, atEnd)
			if used == 0 {
				break
			}
			data, r.begun = data[used:], true
			if len(b.Events) >= plugin.EventsPerPass {
				pass()
			}
		}
	})
	return data
}

// next adds the record that data starts with. It returns how many bytes it is done with: 0 if it needs more.
func (r *reading) next(b *event.Batch, data []byte, atEnd bool) int {
	const byteOrderMark = "\ufeff"
	switch {
	case r.begun:
	case bytes.HasPrefix(data, []byte(byteOrderMark)):
		return len(byteOrderMark)
	case !atEnd && bytes.HasPrefix([]byte(byteOrderMark), data):
		return 0
	}
	var malformed error
	if r.splitter != nil && !r.skipping {
		if blanks := len(data) - len(bytes.TrimLeft(data, " \t\r\n")); blanks > 0 {
			return blanks
		}
		size, err := r.splitter.Split(b.Arena, data[:min(len(data), MaxRecord)])
		switch {
		case err == nil:
			r.parse(b, data[:size])
			return size
		case errors.Is(err, event.ErrTruncated) && !atEnd && len(data) <= MaxRecord:
			return 0
		}
		malformed = err // the next line is the best guess at the next record
	}

	line, rest, whole := bytes.Cut(data, []byte("\n"))
	switch {
	case r.skipping:
		r.skipping = !whole
	case len(line) > MaxRecord:
		r.skipping = !whole
		r.env.CountDropped(1)
		r.env.Log().Warn("skipped a line of the command's output that is over the limit", "limit", MaxRecord, "start", string(line[:80]))
	case !whole && !atEnd:
		return 0
	case malformed != nil:
		b.AddUnparsed(bytes.TrimSuffix(line, []byte("\r")), malformed)
	default:
		r.parse(b, bytes.TrimSuffix(line, []byte("\r")))
	}
	return len(data) - len(rest)
}

func (r *reading) parse(b *event.Batch, text []byte) {
	first := len(b.Events)
	if err := plugin.Parse(r.Parser, b, text); err != nil {
		b.AddUnparsed(text, err)
		return
	}
	for i := first; i < len(b.Events); i++ {
		if e := &b.Events[i]; e.Err() == nil {
			r.extract(b, e)
		}
	}
}

var errNoTag = errors.New("the record has no tag, and the tag parameter is not set")

func (r *reading) extract(b *event.Batch, e *event.Event) {
	if tag, found := r.Extract.Tag(e); found {
		prefixed := append(append(b.Arena.Scratch(), r.TagPrefix...), tag...)
		e.Tag = b.Arena.Intern(prefixed)
		b.Arena.Discard(prefixed)
	} else if r.Tag == "" {
		e.Fail(errNoTag)
	}
	if err := r.Extract.Time(e); err != nil {
		e.Fail(err)
	}
	if e.Time == event.NoTime {
		e.Time = b.Now()
	}
}
