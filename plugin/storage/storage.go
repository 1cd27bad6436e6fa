// Package storage is the <storage> section: a few named values that a plugin
// keeps between runs, in the JSON file that Fluentd's local storage uses.
package storage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
)

// Config is the <storage> section.
type Config struct {
	Usage            string            `param:"@arg" doc:"A name that tells a plugin's storages apart."`
	Type             string            `param:"@type" alias:"type" default:"local" enum:"local" doc:"Where the values are kept: in a local file."`
	Path             string            `param:"path" doc:"A file ending in .json, or a folder for worker0/storage.json. The default is in the state folder."`
	Persistent       bool              `param:"persistent" doc:"Save after every change."`
	Autosave         bool              `param:"autosave" default:"true" doc:"Save changes after autosave_interval."`
	AutosaveInterval time.Duration     `param:"autosave_interval" default:"10s" doc:"How long a change may stay unsaved."`
	SaveAtShutdown   bool              `param:"save_at_shutdown" default:"true" doc:"Save when the plugin stops."`
	Mode             plugin.Permission `param:"mode" default:"0600" doc:"The file's permissions."`
	DirMode          plugin.Permission `param:"dir_mode" default:"0755" doc:"The permissions of the folders that are made for it."`
	PrettyPrint      bool              `param:"pretty_print" doc:"Indent the JSON."`
}

// Prepare checks the section's name, which becomes part of a file's.
func (c *Config) Prepare(plugin.Env) error {
	if strings.Contains(c.Usage, "/") {
		return plugin.Invalid("@arg", "%q cannot be part of a file's name", c.Usage)
	}
	return nil
}

// A Store holds named values. It is safe for concurrent use. The zero Store keeps them in memory only.
type Store struct {
	config Config
	path   string
	log    *slog.Logger

	mu       sync.Mutex
	values   event.Record
	changed  bool
	autosave *time.Timer
}

// Open loads the values that were saved last. A nil Config gives a store in memory.
func (c *Config) Open(env plugin.Env) (*Store, error) {
	if c == nil {
		return new(Store), nil
	}
	path, err := c.file(env)
	if err != nil && !c.Persistent {
		env.Log().Warn("<storage> has no path and keeps to memory", "error", err)
		return new(Store), nil
	}
	s := &Store{config: *c, path: path, log: env.Log()}
	if err == nil {
		err = s.load()
	}
	if err != nil {
		return nil, fmt.Errorf("<storage>: %w", err)
	}
	return s, nil
}

func (c *Config) file(env plugin.Env) (string, error) {
	if c.Path == "" {
		dir, err := env.StateDir()
		if c.Usage != "" {
			return filepath.Join(dir, "storage."+c.Usage+".json"), err
		}
		return filepath.Join(dir, "storage.json"), err
	}
	if info, err := os.Stat(c.Path); err == nil && !info.IsDir() || err != nil && strings.HasSuffix(c.Path, ".json") {
		return c.Path, nil
	}
	return filepath.Join(c.Path, "worker"+strconv.Itoa(env.System().WorkerID), "storage.json"), nil
}

func (s *Store) load() error {
	if err := safefile.MkdirAll(filepath.Dir(s.path), fs.FileMode(s.config.DirMode)); err != nil {
		return err
	}
	if err := safefile.Writable(s.path); err != nil {
		return err
	}
	text, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	if len(text) == 0 {
		return nil
	}
	arena := new(event.Arena)
	object, err := event.ParseJSON(arena, text)
	if err == nil && object.Kind() != event.KindMap {
		err = fmt.Errorf("it holds a JSON %v, not an object", object.Kind())
	}
	if err != nil {
		return fmt.Errorf("%s is damaged; repair or remove it: %w", s.path, err)
	}
	s.values = object.Map(arena).Clone(arena)
	return nil
}

// Get returns the value of key, or nil if there is none.
func (s *Store) Get(key event.Key) event.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, _ := s.values.Get(key)
	return v
}

// Put keeps a copy of v. The key must not borrow from a batch. The error is that of a persistent store's save.
func (s *Store) Put(key event.Key, v event.Value) error {
	return s.PutAll(event.Record{{Key: key, Value: v}})
}

// PutAll is Put for values that must be saved together.
func (s *Store) PutAll(values event.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	arena := new(event.Arena)
	for _, f := range values {
		s.values = s.values.Set(arena, f.Key, f.Value.Clone(arena))
		s.changed = true
	}
	if s.config.Persistent {
		return s.save()
	}
	if s.config.Autosave && s.autosave == nil {
		s.autosave = time.AfterFunc(s.config.AutosaveInterval, s.saveWhenDue)
	}
	return nil
}

func (s *Store) saveWhenDue() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.autosave == nil {
		return // closed meanwhile
	}
	if err := s.save(); err != nil {
		s.log.Error("cannot save <storage>; trying again", "error", err)
		s.autosave.Reset(max(s.config.AutosaveInterval, time.Second))
		return
	}
	s.autosave = nil
}

func (s *Store) save() error {
	text := s.values.AppendJSON(nil, new(event.Arena))
	if s.config.PrettyPrint {
		var indented bytes.Buffer
		if err := json.Indent(&indented, text, "", "  "); err != nil {
			return err
		}
		text = indented.Bytes()
	}
	err := safefile.Replace(s.path, fs.FileMode(s.config.Mode), safefile.From(bytes.NewReader(text)))
	s.changed = err != nil
	return err
}

// Close saves what has changed, unless save_at_shutdown is off.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.autosave != nil {
		s.autosave.Stop()
		s.autosave = nil
	}
	if s.changed && s.config.SaveAtShutdown {
		return s.save()
	}
	return nil
}
