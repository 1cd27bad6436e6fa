package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/plugin"
)

// A Shelf is a folder of events in the state folder: a plugin's dead letters, or its buffer.
type Shelf struct {
	state.Folder
	Dead bool
	// Foreign is set for a shelf of another configuration that shares the state folder.
	Foreign bool
}

// Name returns what users call the shelf: its plugin's @id, or else the name of its folder.
func (s Shelf) Name() string {
	name := cmp.Or(s.Owner.ID, filepath.Base(s.Path))
	if s.Foreign {
		name = filepath.Base(filepath.Dir(s.Path)) + "/" + name
	}
	return name
}

func (s Shelf) dir() string {
	if s.Dead {
		return filepath.Join(s.Path, state.DeadLetters)
	}
	return filepath.Join(s.Path, state.Buffer)
}

// Shelves lists every shelf that holds events, buffers in use included.
func (c *Config) Shelves() ([]Shelf, error) {
	root, err := c.stateRoot()
	if err != nil {
		return nil, err
	}
	return shelvesIn(root), nil
}

func shelvesIn(root state.Root) (shelves []Shelf) {
	for _, folder := range root.Folders() {
		for _, dead := range []bool{true, false} {
			if s := (Shelf{folder, dead, !root.Covers(folder)}); buffer.HasChunks(s.dir()) {
				shelves = append(shelves, s)
			}
		}
	}
	return shelves
}

// Unclaimed lists the dead letters, and the buffers that no plugin of the plan would deliver. It changes nothing.
func (p Plan) Unclaimed() ([]Shelf, error) {
	root, err := p.config.stateRoot()
	if err != nil {
		return nil, err
	}
	folders := root.Assign(p.pipeline.owners())
	return slices.DeleteFunc(shelvesIn(root), func(s Shelf) bool {
		i := slices.IndexFunc(folders, func(f state.Folder) bool { return f.Path == s.Path })
		return !s.Dead && i >= 0 && p.pipeline.nodes[i].policy != nil && p.pipeline.nodes[i].policy.Path == ""
	}), nil
}

func (p *pipeline) owners() []state.Owner {
	owners := make([]state.Owner, len(p.nodes))
	for i, n := range p.nodes {
		owners[i] = n.owner
	}
	return owners
}

// Browse reads the shelf's events, even while a collector is using it.
func (s Shelf) Browse(visit func(e *event.Event, mark Postmark) error) error {
	return buffer.Browse(s.dir(), func(e *event.Event) error { return visit(e, s.postmark(e)) })
}

func (s Shelf) postmark(e *event.Event) Postmark {
	if mark, ok := postmarkOf(e); ok && s.Dead {
		return mark
	}
	return Postmark{Reason: "no output claims this buffer", Label: plugin.Label(s.Owner.Label), Filters: -1}
}

// Purge removes the events of a shelf that no collector is using.
func (s Shelf) Purge() (events int64, err error) {
	lock, err := state.Lock(s.Path)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	err = s.Browse(func(*event.Event, Postmark) error {
		events++
		return nil
	})
	return events, errors.Join(err, os.RemoveAll(s.dir()))
}

// A Sweep is the outcome of replaying or purging.
type Sweep struct {
	Events      int64 `json:"events"`
	FailedAgain int64 `json:"failed_again"`
}

// Sweep replays or purges the shelves with the given names, or else all of this configuration's.
// Replayed events go on from the step where they failed, and leave the shelf once they are safe elsewhere.
func (e *Engine) Sweep(names []string, replay bool) (result Sweep, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	within(pluginGrace, e.persistDeadLetters)
	shelves, err := Pick(slices.DeleteFunc(shelvesIn(e.root), func(s Shelf) bool { return e.hasBuffer(s.dir()) }), names)
	if err != nil {
		return result, err
	}
	// Events that fail again may land on a shelf whose turn is yet to come.
	before := buffer.Now()
	for _, shelf := range shelves {
		err = errors.Join(err, e.sweepShelf(shelf, before, replay, &result))
	}
	for _, n := range e.current.Load().nodes {
		if replay && result.Events > 0 && n.policy != nil && !n.policy.Traits.WholeChunks {
			n.buffer.Flush() // the user is waiting to see them
		}
	}
	return result, err
}

// Pick chooses shelves by name, or else those of this configuration.
func Pick(shelves []Shelf, names []string) ([]Shelf, error) {
	for _, name := range names {
		if !slices.ContainsFunc(shelves, func(s Shelf) bool { return s.Name() == name }) {
			return nil, fmt.Errorf("%q has no dead letters; runnel dead-letters list shows which plugins do", name)
		}
	}
	return slices.DeleteFunc(shelves, func(s Shelf) bool {
		return len(names) == 0 && s.Foreign || len(names) > 0 && !slices.Contains(names, s.Name())
	}), nil
}

func (e *Engine) sweepShelf(s Shelf, before buffer.Moment, replay bool, result *Sweep) (err error) {
	p := e.current.Load()
	var owner *node
	if i := slices.IndexFunc(p.nodes, func(n *node) bool { return n.home.Path == s.Path }); i >= 0 {
		owner = p.nodes[i]
	} else {
		lock, err := state.Lock(s.Path)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	var b *buffer.Buffer
	if owner != nil && s.Dead {
		b = e.deadLetters(owner.home, owner)
	} else if b, err = e.pool.Open(s.dir(), &buffer.Policy{Primary: e.deadLetterTarget, Log: e.own, Keep: true}, nil); err != nil {
		return err
	} else {
		defer func() { err = errors.Join(err, b.Close(context.Background())) }()
	}
	var unsafe sync.WaitGroup
	var failure error
	var once sync.Once
	err = b.Sweep(before, func(batch *event.Batch, done func(error)) {
		if result.Events += int64(len(batch.Events)); !replay {
			done(nil)
			return
		}
		unsafe.Add(1)
		result.FailedAgain += e.replay(s, owner, batch, func(err error) {
			if done(err); err != nil {
				once.Do(func() { failure = err })
			}
			unsafe.Done()
		})
	})
	// A memory buffer would acknowledge replayed events only on delivery.
	within(flushGrace, func(ctx context.Context) {
		each(*e.buffers.Load(), func(b *openBuffer) { _ = b.Persist(ctx) }) // a failure shows below
		e.persistDeadLetters(ctx)
		if !waitFor(ctx, unsafe.Wait) {
			err = errors.Join(err, errors.New("some replayed events are not safe yet, and stay dead letters until they are"))
		} else {
			err = errors.Join(err, failure)
		}
	})
	return err
}

// replay routes dead letters, and returns how many became dead letters again before reaching a buffer.
func (e *Engine) replay(s Shelf, owner *node, letters *event.Batch, done func(error)) (failedAgain int64) {
	f := e.newFlow(emitter{node: e.current.Load().unmatched}, plugin.Ack{Source: plugin.Rereadable, Done: done})
	for i := range letters.Events {
		letter := letters.Events[i : i+1 : i+1]
		mark := s.postmark(&letter[0])
		letter[0].Fail(nil)
		f.place = place{label: f.pipeline.label(mark.Worker, mark.Label), node: cmp.Or(owner, f.origin.node)}
		f.viaError = mark.Label == plugin.ErrorLabel
		switch r := f.label.routeOf(f.batch.Arena, letter[0].Tag); {
		case s.Owner.Kind == string(plugin.KindInput):
			f.reparse(owner, &letter[0])
		case s.Owner.Kind == string(plugin.KindOutput) && owner != nil && !owner.isSecondary:
			f.deliver(owner, letter)
		case s.Owner.Kind == string(plugin.KindOutput):
			f.follow(r, len(r.filters), letter)
		case slices.Contains(r.filters, owner):
			f.follow(r, slices.Index(r.filters, owner), letter)
		default:
			f.follow(r, min(mark.Filters, len(r.filters)), letter)
		}
	}
	failedAgain = f.deadLetters
	f.finish()
	return failedAgain
}

var errNoInput = errors.New("the input that could not parse this text is no longer in the configuration")

// reparse gives an input's dead letter to the parser that the input has now.
func (f *flow) reparse(input *node, letter *event.Event) {
	b := f.batch
	defer b.Reset()
	text, unparsed := letter.Record().Get(event.UnparsedKey)
	switch b.Tag = letter.Tag; {
	case !unparsed:
		b.Add(letter.Time, letter.Record())
	case input == nil || input.parser == nil:
		f.deadLetter(cmp.Or(input, f.origin.node), letter, errNoInput)
	default:
		if err := plugin.Parse(input.parser, b, text.Bytes()); err != nil {
			f.deadLetter(input, letter, err)
		}
	}
	for i := range b.Events {
		e := &b.Events[i]
		if e.Time == event.NoTime {
			e.Time = letter.Time
		}
		for _, added := range letter.Record() { // such as the file's path
			if !added.Key.Equal(event.UnparsedKey) && e.Record().Index(added.Key) < 0 {
				e.Set(added.Key, added.Value)
			}
		}
	}
	f.dispatch(b.Events, false)
}
