package kubernetesmetadata

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// patience is the longest that events wait for an answer. A server that is slower counts as down.
	patience = 5 * time.Second
	// While it is down, one lookup is tried every probePeriod, and events wait only briefly for that.
	probePeriod   = time.Second
	probePatience = 250 * time.Millisecond
	// absenceLife is how long the answer that nothing has a name is believed.
	absenceLife = time.Minute
)

// A resource is the pods or the namespaces: their cache, and the lookups and the watch that fill it.
type resource struct {
	*cache
	kind     string // as in the API's paths
	node     string // that the watch is limited to, if any
	ttl      time.Duration
	patience time.Duration
	log      *slog.Logger

	// Set by open.
	api     *api
	life    context.Context
	lookups sync.WaitGroup

	// Guarded by the cache's lock.
	listing   *lookup // the watch's first list, which answers for all names
	down      bool
	nextProbe time.Time
	failure   error // of the last request

	requests, failures atomic.Int64
}

// A lookup is a request that events may wait for.
type lookup struct {
	done     chan struct{}
	deadline time.Time
}

func newLookup(patience time.Duration) *lookup {
	return &lookup{make(chan struct{}), time.Now().Add(patience)}
}

func newResource(kind string, c *Config, log *slog.Logger) *resource {
	r := &resource{cache: newCache(c), kind: kind, patience: patience, log: log}
	if c.CacheTTL >= 0 {
		r.ttl = max(seconds(c.CacheTTL), time.Second)
	}
	if c.ReadTimeout > 0 {
		r.patience = min(seconds(c.ReadTimeout), patience)
	}
	return r
}

// open lets lookups run until life ends.
func (r *resource) open(life context.Context, api *api, watched bool) {
	r.life, r.api = life, api
	if watched {
		r.listing = newLookup(r.patience / 2)
	}
}

// An answer is what is known of a name. With no object and not absent, the server could not be asked.
type answer struct {
	*object
	absent bool
}

// find returns the object with a name that owns id, a container that was first seen at since.
// It asks the server if it must, and waits for that only while the server keeps up.
func (r *resource) find(name objectName, id string, since time.Time) answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	e := r.use(name, now)
	if r.listing != nil && r.isInDoubt(e, id, since, now) {
		r.await(r.listing)
		r.listing, now = nil, time.Now()
		e = r.use(name, now)
	}
	if r.isInDoubt(e, id, since, now) {
		if e.pending == nil {
			r.ask(name, e, now)
		}
		if e.pending != nil && r.await(e.pending) && !r.down {
			r.log.Warn("the API server is slow, so events go on with the metadata that is known", "resource", r.kind)
			r.setDown(true)
		}
	}
	o, _ := e.best(id)
	return answer{o, o == nil && !e.heard.IsZero()}
}

func (r *resource) isInDoubt(e *entry, id string, since, now time.Time) bool {
	o, sure := e.best(id)
	age := now.Sub(e.heard)
	mayBeNewer := !sure && e.heard.Before(since) // the container may belong to a namesake that has come since
	expired := o == nil && age > absenceLife || r.ttl > 0 && age > r.ttl
	return e.heard.IsZero() || mayBeNewer || expired
}

// await lets go of the lock until a lookup ends or is overdue. It reports whether it has waited in vain.
func (r *resource) await(l *lookup) (gaveUp bool) {
	rest := time.Until(l.deadline)
	if rest <= 0 {
		return false
	}
	r.mu.Unlock()
	defer r.mu.Lock()
	select {
	case <-l.done:
		return false
	case <-time.After(rest):
		return true
	}
}

func (r *resource) setDown(down bool) {
	r.down, r.nextProbe = down, time.Now().Add(probePeriod)
}

// ask starts a lookup, unless the server is down and was tried a moment ago.
func (r *resource) ask(name objectName, e *entry, now time.Time) {
	switch {
	case !r.down:
		e.pending = newLookup(r.patience)
	case now.After(r.nextProbe):
		e.pending, r.nextProbe = newLookup(probePatience), now.Add(probePeriod)
	default:
		return
	}
	r.requests.Add(1)
	r.lookups.Go(func() {
		o, err := r.api.get(r.life, name)
		r.mu.Lock()
		defer r.mu.Unlock()
		close(e.pending.done)
		e.pending = nil
		r.setDown(err != nil || time.Since(now) > r.patience)
		r.record(err)
		if err != nil {
			return
		}
		if o != nil && (e.heard.Before(now) || e.index(o.Metadata.UID) < 0) { // else the watch has been quicker
			r.put(e, o)
		}
		e.heard = time.Now()
	})
}

// record notes how a request has fared. The caller holds the lock.
func (r *resource) record(err error) {
	switch {
	case errors.Is(err, context.Canceled):
		return
	case err != nil:
		r.failures.Add(1)
		r.log.Warn("the API server cannot be asked, so events go on with the metadata that is known", "resource", r.kind, "error", err)
	case r.failure != nil:
		r.log.Info("the API server answers again", "resource", r.kind)
	}
	r.failure = err
}
