package engine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/plugin"
)

// A Shelf is a folder of events in the state folder: a plugin's dead letters, or its buffer.
type Shelf struct {
	state.Folder
	Dead bool
	// Foreign is set for a shelf of another configuration that shares the state folder.
	Foreign bool
}

// Name returns what users call the shelf: its plugin's @id, or else the name of its folder.
func (s Shelf) Name() string {
	name := cmp.Or(s.Owner.ID, filepath.Base(s.Path))
	if s.Foreign {
		name = filepath.Base(filepath.Dir(s.Path)) + "/" + name
	}
	return name
}

// isCalled also takes the type of a plugin of this configuration.
func (s Shelf) isCalled(name string) bool {
	return name == s.Name() || name == s.Owner.Type && !s.Foreign
}

func (s Shelf) dir() string {
	if s.Dead {
		return filepath.Join(s.Path, state.DeadLetters)
	}
	return filepath.Join(s.Path, state.Buffer)
}

// Shelves lists every shelf that holds events, buffers in use included.
func (c *Config) Shelves() ([]Shelf, error) {
	root, err := c.stateRoot()
	if err != nil {
		return nil, err
	}
	return shelvesIn(root), nil
}

func shelvesIn(root state.Root) (shelves []Shelf) {
	for _, folder := range root.Folders() {
		for _, dead := range []bool{true, false} {
			if s := (Shelf{folder, dead, !root.Covers(folder)}); buffer.HasChunks(s.dir()) {
				shelves = append(shelves, s)
			}
		}
	}
	return shelves
}

// Unclaimed lists the dead letters, and the buffers that no plugin of the plan would deliver. It changes nothing.
func (p Plan) Unclaimed() ([]Shelf, error) {
	root, err := p.config.stateRoot()
	if err != nil {
		return nil, err
	}
	folders := root.Assign(p.pipeline.owners())
	return slices.DeleteFunc(shelvesIn(root), func(s Shelf) bool {
		i := slices.IndexFunc(folders, func(f state.Folder) bool { return f.Path == s.Path })
		return !s.Dead && i >= 0 && p.pipeline.nodes[i].policy != nil && p.pipeline.nodes[i].policy.Path == ""
	}), nil
}

func (p *pipeline) owners() []state.Owner {
	owners := make([]state.Owner, len(p.nodes))
	for i, n := range p.nodes {
		owners[i] = n.owner
	}
	return owners
}

// Browse reads the shelf's events, even while a collector is using it.
func (s Shelf) Browse(visit func(e *event.Event, mark Postmark) error) error {
	return buffer.Browse(s.dir(), func(e *event.Event) error { return visit(e, s.postmark(e)) })
}

func (s Shelf) postmark(e *event.Event) Postmark {
	if mark, ok := postmarkOf(e); ok && s.Dead {
		return mark
	}
	return Postmark{Reason: "no output claims this buffer", Label: plugin.Label(s.Owner.Label), Filters: -1}
}

// Purge removes the events of a shelf that no collector is using.
func (s Shelf) Purge() (events int64, err error) {
	lock, err := state.Lock(s.Path)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	err = s.Browse(func(*event.Event, Postmark) error {
		events++
		return nil
	})
	return events, errors.Join(err, os.RemoveAll(s.dir()))
}

// Pick chooses shelves by name or type, or else those of this configuration.
func Pick(shelves []Shelf, names []string) ([]Shelf, error) {
	for _, name := range names {
		if !slices.ContainsFunc(shelves, func(s Shelf) bool { return s.isCalled(name) }) {
			return nil, fmt.Errorf("%q has no dead letters; runnel dead-letters list shows which plugins do", name)
		}
	}
	return slices.DeleteFunc(shelves, func(s Shelf) bool {
		return len(names) == 0 && s.Foreign || len(names) > 0 && !slices.ContainsFunc(names, s.isCalled)
	}), nil
}
