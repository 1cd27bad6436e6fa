package engine

import (
	"runtime"

	"github.com/runnel-log/runnel/plugin"
)

// An emitter is where a plugin's own events enter the router.
type emitter struct {
	node   *node
	label  plugin.Label
	onward bool // start just after the node, which is a filter
}

func (e emitter) Stream() plugin.Stream { return &stream{emitter: e} }

func (e emitter) To(label plugin.Label) plugin.Emitter {
	if label == "" {
		return e
	}
	return emitter{node: e.node, label: label}
}

func (e emitter) Onward() plugin.Emitter {
	return emitter{node: e.node, label: e.node.label, onward: true}
}

func (e emitter) Has(label plugin.Label) bool {
	workers := e.node.engine.current.Load().workers
	return workers[min(e.node.system.WorkerID, len(workers)-1)][label] != nil
}

// A stream keeps batches in order. They are parsed, filtered and encoded side by
// side, and each waits for its turn only to enter the buffers.
type stream struct {
	emitter
	turns []turn // of the batches given to Go that may not have finished, oldest first
}

// A turn is closed when its batch, and so every earlier one, has finished.
type turn chan struct{}

// mostAhead bounds the batches of one stream that are under way at once.
const mostAhead = 8

func (s *stream) Emit(ack plugin.Ack, produce plugin.Producer) {
	if s.node.crowd.enter() {
		defer s.node.crowd.leave()
	}
	s.begin(ack).run(produce)
	s.turns = s.turns[:0]
}

func (s *stream) Go(ack plugin.Ack, produce plugin.Producer) {
	if ahead := min(runtime.GOMAXPROCS(0), mostAhead); len(s.turns) >= ahead {
		<-s.turns[0]
		s.turns = append(s.turns[:0], s.turns[1:]...)
	}
	helpers := s.node.engine.helpers
	select {
	case helpers <- struct{}{}:
	default: // other streams keep every core busy
		s.Emit(ack, produce)
		return
	}
	f, own := s.begin(ack), make(turn)
	s.turns = append(s.turns, own)
	go func() {
		f.run(produce)
		<-helpers
		close(own)
	}()
}

func (s *stream) Wait() {
	if last := len(s.turns) - 1; last >= 0 {
		<-s.turns[last]
		s.turns = s.turns[:0]
	}
}

func (s *stream) begin(ack plugin.Ack) *flow {
	f := s.node.engine.newFlow(s.emitter, ack)
	if last := len(s.turns) - 1; last >= 0 {
		f.previous = s.turns[last]
	}
	return f
}
