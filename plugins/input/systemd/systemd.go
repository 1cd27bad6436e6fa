// Package systemd reads the systemd journal.
package systemd

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/journal"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/storage"
)

func init() {
	plugin.RegisterInput("systemd", "Reads the systemd journal from its files. It needs neither systemd's library nor journalctl.", New)
}

// Config is the input's parameters.
type Config struct {
	Tag          string         `param:"tag,required" doc:"The tag of the events."`
	Path         string         `param:"path" default:"/var/log/journal" doc:"The folder of the journal files. A journal that is not kept through reboots is in /run/log/journal."`
	Matches      event.Value    `param:"matches" doc:"Which entries to take, as [{\"_SYSTEMD_UNIT\":[\"a.service\",\"b.service\"],\"PRIORITY\":3}]: those that fit any object in all its fields."`
	Filters      event.Value    `param:"filters" deprecated:"use matches" doc:"The earlier name of matches."`
	ReadFromHead bool           `param:"read_from_head" doc:"Without a saved position, begin with the oldest entry rather than the next new one."`
	Storage      storage.Config `section:"storage" doc:"Where the position is kept. Without this section that is the state folder, unless read_from_head is set."`
	Entry        Shape          `section:"entry" doc:"Renames the fields."`
}

const (
	// quietSavePeriod is how often the position is saved while no entry matches.
	quietSavePeriod = 30 * time.Second
	// One acknowledgement covers at most so many entries, and is passed on in smaller batches.
	entriesPerAck, bytesPerAck     = 4096, 4 << 20
	entriesPerBatch, bytesPerBatch = 64, 256 << 10
)

type input struct {
	Config
	env        plugin.Env
	selection  selection
	pollPeriod time.Duration

	store   *storage.Store
	saved   mark
	savedAt time.Time
	progress

	reader   *journal.Reader
	cursor   string                // of the last entry emitted
	unlisted atomic.Pointer[error] // why the folder cannot be listed
}

// New returns the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	param, matches := "matches", c.Matches
	if matches.IsNil() {
		param, matches = "filters", c.Filters
	}
	s, err := newSelection(matches)
	if err != nil {
		return nil, &plugin.ParamError{Param: param, Err: err}
	}
	c.Entry.matchUpperCase()
	return &input{Config: c, env: env, selection: s, pollPeriod: 500 * time.Millisecond}, nil
}

// Open finds the place to begin at, so that whatever is written after the start is read.
func (in *input) Open() (err error) {
	config := &in.Storage
	if in.ReadFromHead && !in.env.Given("storage") {
		config = nil
	}
	if in.store, err = config.Open(in.env); err != nil {
		return err
	}
	in.saved = loadMark(in.store)
	in.safe = in.saved
	in.rewind()
	in.refresh()
	in.safe.position = in.reader.Position()
	return nil
}

// rewind makes the reader go on from the safe mark.
func (in *input) rewind() {
	start := journal.Start{Position: in.safe.position, AtEnd: !in.ReadFromHead}
	if cursor, err := journal.ParseCursor(in.safe.cursor); err == nil {
		start.After = &cursor
	} else if in.safe.cursor != "" && start.Position == nil {
		in.env.Log().Warn("the saved cursor is of no use, so read_from_head decides where to begin", "cursor", in.safe.cursor, "error", err)
	}
	if in.reader != nil {
		in.reader.Close()
	}
	in.reader, in.cursor = journal.NewReader(in.Path, start, in.report), in.safe.cursor
}

func (in *input) report(d journal.Damage) {
	in.env.CountDropped(d.Lost)
	in.env.Log().Warn("a part of the journal cannot be read", "path", d.Path, "lost_entries", d.Lost, "error", d.Err)
}

func (in *input) refresh() {
	err := in.reader.Refresh()
	if err == nil {
		in.unlisted.Store(nil)
	} else if in.unlisted.Swap(&err) == nil {
		in.env.Log().Warn("the journal's folder cannot be listed, and will be tried again", "error", err)
	}
}

func (in *input) Run(ctx context.Context, out plugin.Emitter) {
	stream, ticks := out.Stream(), time.Tick(in.pollPeriod)
	for ctx.Err() == nil {
		if in.reader.Ready() {
			ack, after := in.expect()
			stream.Emit(ack, in.produce)
			*after = mark{in.cursor, in.reader.Position()}
			if due(ticks) {
				in.poll()
			}
			continue
		}
		select {
		case <-ticks:
			in.poll()
		case <-ctx.Done():
		}
	}
}

// poll takes in the acknowledgements, saves the position and looks for new entries.
func (in *input) poll() {
	if !in.settle() {
		in.env.Log().Warn("entries were not taken, so they are read again")
		in.rewind()
	}
	if in.savedAt.IsZero() || in.safe.cursor != in.saved.cursor || time.Since(in.savedAt) > quietSavePeriod {
		if err := in.save(); err != nil {
			in.env.Log().Error("the position in the journal cannot be saved", "error", err)
		}
	}
	in.refresh()
}

// due takes a tick if one is waiting.
func due(ticks <-chan time.Time) bool {
	select {
	case <-ticks:
		return true
	default:
		return false
	}
}

func (in *input) produce(b *event.Batch, pass func()) {
	b.Tag = in.Tag
	var last journal.Cursor
	size, batchSize := 0, 0
	for entries := 0; entries < entriesPerAck && size < bytesPerAck; entries++ {
		e := in.reader.Next()
		if e == nil {
			break
		}
		size += len(e.Text)
		if !in.selection.takes(e) {
			continue
		}
		in.add(b, e)
		last = e.Cursor
		batchSize += len(e.Text)
		if len(b.Events) == entriesPerBatch || batchSize > bytesPerBatch {
			pass()
			batchSize = 0
		}
	}
	if last != (journal.Cursor{}) {
		in.cursor = last.String()
	}
}

func (in *input) add(b *event.Batch, e *journal.Entry) {
	r := b.Arena.Record(e.Len())
	for name, value := range e.Fields(b.Arena.Copy(e.Text)) {
		r = r.Add(b.Arena, event.KeyOf(name), event.Bytes(value))
	}
	r = r.Dedupe()
	if !in.Entry.changesNothing() {
		r = in.Entry.apply(b.Arena, r)
	}
	b.Add(event.TimeOf(time.UnixMicro(int64(e.Realtime))), r)
}

func (in *input) save() error {
	in.savedAt = time.Now()
	if in.safe.equal(in.saved) {
		return nil
	}
	err := in.safe.save(in.store)
	if err == nil {
		in.saved = in.safe
	}
	return err
}

// Close saves the position, now that all acknowledgements are in.
func (in *input) Close() error {
	if in.reader == nil {
		return nil
	}
	in.reader.Close()
	in.settle()
	return errors.Join(in.save(), in.store.Close())
}
