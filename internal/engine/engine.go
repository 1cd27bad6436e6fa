// Package engine runs a configuration: it builds the plugins, routes batches
// from inputs through filters into buffers, and starts, reloads and stops it all.
//
// To follow an event, read stream.go, then flow.go, then package buffer.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
)

// An Engine runs one configuration at a time.
type Engine struct {
	log              *logging.Log
	own              *slog.Logger
	pool             *buffer.Pool
	hostname         string
	helpers          chan struct{} // a slot for each batch that runs beside its stream
	sockets          sockets
	observers        observers
	deadLetterTarget *buffer.Target

	current atomic.Pointer[pipeline]
	gate    atomic.Pointer[chan struct{}] // while set, inputs wait for it to close
	buffers atomic.Pointer[[]*openBuffer]

	mu       sync.Mutex // held by whatever changes the pipeline
	config   *Config
	root     state.Root
	hasRoot  bool
	homes    map[string]*home
	logs     logEvents
	retiring sync.WaitGroup
}

// An openBuffer is a buffer with its place. It outlives the nodes that use it.
type openBuffer struct {
	*buffer.Buffer
	name string // its folder, or its home's if it has none
	lock *os.File
	log  *slog.Logger
}

// New returns an engine that has not been started.
func New(log *logging.Log, pool *buffer.Pool) *Engine {
	e := &Engine{log: log, own: log.Logger("", nil), pool: pool, homes: map[string]*home{}, helpers: make(chan struct{}, runtime.GOMAXPROCS(0))}
	e.hostname, _ = os.Hostname()
	e.buffers.Store(new([]*openBuffer))
	return e
}

func (e *Engine) systemFor(s System, worker int) plugin.System {
	return plugin.System{
		Hostname: e.hostname, WorkerID: worker, Workers: s.Workers, LogOutput: e.log,
		FilePermission: fs.FileMode(s.FilePermission), DirPermission: s.dirMode(),
	}
}

// A Plan is a configuration whose plugins have been built and found in order. It can be started once.
type Plan struct {
	config   *Config
	pipeline *pipeline
}

// Check builds the plugins of c, and logs its warnings. It touches nothing. An error is a [config.Report].
func (e *Engine) Check(c *Config) (Plan, error) {
	p := e.build(c)
	for _, problem := range c.Report.Sorted() {
		if problem.Warning {
			e.own.Warn(problem.String())
		}
	}
	return Plan{c, p}, c.Report.Err()
}

// Start opens and runs a plan. After an error, nothing is left open.
func (e *Engine) Start(plan Plan) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.findRoot(plan.config)
	e.pool.Memory = int64(plan.config.System.BufferMemory)
	if err := e.open(plan.pipeline); err != nil {
		closeAll(plan.pipeline.nodes)
		return errors.Join(err, e.closeUnused(context.Background(), new(pipeline)))
	}
	e.activate(plan)
	e.reportStranded()
	return nil
}

func (e *Engine) findRoot(c *Config) {
	var err error
	if e.root, err = c.stateRoot(); err == nil {
		err = e.root.Create(c.System.dirMode())
	}
	e.hasRoot, e.deadLetterTarget = err == nil, newDeadLetterTarget(deadLetterSpace)
	if err != nil {
		e.deadLetterTarget = newDeadLetterTarget(deadLetterMemory)
		e.own.Warn("the state folder cannot be written, so buffers without a path and dead letters are kept in memory "+
			"and do not survive a crash; set root_dir in <system>", "error", err)
	}
}

// open gives each node its home and its buffer, and opens the plugins: inputs last, so that none listens in vain.
func (e *Engine) open(p *pipeline) error {
	if err := e.assignHomes(p); err != nil {
		return err
	}
	inputs := ofKind(p.nodes, plugin.KindInput)
	for _, n := range append(where(p.nodes, func(n *node) bool { return n.kind != plugin.KindInput }), inputs...) {
		err := e.openBuffer(n, p.system)
		if err == nil {
			err = n.open()
		}
		if err != nil {
			return fmt.Errorf("%s: the %s %s cannot start: %w", n.section.Pos, n.owner.Type, n.kind, err)
		}
	}
	return nil
}

func (e *Engine) assignHomes(p *pipeline) error {
	for i, folder := range e.root.Assign(p.owners()) {
		h := e.homes[folder.Path]
		if h == nil {
			h = &home{Folder: folder}
			if e.hasRoot {
				var err error
				if h.lock, err = state.Lock(folder.Path); errors.Is(err, state.ErrLocked) {
					return err
				} else if err != nil {
					p.nodes[i].log.Warn("the plugin's state folder cannot be written, so it keeps to memory", "error", err)
				}
			}
			e.homes[folder.Path] = h
		}
		if h.lock != nil {
			if err := folder.Sign(); err != nil {
				p.nodes[i].log.Warn("cannot describe the plugin in its state folder", "error", err)
			}
		}
		if n := p.nodes[i]; n.home == nil {
			n.home = h
		}
	}
	return nil
}

func (e *Engine) openBuffer(n *node, system System) (err error) {
	if n.policy == nil {
		return nil
	}
	dir, named := n.bufferDir()
	open := &openBuffer{name: dir, log: n.log}
	if dir == "" {
		open.name = n.home.Path
	}
	all := *e.buffers.Load()
	if i := slices.IndexFunc(all, func(b *openBuffer) bool { return b.name == open.name }); i >= 0 {
		n.buffer = all[i].Buffer
		return nil
	}
	if named {
		if err = safefile.MkdirAll(filepath.Dir(dir), system.dirMode()); err == nil {
			open.lock, err = state.Lock(dir)
		}
	}
	if err == nil {
		open.Buffer, err = e.pool.Open(dir, n.policy, n.fluentdPaths(system.RootDir))
	}
	if err != nil {
		open.lock.Close()
		return err
	}
	n.buffer, all = open.Buffer, append(slices.Clip(all), open)
	e.buffers.Store(&all)
	return nil
}

// activate makes a plan, which has been opened, the one in force.
func (e *Engine) activate(plan Plan) {
	p := plan.pipeline
	e.config = plan.config
	e.current.Store(p)
	for _, n := range p.nodes {
		n.start()
	}
	for _, n := range p.nodes {
		if n.policy != nil {
			n.buffer.SetPolicy(n.policy)
		}
	}
}

// enter returns the pipeline in force, which then stays whole until the flow ends.
func (e *Engine) enter(from *node) *pipeline {
	for {
		p := e.current.Load()
		p.flows.Add(1)
		gate := e.gate.Load()
		if from.kind != plugin.KindInput || from.stopping.Load() {
			gate = nil
		}
		if gate == nil && e.current.Load() == p {
			return p
		}
		p.flows.Add(-1)
		if gate != nil {
			<-*gate
		}
	}
}

func (e *Engine) nudge() {
	for _, b := range *e.buffers.Load() {
		b.Nudge()
	}
}

// Flush makes every buffer deliver what it holds, without waiting for that.
func (e *Engine) Flush() {
	for _, b := range *e.buffers.Load() {
		b.Flush()
	}
}

// Dump returns the configuration in force, with its secrets masked.
func (e *Engine) Dump() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.config.Dump()
}

// StateFolder returns this configuration's part of the state folder, or "" if there is none.
func (e *Engine) StateFolder() string {
	if !e.hasRoot {
		return ""
	}
	return e.root.Scope()
}
