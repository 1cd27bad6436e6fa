package engine

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
)

// A node is one instance of an input, filter or output. It is that plugin's [plugin.Env].
type node struct {
	engine  *Engine
	kind    plugin.Kind
	section *config.Section
	owner   state.Owner
	system  plugin.System
	log     *slog.Logger
	label   plugin.Label // that it stands in
	emitsTo plugin.Label // its @label, or else the one that it stands in
	shared  map[any]any
	plugin  any
	parser  plugin.Parser // of an input, for replaying its dead letters

	stores      []*node        // the outputs within it
	namedLabels []plugin.Label // by its parameters

	// For a plugin.BufferedOutput.
	target      *buffer.Target
	isSecondary bool
	dispatched  bool // it is a store of a plugin.Dispatcher
	direct      bool // it has no buffer of its own
	policy      *buffer.Policy
	buffer      *buffer.Buffer

	home     *home
	opened   bool
	cancel   context.CancelCauseFunc
	running  sync.WaitGroup
	stopping atomic.Bool
	crowd    turnstile

	complaint atomic.Pointer[complaint]
}

func (n *node) Log() *slog.Logger     { return n.log }
func (n *node) ID() string            { return n.owner.ID }
func (n *node) Shared() map[any]any   { return n.shared }
func (n *node) System() plugin.System { return n.system }

// Given and Warn are answered by the decoder, which knows the section at hand.
func (n *node) Given(string) bool           { return false }
func (n *node) Warn(string, string, ...any) {}

func (n *node) CountDropped(events int) { n.home.dropped.Add(int64(events)) }

func (n *node) Plugins() []plugin.Status { return n.engine.Status() }

var errNoState = errors.New("the state folder cannot be written")

func (n *node) StateDir() (string, error) {
	if n.home == nil || n.home.lock == nil {
		return "", errNoState
	}
	dir := filepath.Join(n.home.Path, state.Own)
	return dir, safefile.MkdirAll(dir, 0o700)
}

func (n *node) Listen(network, address string) (net.Listener, error) {
	return share(&n.engine.sockets, n, network, address, net.Listen, net.FileListener)
}

func (n *node) ListenPacket(network, address string) (net.PacketConn, error) {
	return share(&n.engine.sockets, n, network, address, net.ListenPacket, net.FilePacketConn)
}

func (n *node) open() error {
	if opener, ok := n.plugin.(plugin.Opener); ok && !n.opened {
		if err := opener.Open(); err != nil {
			n.engine.sockets.release(n)
			return err
		}
	}
	n.opened = true
	return nil
}

func (n *node) start() {
	runner, ok := n.plugin.(plugin.Runner)
	if !ok || n.cancel != nil {
		return
	}
	var ctx context.Context
	ctx, n.cancel = context.WithCancelCause(context.Background())
	n.running.Go(func() { runner.Run(ctx, emitter{node: n, label: n.emitsTo}) })
}

// stopAll ends the nodes' Run, and waits for that until ctx ends.
func (e *Engine) stopAll(ctx context.Context, nodes []*node) {
	for _, n := range nodes {
		n.stopping.Store(true)
		if n.cancel != nil {
			n.cancel(nil)
		}
	}
	e.nudge()
	for _, n := range nodes {
		if !waitFor(ctx, n.running.Wait) {
			n.log.Warn("the plugin did not stop in time")
		}
	}
}

// waitFor calls wait, and reports whether it returned before ctx ended.
func waitFor(ctx context.Context, wait func()) bool {
	done := make(chan struct{})
	go func() {
		wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

func closeAll(nodes []*node) {
	for _, n := range nodes {
		if closer, ok := n.plugin.(io.Closer); ok && n.opened {
			if err := closer.Close(); err != nil {
				n.log.Error("the plugin did not close cleanly", "error", err)
			}
		}
		n.opened = false
		n.engine.sockets.release(n)
	}
}

func (n *node) isRunner() bool {
	_, ok := n.plugin.(plugin.Runner)
	return ok
}

func where(nodes []*node, keep func(*node) bool) (kept []*node) {
	for _, n := range nodes {
		if keep(n) {
			kept = append(kept, n)
		}
	}
	return kept
}

func ofKind(nodes []*node, kind plugin.Kind) []*node {
	return where(nodes, func(n *node) bool { return n.kind == kind })
}
