package forward

import (
	"context"
	"errors"
	"math"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// health is what is known of whether a server works.
type health struct {
	checking atomic.Bool // a heartbeat is under way

	mu        sync.Mutex
	down      bool
	wellSince time.Time // of a server that is down; zero while it fails its heartbeats
	lastBeat  time.Time
	usualGap  time.Duration
}

// available reports whether the server should get its share.
func (n *node) available() bool {
	h := &n.health
	h.mu.Lock()
	defer h.mu.Unlock()
	// Without heartbeats, the only way to learn of a recovery is to try.
	return !h.down || !n.watched && time.Since(h.wellSince) >= n.RecoverWait
}

// delivered notes the best proof of health there is.
func (n *node) delivered() {
	h := &n.health
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastBeat = time.Now()
	n.markUp()
}

func (n *node) failed(reason error) {
	n.book.expire()
	h := &n.health
	h.mu.Lock()
	defer h.mu.Unlock()
	n.markDown(reason)
	h.wellSince = time.Now()
}

func (n *node) markDown(reason error) {
	if !n.health.down {
		n.health.down = true
		n.log.Warn("detached forwarding server", "server", n.label, "error", reason)
	}
}

func (n *node) markUp() {
	if n.health.down {
		n.health.down = false
		n.log.Warn("recovered forwarding server", "server", n.label)
	}
}

// heard notes the outcome of a heartbeat.
func (n *node) heard(err error, now time.Time) {
	h := &n.health
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err != nil:
		n.log.Debug("a heartbeat failed", "server", n.label, "error", err)
		h.wellSince = time.Time{}
		return
	case !h.down:
		const memory = 16 // beats
		h.usualGap += (now.Sub(h.lastBeat) - h.usualGap) / memory
	case h.wellSince.IsZero():
		h.wellSince = now
	case now.Sub(h.wellSince) >= n.RecoverWait:
		n.markUp()
	}
	h.lastBeat = now
}

var errSilent = errors.New("heartbeats go unanswered")

// judge detaches a server that has been silent for too long.
func (n *node) judge(now time.Time) {
	h := &n.health
	h.mu.Lock()
	defer h.mu.Unlock()
	// Phi accrual, scaled as in Fluentd so that its thresholds keep their meaning.
	silence, shift := now.Sub(h.lastBeat), time.Second-n.HeartbeatInterval
	phi := float64(silence+shift) / float64(max(h.usualGap+shift, time.Second)) / math.Ln10
	if silence > n.HardTimeout || n.PhiDetector && phi > n.PhiThreshold {
		n.markDown(errSilent)
		h.wellSince = time.Time{}
	}
}

func (n *node) heartbeat(ctx context.Context) error {
	if n.HeartbeatType == "udp" {
		return n.ping(ctx)
	}
	return n.knock(ctx)
}

// knock connects, and sends nothing.
func (n *node) knock(ctx context.Context) error {
	l, err := n.connect(ctx, false)
	if err == nil {
		l.Close()
	}
	return err
}

// ping sends a datagram and awaits one.
func (n *node) ping(ctx context.Context) error {
	addresses, err := n.addresses(ctx, false)
	for _, addr := range addresses {
		if err = exchange(ctx, netip.AddrPortFrom(addr, uint16(n.Port)), max(n.HeartbeatInterval, time.Second)); err == nil {
			break
		}
	}
	return err
}

func exchange(ctx context.Context, addr netip.AddrPort, patience time.Duration) error {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	beat := []byte{0}
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := conn.Write(beat); err != nil {
		return err
	}
	_, err = conn.Read(beat)
	return err
}
