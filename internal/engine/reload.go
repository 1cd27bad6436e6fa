package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/plugin"
)

// Reload puts another plan in force. Buffers and sockets stay open, and inputs and stateful filters whose
// sections are unchanged keep running. If the plan cannot be opened, the old configuration runs on.
func (e *Engine) Reload(plan Plan) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	old, previous := e.current.Load(), e.config
	if root, err := plan.config.stateRoot(); err == nil && root != e.root {
		e.own.Warn("the state folder changes only with a restart", "now", e.root.Path, "then", root.Path)
	}
	kept := plan.pipeline.inherit(old)
	leaving := where(old.nodes, func(n *node) bool { return !slices.Contains(kept, n) })
	resume := e.pause(old, leaving)

	err := e.open(plan.pipeline)
	if err != nil {
		closeAll(where(plan.pipeline.nodes, func(n *node) bool { return !slices.Contains(kept, n) }))
		plan = e.restore(previous, kept)
	}
	e.activate(plan)
	resume()

	outputs := ofKind(leaving, plugin.KindOutput)
	within(flushGrace, func(ctx context.Context) {
		old.awaitFlows(ctx)
		_ = e.closeUnused(ctx, plan.pipeline) // each loss is logged, and is no reason to refuse the reload
	})
	e.retiring.Go(func() {
		for _, n := range outputs {
			if n.policy != nil {
				n.policy.Wait()
			}
		}
		within(pluginGrace, func(ctx context.Context) { e.stopAll(ctx, outputs) })
		closeAll(outputs)
	})
	e.reportStranded()
	return err
}

// inherit swaps in the running inputs and filters of old that p would only build again, and returns them.
// Outputs are always new, so that a reload picks up changed certificates and templates.
func (p *pipeline) inherit(old *pipeline) (kept []*node) {
	for i, n := range p.nodes {
		at := slices.IndexFunc(old.nodes, func(o *node) bool {
			return o.kind != plugin.KindOutput && o.isRunner() && o.opened && o.owner == n.owner && o.system == n.system && !slices.Contains(kept, o)
		})
		if at < 0 {
			continue
		}
		p.nodes[i], kept = old.nodes[at], append(kept, old.nodes[at])
		for _, labels := range p.workers {
			for _, l := range labels {
				for j := range l.rules {
					if l.rules[j].node == n {
						l.rules[j].node = old.nodes[at]
					}
				}
			}
		}
	}
	return kept
}

// pause holds the inputs that stay, and closes the inputs and filters that leave.
func (e *Engine) pause(old *pipeline, leaving []*node) (resume func()) {
	inputs, filters := ofKind(leaving, plugin.KindInput), ofKind(leaving, plugin.KindFilter)
	for _, n := range inputs {
		if n.cancel != nil {
			n.cancel(plugin.ErrReload)
		}
	}
	within(pluginGrace, func(ctx context.Context) { e.stopAll(ctx, inputs) })
	gate := make(chan struct{})
	e.gate.Store(&gate)
	old.retired.Store(true)
	e.nudge()
	within(pluginGrace, func(ctx context.Context) {
		old.awaitFlows(ctx)
		e.stopFilters(ctx, filters)
		if len(inputs) > 0 || slices.ContainsFunc(filters, (*node).isRunner) {
			// Their successors start from what has been acknowledged, so get all of it acknowledged.
			each(*e.buffers.Load(), func(b *openBuffer) {
				if b.Persist(ctx) != nil {
					b.Drain(ctx, false)
				}
			})
			e.persistDeadLetters(ctx)
		}
	})
	closeAll(slices.Concat(inputs, filters))
	return func() {
		e.gate.Store(nil)
		close(gate)
	}
}

func (p *pipeline) awaitFlows(ctx context.Context) {
	for p.flows.Load() > 0 && ctx.Err() == nil {
		time.Sleep(200 * time.Microsecond)
	}
}

// restore opens the previous configuration again, around the nodes that never stopped.
func (e *Engine) restore(previous *Config, kept []*node) Plan {
	again := *previous
	again.Report = new(config.Report)
	p := e.build(&again)
	p.inherit(&pipeline{nodes: kept})
	for {
		err := e.open(p)
		if err == nil {
			return Plan{&again, p}
		}
		// The inputs that stay are held meanwhile, so nothing is lost by trying until it works.
		e.own.Error("the previous configuration cannot be restored yet", "error", fmt.Errorf("trying again: %w", err))
		time.Sleep(time.Second)
	}
}
