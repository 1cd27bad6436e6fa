package kubernetesmetadata

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
)

// maxNamesakes is how many objects are kept under one name. A StatefulSet gives a new pod the name of the last.
const maxNamesakes = 4

// A cache remembers the pods, or the namespaces, that were used last. It forgets none because it was deleted.
type cache struct {
	size        int
	annotations []*regex.Regexp

	mu      sync.Mutex
	entries map[objectName]*entry
	changed bool // since the last snapshot
	scratch *event.Batch
}

// An entry is what is known of one name.
type entry struct {
	objects []*object // the latest last
	heard   time.Time // when the server last told of the name, or said that nothing has it
	used    time.Time
	pending *lookup
}

func newCache(c *Config) *cache {
	return &cache{size: c.CacheSize, annotations: c.annotations, entries: map[objectName]*entry{}, scratch: event.NewBatch()}
}

// best returns the object that owns id, or else the latest, which is only a guess.
func (e *entry) best(id string) (o *object, sure bool) {
	for _, o := range slices.Backward(e.objects) {
		if o.owns(id) {
			return o, true
		}
	}
	if len(e.objects) == 0 {
		return nil, false
	}
	return e.objects[len(e.objects)-1], false
}

func (e *entry) index(uid string) int {
	return slices.IndexFunc(e.objects, func(o *object) bool { return o.Metadata.UID == uid })
}

// use returns the entry for a name, making room for it if need be. The caller holds the lock.
func (c *cache) use(name objectName, now time.Time) *entry {
	e := c.entries[name]
	if e == nil {
		if len(c.entries) >= c.size {
			c.evict()
		}
		e = new(entry)
		c.entries[name] = e
	}
	e.used = now
	return e
}

// evict forgets the least recently used of a sample, so that a large cache costs no more than a small one.
func (c *cache) evict() {
	const sample = 128
	var victim objectName
	var oldest time.Time
	seen := 0
	for name, e := range c.entries {
		if seen == 0 || e.used.Before(oldest) {
			victim, oldest = name, e.used
		}
		seen++
		if seen == sample {
			break
		}
	}
	delete(c.entries, victim)
}

// put adds o to e, or replaces its earlier state. The caller holds the lock.
func (c *cache) put(e *entry, o *object) {
	o.trim(c.scratch.Arena, c.annotations)
	c.scratch.Reset()
	i := e.index(o.Metadata.UID)
	if i < 0 {
		o.recall(o.ContainerIDs)
		e.objects = append(e.objects, o)
		c.changed = true
		e.objects = slices.Delete(e.objects, 0, max(0, len(e.objects)-maxNamesakes))
		return
	}
	o.recall(e.objects[i].ContainerIDs)
	if !reflect.DeepEqual(o, e.objects[i]) {
		e.objects[i], c.changed = o, true
	}
}

// offer takes an object that nobody asked for. Unless its logs are expected, it displaces nothing.
func (c *cache) offer(o *object, heard time.Time, expected bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[o.name()]
	switch {
	case expected:
		e = c.use(o.name(), heard)
	case e == nil && len(c.entries) < c.size:
		e = c.use(o.name(), time.Time{})
	case e == nil:
		return
	}
	c.put(e, o)
	e.heard = heard
}

// contents returns all objects, and whether they have changed since the last call.
func (c *cache) contents() (objects []*object, changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		objects = append(objects, e.objects...)
	}
	changed, c.changed = c.changed, false
	return objects, changed
}

func (c *cache) len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.entries)
}
