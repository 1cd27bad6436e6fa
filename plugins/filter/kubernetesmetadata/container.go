package kubernetesmetadata

import (
	"cmp"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/captures"
)

// A container is the source of events, as their tag or their fields name it.
type container struct {
	pod      objectName
	name     string
	dockerID string
	id       string // the pod's UID if that is known, or else dockerID
	legal    bool   // the server can be asked for these names
	seen     time.Time
	stamp    atomic.Pointer[stamp]
}

func newContainer(namespace, pod, name, dockerID, podUID string) *container {
	return &container{
		pod: objectName{namespace, pod}, name: name, dockerID: dockerID, id: cmp.Or(podUID, dockerID),
		legal: isLegal(namespace) && isLegal(pod), seen: time.Now(),
	}
}

// maxRemembered is the length of the longest tag, or set of names, whose container is remembered.
const maxRemembered = 2048

// containers remembers what tags and fields name, so that each is parsed once.
type containers struct {
	size       int
	tagMatcher *captures.Matcher

	mu       sync.RWMutex
	byTag    map[string]*container // nil for a tag that names none
	byFields map[string]*container
}

func newContainers(c *Config) *containers {
	const perPod = 4
	return &containers{
		size: perPod * min(max(c.CacheSize, 1000), 1<<20), tagMatcher: captures.NewMatcher(c.tagPattern),
		byTag: map[string]*container{}, byFields: map[string]*container{},
	}
}

// ofTag returns the container that a tag names, or nil.
func (cs *containers) ofTag(a *event.Arena, tag string) *container {
	cs.mu.RLock()
	c, known := cs.byTag[tag]
	cs.mu.RUnlock()
	if known {
		return c
	}
	if spans, _, err := cs.tagMatcher.Match(a, []byte(tag)); err == nil {
		groups := map[string]string{}
		for i, key := range cs.tagMatcher.Keys {
			if spans[2*i] >= 0 {
				groups[key.String()] = tag[spans[2*i]:spans[2*i+1]]
			}
		}
		c = newContainer(groups["namespace"], groups["pod_name"], groups["container_name"], groups["docker_id"], groups["pod_uuid"])
	}
	cs.remember(cs.byTag, tag, c)
	return c
}

// ofFields returns the container that a record's kubernetes and docker fields name, or nil.
func (cs *containers) ofFields(a *event.Arena, kubernetes, docker event.Record) *container {
	names := [...]event.Value{
		field(kubernetes, "namespace_name"), field(kubernetes, "pod_name"), field(kubernetes, "container_name"), field(docker, "container_id"),
	}
	key := a.Scratch()
	defer func() { a.Discard(key) }()
	for _, name := range names {
		if name.Kind() != event.KindString {
			return nil
		}
		key = append(binary.AppendUvarint(key, uint64(len(name.Bytes()))), name.Bytes()...)
	}
	cs.mu.RLock()
	c := cs.byFields[string(key)]
	cs.mu.RUnlock()
	if c == nil {
		c = newContainer(names[0].String(), names[1].String(), names[2].String(), names[3].String(), "")
		cs.remember(cs.byFields, string(key), c)
	}
	return c
}

func field(r event.Record, name string) event.Value {
	for i := range r {
		if string(r[i].Key.Bytes()) == name {
			return r[i].Value
		}
	}
	return event.Value{}
}

// remember forgets a container at random if the table is full.
func (cs *containers) remember(table map[string]*container, key string, c *container) {
	if len(key) > maxRemembered {
		return
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for other := range table {
		if len(table) < cs.size {
			break
		}
		delete(table, other)
	}
	table[key] = c
}
