package receiver

import (
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
)

const (
	// maxUnanswered is how many loads may await their acknowledgement before reading pauses.
	maxUnanswered = 64
	// answerTimeout ends a connection whose peer asks for acknowledgements and does not read them.
	answerTimeout = time.Minute
)

// An acknowledger answers a connection's messages, in their order, once their events are safe.
type acknowledger struct {
	conn      net.Conn
	writeFunc func() // a.write, kept so that starting it allocates nothing

	mu      sync.Mutex
	changed sync.Cond
	queue   []*receipt
	spare   *receipt
	writing bool
	err     error // once set, nothing more is acknowledged
}

// A receipt stands for one load.
type receipt struct {
	answers []byte
	safe    bool
	done    func(error)
}

func (a *acknowledger) init(conn net.Conn) {
	a.conn, a.writeFunc, a.changed.L = conn, a.write, &a.mu
}

// expect returns the acknowledgement for a load of messages.
func (a *acknowledger) expect(messages []forward.Message) plugin.Ack {
	var r *receipt
	for i := range messages {
		m := &messages[i]
		if m.Chunk != nil && r == nil {
			r = a.newReceipt()
		}
		if m.Chunk != nil && !m.Part {
			r.answers = m.AppendAck(r.answers)
		}
	}
	if r == nil {
		return plugin.Ack{Source: plugin.Unrepeatable}
	}
	return plugin.Ack{Source: plugin.Waiting, Done: r.done}
}

func (a *acknowledger) newReceipt() *receipt {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.spare
	a.spare = nil
	if r == nil {
		r = new(receipt)
		r.done = func(err error) { a.settle(r, err) }
	}
	r.answers, r.safe = r.answers[:0], false
	a.queue = append(a.queue, r)
	return r
}

// settle may run on any of the engine's goroutines, so it leaves the writing to another.
func (a *acknowledger) settle(r *receipt, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		a.fail(fmt.Errorf("events were not stored, so they are not acknowledged: %w", err))
		return
	}
	r.safe = true
	if !a.writing && a.due() {
		a.writing = true
		go a.writeFunc()
	}
}

func (a *acknowledger) due() bool { return a.err == nil && len(a.queue) > 0 && a.queue[0].safe }

func (a *acknowledger) write() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.due() {
		r := a.queue[0]
		a.mu.Unlock()
		err := a.send(r.answers)
		a.mu.Lock()
		if err != nil {
			a.fail(fmt.Errorf("cannot acknowledge: %w", err))
		}
		a.queue, a.spare = slices.Delete(a.queue, 0, 1), r
		a.changed.Broadcast()
	}
	a.writing = false
}

func (a *acknowledger) send(answers []byte) error {
	if len(answers) == 0 {
		return nil
	}
	if err := a.conn.SetWriteDeadline(time.Now().Add(answerTimeout)); err != nil {
		return err
	}
	_, err := a.conn.Write(answers)
	return err
}

// fail closes the connection, which tells the sender to try again.
func (a *acknowledger) fail(err error) {
	if a.err == nil {
		a.err = err
		a.conn.Close()
		a.changed.Broadcast()
	}
}

// await waits until at most limit loads are unanswered, or until answering has failed.
func (a *acknowledger) await(limit int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.err == nil && len(a.queue) > limit {
		a.changed.Wait()
	}
	return a.err
}
