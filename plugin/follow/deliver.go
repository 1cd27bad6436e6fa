package follow

import (
	"runtime"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

const (
	// maxSenders is how many paths may wait on full buffers before the rest have to wait for them.
	maxSenders      = 64
	maxSendingBytes = 32 << 20
)

// A delivery is a run of records on its way, until it is acknowledged.
type delivery struct {
	spans      []span
	data       []byte
	borrows    bool   // data lies in the buffer that was read into
	block      *block // to be freed once the events have passed
	more       bool   // more of the file is waiting
	unfinished bool
	listed     bool
	done       bool
}

func (f *Follower) hasRoom() bool {
	return len(f.senders) < f.width && f.sendingBytes < maxSendingBytes
}

// widen makes room beside the senders that are stuck, since other paths may lead to other outputs.
func (f *Follower) widen() {
	f.width = runtime.GOMAXPROCS(0) + 1
	for _, began := range f.senders {
		if time.Since(began) > f.tuning.poll/2 {
			f.width += 2
		}
	}
	f.width = min(f.width, maxSenders)
}

// send hands d to the engine, on a goroutine that may block.
func (f *Follower) send(t *trail, d *delivery) {
	if !d.listed {
		d.listed = true
		t.pending = append(t.pending, d)
	}
	chunk, buffer := Chunk{d.data, d.spans[0].from, d.unfinished}, d.block
	d.data, d.block = nil, nil
	if len(chunk.Data) == 0 {
		f.settle(t, d, nil)
		f.enqueue(t)
		return
	}
	if t.stream == nil {
		t.stream, t.consume = f.out.Stream(), f.NewConsumer(t.path)
	}
	emit, consume := t.stream.Emit, t.consume
	if d.more && len(f.ready) == 0 { // else other files keep the cores busy
		emit = t.stream.Go
	}
	ack := plugin.Ack{Source: plugin.Rereadable, Done: func(err error) {
		f.inbox.post(func() { f.settle(t, d, err) })
	}}
	size := len(chunk.Data)
	t.sending, f.senders[t] = true, time.Now()
	f.sendingBytes += size
	go func() {
		emit(ack, func(b *event.Batch, pass func()) {
			consume(b, pass, chunk)
			pass()
			if buffer != nil {
				blocks.Put(buffer)
			}
		})
		f.inbox.post(func() {
			t.sending = false
			delete(f.senders, t)
			f.sendingBytes -= size
			f.enqueue(t)
		})
	}()
}

// settle takes the engine's answer on d. Positions move over the deliveries that are done with none missing before them.
func (f *Follower) settle(t *trail, d *delivery, err error) {
	if err != nil {
		if !f.isStopping() {
			f.Log.Warn("lines were not delivered, and will be read again", "path", t.path, "error", err)
		}
		t.failed = append(t.failed, d)
		t.retryAt = time.Now().Add(f.tuning.retry)
		f.enqueue(t)
		return
	}
	d.done = true
	for len(t.pending) > 0 && t.pending[0].done {
		for _, s := range t.pending[0].spans {
			x := s.file
			f.unsaved += s.to.offset - s.from
			x.acked = s.to
			if x.acked.offset > x.next.offset { // the copy is shorter than the original was
				x.acked = x.next
			}
			x.unacked--
			if x.unacked == 0 && !x.isLive() {
				f.enqueue(t)
			}
		}
		t.pending[0], t.pending, f.dirty = nil, t.pending[1:], true
	}
}
