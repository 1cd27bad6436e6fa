package loki

import "fmt"

// A pushPool keeps a push for each flush thread. A [sync.Pool] would keep one for each core, and they take megabytes.
type pushPool struct {
	idle     chan *push
	labelled bool // each has streams of its own
}

func newPushPool(threads int, wantLabels bool) *pushPool {
	pool := &pushPool{idle: make(chan *push, threads), labelled: wantLabels && threads > 1}
	for i := range threads {
		p := newPush()
		if pool.labelled {
			p.threadLabel = fmt.Sprintf(`"fluentd_thread":"flush_thread_%d"`, i)
		}
		pool.idle <- p
	}
	return pool
}

func newPush() *push { return &push{numbers: map[string]int{}} }

func (pool *pushPool) take() *push {
	if pool.labelled {
		return <-pool.idle
	}
	select {
	case p := <-pool.idle:
		return p
	default: // as a store, the output is called by another's threads
		return newPush()
	}
}

func (pool *pushPool) giveBack(p *push) {
	const mostKept = 4 << 20
	if cap(p.body) > mostKept {
		*p = push{threadLabel: p.threadLabel, numbers: map[string]int{}}
	}
	select {
	case pool.idle <- p:
	default:
	}
}
