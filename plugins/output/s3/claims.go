package s3

import "sync"

// claims keeps the flush threads off each other's keys, and spares each chunk a search through those already taken.
type claims struct {
	mu    sync.Mutex
	taken map[string]int // for a pattern, the number below which all are
	busy  map[candidate]bool
}

type candidate struct {
	pattern string
	index   int
}

// claim returns the first index, from the given one on, that may be free. It must be released.
func (c *claims) claim(pattern string, from int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy == nil {
		c.taken, c.busy = map[string]int{}, map[candidate]bool{}
	}
	at := candidate{pattern, max(from, c.taken[pattern])}
	for c.busy[at] {
		at.index++
	}
	c.busy[at] = true
	return at.index
}

// release ends a claim. An index that is not known to be taken is the next to be tried, as its upload may have arrived.
func (c *claims) release(pattern string, index int, taken bool) {
	const mostPatterns = 1024
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.busy, candidate{pattern, index})
	if _, known := c.taken[pattern]; !known && len(c.taken) >= mostPatterns {
		clear(c.taken)
	}
	if taken && c.taken[pattern] == index {
		c.taken[pattern]++
	}
}
