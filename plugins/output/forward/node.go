package forward

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// These times tell a server that never acknowledges from one that is only slow. The first kind
// has read everything, so it closes at once when the sender hangs up; the second does not.
const (
	suspectAfter  = 5 * time.Second
	promptClose   = time.Second
	suspectsAgain = 10 * time.Minute // a server that sent no acknowledgement is given the time again
)

// settings are what all of an output's servers share.
type settings struct {
	*Config
	log     *slog.Logger
	tls     *tls.Config
	watched bool // heartbeats are sent
}

// A node is one server.
type node struct {
	*settings
	Server
	label string

	book   addressBook
	kept   keptLinks
	health health
	credit int // for weighted turns; guarded by the cluster

	hasAcked     atomic.Bool
	acklessUntil atomic.Pointer[time.Time]
}

func newNode(s *settings, server Server, r resolver) *node {
	n := &node{settings: s, Server: server, label: cmp.Or(server.Name, net.JoinHostPort(server.Host, strconv.Itoa(server.Port)))}
	n.book.resolver = r
	n.health.lastBeat, n.health.usualGap = time.Now(), s.HeartbeatInterval
	return n
}

// send returns nil once m counts as delivered.
func (n *node) send(ctx context.Context, m *message) error {
	if l := n.kept.take(); l != nil {
		// A server may close a kept connection just as it is taken up again, which is no failure of its.
		if err := n.sendOn(ctx, l, m); !errors.Is(err, errNoAck) && !isClosed(err) {
			return err
		}
	}
	l, err := n.connect(ctx, true)
	if err != nil {
		return err
	}
	return n.sendOn(ctx, l, m)
}

// Unless keepalive is stated, chunks that follow each other closely share a connection, though not for so long as to defeat a load balancer.
const (
	burstPause    = 1500 * time.Millisecond
	burstLifetime = 5 * time.Second
)

// sendOn takes l over. A connection in any doubt is not used again.
func (n *node) sendOn(ctx context.Context, l *link, m *message) (err error) {
	disarm := context.AfterFunc(ctx, l.abort)
	if err = l.send(m); err == nil {
		err = n.confirm(l, m)
	}
	switch intact := disarm(); {
	case err != nil || !intact:
		l.abort()
	case n.keeps(l):
		until := l.expires
		if idle := time.Now().Add(n.KeepaliveTimeout); n.KeepaliveTimeout > 0 && idle.Before(until) {
			until = idle
		}
		n.kept.put(l, until)
	case n.bursts && m.Chunk != "" && n.hasAcked.Load() && time.Now().Before(l.expires):
		n.kept.put(l, time.Now().Add(burstPause))
	default:
		l.Close()
	}
	return err
}

func (n *node) keeps(l *link) bool { return n.Keepalive && time.Now().Before(l.expires) }

var errNoAck = errors.New("the server closed the connection without an acknowledgement")

// confirm waits for the best sign that the server can give of having m.
func (n *node) confirm(l *link, m *message) error {
	if m.Chunk == "" {
		return n.part(l, m)
	}
	deadline := time.Now().Add(n.AckTimeout)
	if n.RequireAck == nil && !n.hasAcked.Load() && n.neverAcks(l, deadline) {
		return nil
	}
	err := l.await(deadline)
	if err == nil {
		err = m.ReadAck(l.answers)
	}
	switch {
	case err == nil:
		n.hasAcked.Store(true)
	case isTimeout(err):
		return fmt.Errorf("no acknowledgement within %v", n.AckTimeout)
	case isClosed(err):
		return errNoAck
	}
	return err
}

// neverAcks reports whether the server has taken the message, and is of the kind that does not say so.
func (n *node) neverAcks(l *link, deadline time.Time) bool {
	if until := n.acklessUntil.Load(); until != nil && time.Now().Before(*until) {
		l.hangUp()
		return isClosed(l.await(deadline))
	}
	if !isTimeout(l.await(time.Now().Add(min(suspectAfter, n.AckTimeout/2)))) {
		return false
	}
	l.hangUp()
	if !isClosed(l.await(time.Now().Add(promptClose))) {
		return false
	}
	if n.acklessUntil.Swap(new(time.Now().Add(suspectsAgain))) == nil {
		n.log.Warn("the server sends no acknowledgements, so events can be lost if it fails; state require_ack_response to settle this", "server", n.label)
	}
	return true
}

// part ends a connection in order where no acknowledgement is awaited. To close with
// input unread, such as a TLS session ticket, would reset it and could lose the message.
func (n *node) part(l *link, m *message) error {
	if n.keeps(l) {
		return nil
	}
	l.hangUp()
	switch err := l.await(time.Now().Add(promptClose)); {
	case err == nil:
		return m.ReadAck(l.answers) // nothing was asked for, so this names the objection
	case isTimeout(err), isClosed(err):
		return nil
	default:
		return err
	}
}

// isClosed counts a reset too, since that is how Fluentd closes.
func isClosed(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
