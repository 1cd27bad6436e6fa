package kubernetesmetadata

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

type filter struct {
	Config
	env              plugin.Env
	containers       *containers
	pods, namespaces *resource

	// Set by Open, if there is a server.
	api          *api
	endLookups   context.CancelFunc
	snapshotPath string // empty if there is no state folder

	unsaved bool // the snapshot is behind
}

// New returns the filter.
func New(env plugin.Env, c Config) (plugin.Filter, error) {
	f := &filter{
		Config: c, env: env, containers: newContainers(&c),
		pods: newResource("pods", &c, env.Log()), namespaces: newResource("namespaces", &c, env.Log()),
	}
	f.pods.node = strings.TrimSpace(os.Getenv("K8S_NODE_NAME"))
	return f, nil
}

// Open reads the certificates and the last snapshot.
func (f *filter) Open() (err error) {
	if f.address == nil {
		f.env.Log().Info("no API server is known, so events get only what their tags say")
		return nil
	}
	if f.api, err = f.connect(); err != nil {
		return err
	}
	var life context.Context
	life, f.endLookups = context.WithCancel(context.Background())
	f.pods.open(life, f.api, f.Watch)
	f.namespaces.open(life, f.api, f.Watch)

	dir, err := f.env.StateDir()
	if err == nil {
		f.snapshotPath = filepath.Join(dir, "metadata.json")
		err = f.restore()
	}
	if err != nil {
		f.env.Log().Warn("starting without the metadata of the last run", "error", err)
	}
	return nil
}

// Run follows the server's changes, and saves them.
func (f *filter) Run(ctx context.Context, _ plugin.Emitter) {
	if f.api == nil {
		return
	}
	var watches sync.WaitGroup
	defer watches.Wait()
	for _, r := range []*resource{f.pods, f.namespaces} {
		if f.Watch && (r == f.pods || !f.SkipNamespace) {
			watches.Go(func() { r.follow(ctx, max(seconds(f.RetryWait), 100*time.Millisecond), min(max(f.RetryBackoff, 1), 8)) })
		}
	}
	if f.Watch && f.pods.node == "" {
		f.env.Log().Warn("K8S_NODE_NAME is not set, so the pods of the whole cluster are watched")
	}
	for ticks := time.Tick(snapshotPeriod); ; {
		select {
		case <-ticks:
			f.save()
		case <-ctx.Done():
			return
		}
	}
}

func (f *filter) Close() error {
	if f.endLookups == nil {
		return nil
	}
	f.endLookups()
	f.pods.lookups.Wait()
	f.namespaces.lookups.Wait()
	f.api.close()
	f.save()
	return nil
}

func (f *filter) Filter(_ plugin.Flow, b *event.Batch) {
	tagged := f.containers.ofTag(b.Arena, b.Tag)
	if tagged == nil && !f.LookupByField {
		return
	}
	var last *container
	var s *stamp
	for i := range b.Events {
		e := &b.Events[i]
		c, stamped := tagged, hasEither(e.Record())
		if stamped && f.LookupByField {
			c = cmp.Or(f.namedBy(e), tagged)
		}
		if c == nil {
			continue
		}
		if c != last {
			last, s = c, f.stampOf(c, e)
		}
		if r := e.Edit(); !stamped && cap(r)-len(r) >= len(s.fields) {
			e.SetRecord(append(r, s.fields...))
			continue
		}
		for _, added := range s.fields {
			e.Set(added.Key, added.Value)
		}
	}
}

// hasEither reports whether a record has one of the fields of a stamp already.
func hasEither(r event.Record) bool {
	for i := range r {
		if name := r[i].Key.Bytes(); string(name) == dockerField || string(name) == kubernetesField {
			return true
		}
	}
	return false
}

// namedBy returns the container that an event's own fields name, or nil.
func (f *filter) namedBy(e *event.Event) *container {
	a, r := e.Arena(), e.Record()
	return f.containers.ofFields(a, field(r, kubernetesField).Map(a), field(r, dockerField).Map(a))
}

// stampOf returns the fields for an event of c, and for those that follow it in the batch.
func (f *filter) stampOf(c *container, e *event.Event) *stamp {
	var known facts
	switch {
	case f.api == nil:
	case !c.legal:
		known.pod.absent, known.namespace.absent = true, !f.SkipNamespace
	default:
		known.pod = f.pods.find(c.pod, c.id, c.seen)
		if !f.SkipNamespace {
			known.namespace = f.namespaces.find(objectName{namespace: c.pod.namespace}, "", c.seen)
		}
		known.predates = known.pod.absent && known.namespace.object != nil && e.Time.Std().Before(known.namespace.Metadata.Created)
	}
	s := c.stamp.Load()
	if s == nil || s.facts != known {
		s = f.newStamp(e.Arena(), c, known)
		c.stamp.Store(s)
	}
	return s
}
