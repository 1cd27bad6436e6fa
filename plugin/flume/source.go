package flume

import "github.com/runnel-log/runnel/plugin"

// Source holds the parameter that every source has. Embed it.
type Source struct {
	Tag string `param:"tag" default:"flume" doc:"The tag of the events. In an agent's file it is flume.AGENT.SOURCE."`
}

// Polling holds the parameters of the sources that Flume polls. Embed it.
type Polling struct {
	_ plugin.Unneeded `param:"backoffSleepIncrement" doc:"The source is not polled."`
	_ plugin.Unneeded `param:"maxBackoffSleep" doc:"The source is not polled."`
}

// A Putter emits events for a source that goes on only once they are safe. It belongs to one goroutine.
type Putter struct {
	stream plugin.Stream
	ack    plugin.Ack
	result chan error
}

// NewPutter starts a stream of events that a sender, or the source itself, waits for.
func NewPutter(out plugin.Emitter) *Putter {
	result := make(chan error, 1)
	return &Putter{out.Stream(), plugin.Ack{Source: plugin.Waiting, Done: func(err error) { result <- err }}, result}
}

// Put returns nil once the events of produce are safe.
func (p *Putter) Put(produce plugin.Producer) error {
	p.stream.Emit(p.ack, produce)
	return <-p.result
}
