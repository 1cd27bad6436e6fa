package forward

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// A cluster is an output's servers.
type cluster struct {
	*settings
	stated []*node

	mu         sync.Mutex
	discovered [][]*node // for each <service_discovery>
}

func newCluster(s *settings) *cluster {
	c := &cluster{settings: s, discovered: make([][]*node, len(s.Discoveries))}
	for _, server := range s.Servers {
		c.stated = append(c.stated, newNode(s, server, net.DefaultResolver))
	}
	for i, d := range s.Discoveries {
		c.replace(i, d.Services)
	}
	return c
}

// all returns the servers that have any weight.
func (c *cluster) all() []*node {
	c.mu.Lock()
	defer c.mu.Unlock()
	nodes := slices.Concat(c.stated, slices.Concat(c.discovered...))
	return slices.DeleteFunc(nodes, func(n *node) bool { return n.Weight == 0 })
}

var errNoServer = errors.New("no server is known, or all have weight 0")

// candidates returns the servers in the order to try them: the one whose turn it is, the others
// that share the load, the spare standbys, and last those that have failed.
func (c *cluster) candidates(ctx context.Context) ([]*node, error) {
	nodes := c.all()
	if len(nodes) == 0 {
		errs := []error{errNoServer}
		for i := range c.Discoveries {
			errs = append(errs, c.refresh(ctx, i))
		}
		nodes = c.all()
		if len(nodes) == 0 {
			return nil, errors.Join(errs...)
		}
	}
	var active, spare, failed []*node
	lostWeight := 0
	for _, n := range nodes {
		switch {
		case !n.available():
			failed = append(failed, n)
			if !n.Standby {
				lostWeight += n.Weight
			}
		case n.Standby:
			spare = append(spare, n)
		default:
			active = append(active, n)
		}
	}
	for ; lostWeight > 0 && len(spare) > 0; spare = spare[1:] {
		active = append(active, spare[0])
		lostWeight -= spare[0].Weight
	}
	turn := c.nextTurn(active)
	return slices.Concat(active[turn:], active[:turn], spare, failed), nil
}

// nextTurn picks by smooth weighted round robin: shares are exact, and a heavy server's turns are spread out.
func (c *cluster) nextTurn(nodes []*node) (turn int) {
	if len(nodes) == 0 {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	total := 0
	for i, n := range nodes {
		total += n.Weight
		n.credit += n.Weight
		if n.credit > nodes[turn].credit {
			turn = i
		}
	}
	nodes[turn].credit -= total
	return turn
}

// watch sends heartbeats until ctx is cancelled. A server that hangs delays no other's.
func (c *cluster) watch(ctx context.Context) {
	var beats sync.WaitGroup
	defer beats.Wait()
	every(ctx, c.HeartbeatInterval, func() {
		for _, n := range c.all() {
			n.judge(time.Now())
			if n.health.checking.CompareAndSwap(false, true) {
				beats.Go(func() {
					defer n.health.checking.Store(false)
					err := n.heartbeat(ctx)
					n.heard(err, time.Now())
				})
			}
		}
	})
}

// follow repeats a discovery until ctx is cancelled.
func (c *cluster) follow(ctx context.Context, discovery int) {
	refresh := func() {
		if err := c.refresh(ctx, discovery); err != nil && ctx.Err() == nil {
			c.log.Warn("service discovery failed, so the servers stay as they are", "error", err)
		}
	}
	if interval := c.Discoveries[discovery].interval(); interval > 0 {
		refresh()
		every(ctx, interval, refresh)
	}
}

func (c *cluster) refresh(ctx context.Context, discovery int) error {
	servers, err := c.Discoveries[discovery].find(ctx)
	if err != nil {
		return err
	}
	joined, left := c.replace(discovery, servers)
	for _, n := range joined {
		c.log.Info("adding forwarding server", "server", n.label)
	}
	for _, n := range left {
		c.log.Info("removing forwarding server", "server", n.label)
		n.kept.close()
	}
	return nil
}

// replace sets what a discovery has found. A server that stays keeps its health and its connections.
func (c *cluster) replace(discovery int, servers []Server) (joined, left []*node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	left = c.discovered[discovery]
	nodes := make([]*node, len(servers))
	for i, server := range servers {
		if at := slices.IndexFunc(left, func(n *node) bool { return n.Server == server }); at >= 0 {
			nodes[i] = left[at]
			left = slices.Delete(left, at, at+1)
		} else {
			nodes[i] = newNode(c.settings, server, c.Discoveries[discovery].targetResolver())
			joined = append(joined, nodes[i])
		}
	}
	c.discovered[discovery] = nodes
	return joined, left
}

func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}
