package server

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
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
	stopped time.Time // when the server was told to stop
	alarm   time.Time
}

func (d *deadlines) set(t time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handler = t
	d.ringBy(t)
}

// stop wakes the reader, and bounds the time that is left for writing.
func (d *deadlines) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopped = time.Now()
	d.ringBy(d.stopped)
	_ = d.socket.SetWriteDeadline(d.stopped.Add(2 * graceTime)) // fails only on a closed socket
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
	if !d.stopped.IsZero() {
		consider(d.stopped.Add(graceTime), ErrStopped)
		if !w.midway {
			consider(w.since.Add(quietTime), ErrStopped)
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

// graceOver reports whether even a peer that keeps sending has had its time.
func (d *deadlines) graceOver() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !d.stopped.IsZero() && time.Since(d.stopped) > graceTime
}

func (d *deadlines) ringBy(t time.Time) {
	if !t.IsZero() && (d.alarm.IsZero() || t.Before(d.alarm)) {
		d.alarm = t
		_ = d.socket.SetReadDeadline(t) // fails only on a closed socket
	}
}
