package engine

import (
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/plugin"
)

// logEvents turns runnel's own log into events tagged fluent.LEVEL.
type logEvents struct {
	lines   chan logging.Line
	stop    chan struct{}
	running sync.WaitGroup
}

// CollectLog makes events of the lines that are logged from now on. They flow once EmitLog is called.
func (e *Engine) CollectLog() {
	const backlog = 256 // lines beyond it are only in the log
	if e.logs.lines == nil {
		e.logs.lines, e.logs.stop = make(chan logging.Line, backlog), make(chan struct{})
		e.log.Copy(e.logs.lines)
	}
}

// EmitLog starts routing the log's events: into @FLUENT_LOG if there is such a label, and else to any <match> for their tags.
func (e *Engine) EmitLog() {
	e.CollectLog()
	source := &node{engine: e, kind: plugin.KindInput, home: new(home), log: e.own}
	e.logs.running.Go(func() {
		for {
			select {
			case line := <-e.logs.lines:
				e.emitLine(source, line)
			case <-e.logs.stop:
				for range len(e.logs.lines) {
					e.emitLine(source, <-e.logs.lines)
				}
				return
			}
		}
	})
}

func (e *Engine) emitLine(source *node, line logging.Line) {
	f := e.newFlow(emitter{node: source, label: plugin.LogLabel}, plugin.Ack{})
	f.ownLog = true
	f.run(func(b *event.Batch, _ func()) {
		b.Tag = "fluent." + line.Level.String()
		if f.label.routeOf(b.Arena, b.Tag).output != nil {
			b.Add(event.TimeOf(line.Time), line.Record)
		}
	})
}

func (e *Engine) stopLogEvents() {
	if e.logs.lines != nil {
		e.log.Copy(nil)
		close(e.logs.stop)
		e.logs.running.Wait()
	}
}
