package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/plugin"
)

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
	} else {
		b, err = e.pool.Open(s.dir(), &buffer.Policy{Primary: e.deadLetterTarget, Log: e.own, Keep: true}, nil)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, b.Close(context.Background())) }()
	}
	var underWay sync.WaitGroup
	var failure error
	var once sync.Once
	err = b.Sweep(before, func(batch *event.Batch, done func(error)) {
		result.Events += int64(len(batch.Events))
		if !replay {
			done(nil)
			return
		}
		underWay.Add(1)
		result.FailedAgain += e.replay(s, owner, batch, func(err error) {
			done(err)
			if err != nil {
				once.Do(func() { failure = err })
			}
			underWay.Done()
		})
	})
	// A memory buffer would acknowledge replayed events only on delivery.
	within(flushGrace, func(ctx context.Context) {
		each(*e.buffers.Load(), func(b *openBuffer) { _ = b.Persist(ctx) }) // a failure shows below
		e.persistDeadLetters(ctx)
		if !waitFor(ctx, underWay.Wait) {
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
	b.Tag = letter.Tag
	switch {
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
