package child

import (
	"io"
	"time"
)

// blocks reads ahead on a goroutine of its own, so that waiting for more can have a time limit.
type blocks struct {
	full  chan []byte
	taken chan struct{}
}

func readBlocks(r io.Reader) blocks {
	b := blocks{make(chan []byte), make(chan struct{})}
	go func() {
		defer close(b.full)
		block := make([]byte, blockSize)
		for {
			n, err := r.Read(block)
			if n > 0 {
				b.full <- block[:n]
				<-b.taken
			}
			if err != nil { // for a pipe, that is its end or our closing it
				return
			}
		}
	}()
	return b
}

func (b blocks) appendNext(dst []byte, timeout <-chan time.Time) (_ []byte, open bool) {
	select {
	case block, open := <-b.full:
		if open {
			dst = append(dst, block...)
			b.taken <- struct{}{}
		}
		return dst, open
	case <-timeout:
		return dst, true
	}
}

// appendWhileFlowing appends blocks until dst has a size, or the output pauses.
func (b blocks) appendWhileFlowing(dst []byte, size int) (_ []byte, open bool) {
	const pause = 20 * time.Millisecond
	for len(dst) < size {
		before := len(dst)
		dst, open = b.appendNext(dst, time.After(pause))
		if len(dst) == before {
			return dst, open
		}
	}
	return dst, true
}
