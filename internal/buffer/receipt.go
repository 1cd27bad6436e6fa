package buffer

import (
	"sync"
	"sync/atomic"

	"github.com/runnel-log/runnel/plugin"
)

// A Receipt counts the places where a batch's events are not yet safe, and
// acknowledges the batch when there are none left.
type Receipt struct {
	ack     plugin.Ack
	holds   atomic.Int32
	failure atomic.Pointer[error]
}

var receipts = sync.Pool{New: func() any { return new(Receipt) }}

// NewReceipt returns a receipt that the caller holds once.
func NewReceipt(ack plugin.Ack) *Receipt {
	r := receipts.Get().(*Receipt)
	r.ack = ack
	r.holds.Store(1)
	return r
}

// Source says where the batch came from.
func (r *Receipt) Source() plugin.Source { return r.ack.Source }

// Hold adds a hold. Only a holder may call it.
func (r *Receipt) Hold() { r.holds.Add(1) }

// Fail makes the acknowledgement a negative one.
func (r *Receipt) Fail(err error) { r.failure.CompareAndSwap(nil, &err) }

// Release ends one hold: with nil if the events are safe.
func (r *Receipt) Release(err error) {
	if err != nil {
		r.Fail(err)
	}
	if r.holds.Add(-1) > 0 {
		return
	}
	done := r.ack.Done
	if failure := r.failure.Swap(nil); failure != nil {
		err = *failure
	}
	r.ack = plugin.Ack{}
	receipts.Put(r)
	if done != nil {
		done(err)
	}
}

func releaseAll(receipts []*Receipt, err error) {
	for _, r := range receipts {
		r.Release(err)
	}
}
