package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// How long each step of a stop may take. What is not done by then is on disk or can be read again.
const (
	pluginGrace = 5 * time.Second
	flushGrace  = 8 * time.Second
)

func within(grace time.Duration, step func(ctx context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	step(ctx)
}

// Stop ends the inputs, makes the last flushes, saves what is left and closes everything.
// An error means that events were lost.
func (e *Engine) Stop() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.current.Load()
	within(pluginGrace, func(ctx context.Context) { e.stopAll(ctx, ofKind(p.nodes, plugin.KindInput)) })
	e.stopLogEvents()
	p.retired.Store(true)
	within(pluginGrace, func(ctx context.Context) { e.stopFilters(ctx, p.nodes) })
	// Outputs that may emit events, such as exec_filter, go first: the others have yet to take those.
	// So does a dispatcher, whose stores must run until its last chunk is written.
	emitters := where(ofKind(p.nodes, plugin.KindOutput), func(n *node) bool { return n.isRunner() || n.policy != nil && n.policy.Dispatch != nil })
	within(flushGrace, func(ctx context.Context) {
		each(emitters, func(n *node) {
			if n.buffer != nil {
				n.buffer.Stop(ctx)
			}
		})
	})
	within(pluginGrace, func(ctx context.Context) { e.stopAll(ctx, emitters) })
	within(flushGrace, func(ctx context.Context) { err = e.closeBuffers(ctx, new(pipeline)) })
	within(pluginGrace, func(ctx context.Context) {
		// Dead letters hold receipts too, and the inputs' last positions wait for those.
		e.persistDeadLetters(ctx)
		closeAll(p.nodes)
		waitFor(ctx, e.retiring.Wait)
		err = errors.Join(err, e.closeUnused(ctx, new(pipeline)))
	})
	return err
}

// stopFilters goes in order, since what one hands over may be held by the next.
func (e *Engine) stopFilters(ctx context.Context, nodes []*node) {
	for _, n := range ofKind(nodes, plugin.KindFilter) {
		if n.isRunner() {
			e.stopAll(ctx, []*node{n})
		}
	}
}

func each[T any](items []T, do func(T)) {
	var all sync.WaitGroup
	for _, item := range items {
		all.Go(func() { do(item) })
	}
	all.Wait()
}

func (e *Engine) persistDeadLetters(ctx context.Context) {
	for _, h := range e.homes {
		if dead := h.dead.Load(); dead != nil {
			dead.Flush()          // ends its last chunk, so that a sweep leaves later dead letters alone
			_ = dead.Persist(ctx) // a failure is logged, and holds back the receipts
		}
	}
}

// closeBuffers stops and closes the buffers that p does not use.
func (e *Engine) closeBuffers(ctx context.Context, p *pipeline) error {
	var kept, unused []*openBuffer
	for _, b := range *e.buffers.Load() {
		if slices.ContainsFunc(p.nodes, func(n *node) bool { return n.buffer == b.Buffer }) {
			kept = append(kept, b)
		} else {
			unused = append(unused, b)
		}
	}
	each(unused, func(b *openBuffer) { b.Stop(ctx) })
	failures := make(chan error, len(unused))
	within(pluginGrace, func(ctx context.Context) {
		each(unused, func(b *openBuffer) {
			if err := b.Close(ctx); err != nil {
				b.log.Error("events are lost", "error", err)
				failures <- err
			}
			b.lock.Close()
		})
	})
	e.buffers.Store(&kept)
	close(failures)
	return <-failures
}

// closeUnused closes the buffers, homes and sockets that p does not use.
func (e *Engine) closeUnused(ctx context.Context, p *pipeline) error {
	e.sockets.sweep()
	err := e.closeBuffers(ctx, p)
	for path, h := range e.homes {
		if !slices.ContainsFunc(p.nodes, func(n *node) bool { return n.home == h }) {
			if failure := h.close(ctx); failure != nil {
				e.own.Warn("dead letters could not be saved", "error", failure)
			}
			delete(e.homes, path)
		}
	}
	return err
}

// Drain delivers all that the filters and buffers hold, or as much as it can until ctx ends, and reports
// whether nothing is left. It is for an engine without sources, and only Stop may follow it.
func (e *Engine) Drain(ctx context.Context) bool {
	nodes := e.current.Load().nodes
	e.stopFilters(ctx, nodes)
	if !e.drainBuffers(ctx) {
		return false
	}
	e.stopAll(ctx, ofKind(nodes, plugin.KindOutput)) // exec_filter emits its last events now
	return e.drainBuffers(ctx)
}

func (e *Engine) drainBuffers(ctx context.Context) bool {
	// One buffer's rejected events may land in another that was empty already.
	for {
		all := *e.buffers.Load()
		each(all, func(b *openBuffer) { b.Drain(ctx, true) })
		if empty := !slices.ContainsFunc(all, func(b *openBuffer) bool { return !b.Status().Empty() }); empty || ctx.Err() != nil {
			return empty
		}
	}
}
