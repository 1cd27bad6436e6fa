package channel

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

// groupRest is how long the others get the chunks after a group has failed: Flume's pause after an error.
const groupRest = 5 * time.Second

var errNoSink = errors.New("no sink takes from this channel")

// A competition gives each chunk to one of a channel's groups: the one that has been idle for longest.
type competition struct {
	log   *slog.Logger
	sinks []*sink // of all groups

	mu     sync.Mutex
	freed  sync.Cond
	groups []*group
}

func newCompetition(log *slog.Logger, groups []Group) *competition {
	c := &competition{log: log}
	c.freed.L = &c.mu
	for _, g := range groups {
		group := newGroup(log, g)
		c.groups = append(c.groups, group)
		c.sinks = append(c.sinks, group.sinks...)
	}
	return c
}

// SinkWrites implements [flume.Channel].
func (c *competition) SinkWrites() (all []flume.SinkWrites) {
	for _, s := range c.sinks {
		all = append(all, flume.SinkWrites{Sink: s.Name, Done: s.writes.Load(), Failed: s.failedWrites.Load()})
	}
	return all
}

// Dispatch fails only once every group has.
func (c *competition) Dispatch(ctx context.Context, write func(plugin.Store) error) error {
	var tried []*group
	err, stopped := errNoSink, func() bool { return ctx.Err() != nil }
	for len(tried) < len(c.groups) {
		g := c.claim(tried)
		err = g.write(write, stopped)
		tried = append(tried, g)
		if !settled(err) && len(tried) < len(c.groups) {
			c.log.Warn("a sink failed, so another takes its events", "sink", g.String(), "error", err)
		}
		c.release(g, settled(err))
		if settled(err) || stopped() {
			break
		}
	}
	return err
}

// claim waits for a group that has not been tried. It takes one that rests only if all of those do.
func (c *competition) claim(tried []*group) *group {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		now := time.Now()
		untried := func(g *group) bool { return !slices.Contains(tried, g) }
		fit := func(g *group) bool { return untried(g) && !now.Before(g.restUntil) }
		if !slices.ContainsFunc(c.groups, fit) {
			fit = untried
		}
		if i := slices.IndexFunc(c.groups, func(g *group) bool { return fit(g) && !g.busy }); i >= 0 {
			g := c.groups[i]
			g.busy = true
			rotate(c.groups[i:], 1)
			return g
		}
		c.freed.Wait()
	}
}

func (c *competition) release(g *group, worked bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g.busy, g.restUntil = false, time.Time{}
	if !worked {
		g.restUntil = time.Now().Add(groupRest)
	}
	c.freed.Broadcast()
}
