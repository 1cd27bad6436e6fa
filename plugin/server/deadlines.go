package server

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// Reasons why reading from a [Conn] ends.
var (
	ErrStopped = errors.New("the input is stopping")
	ErrIdle    = errors.New("the connection was idle for too long")
)

// deadlines decides when a wait for input is over. The socket's own deadline is
// only an alarm, which is set anew when it rings early: so steady traffic moves no timer.
type deadlines struct {
	socket net.Conn

	mu      sync.Mutex
	handler time.Time // what the handler asked for
	grace   time.Time // after a stop, when reading ends
	stopped error     // and why
	alarm   time.Time
}

func (d *deadlines) set(t time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handler = t
	d.ringBy(t)
}

// stop wakes the reader, and bounds the time that is left for writing.
func (d *deadlines) stop(reason error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped != nil {
		return
	}
	now := time.Now()
	d.stopped, d.grace = reason, now.Add(graceTime)
	if errors.Is(reason, plugin.ErrReload) { // the next server will read the rest
		d.grace = now.Add(quietTime)
	}
	d.ringBy(now)
	_ = d.socket.SetWriteDeadline(now.Add(2 * graceTime)) // fails only on a closed socket
}

// resume undoes stop.
func (d *deadlines) resume() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopped = nil
	_ = d.socket.SetWriteDeadline(time.Time{}) // fails only on a closed socket
}

// A wait is one spell without input.
type wait struct {
	since    time.Time
	patience time.Duration // how long it may last, or 0 for ever
	midway   bool          // part of a message has arrived
}

// check returns the reason why w is over. If there is none yet, it sets the alarm.
func (d *deadlines) check(w wait, now time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	end, reason := d.handler, os.ErrDeadlineExceeded
	consider := func(t time.Time, err error) {
		if end.IsZero() || t.Before(end) {
			end, reason = t, err
		}
	}
	if w.patience > 0 {
		consider(w.since.Add(w.patience), ErrIdle)
	}
	if d.stopped != nil {
		consider(d.grace, d.stopped)
		if !w.midway {
			consider(w.since.Add(quietTime), d.stopped)
		}
	}
	if !end.IsZero() && !now.Before(end) {
		return reason
	}
	d.ringBy(end)
	return nil
}

// silence turns off an alarm that has rung.
func (d *deadlines) silence() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.alarm = time.Time{}
	_ = d.socket.SetReadDeadline(d.alarm) // fails only on a closed socket
}

// graceOver returns the reason for a stop once even a peer that keeps sending has had its time.
func (d *deadlines) graceOver() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped == nil || time.Now().Before(d.grace) {
		return nil
	}
	return d.stopped
}

func (d *deadlines) ringBy(t time.Time) {
	if !t.IsZero() && (d.alarm.IsZero() || t.Before(d.alarm)) {
		d.alarm = t
		_ = d.socket.SetReadDeadline(t) // fails only on a closed socket
	}
}
