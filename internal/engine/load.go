package engine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/config/fluent"
	"github.com/runnel-log/runnel/internal/config/flume"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/lib/ruby"
)

// A Source says where a configuration is, and what the command line adds to it.
type Source struct {
	Path     string
	YAML     bool
	Encoding encoding.Encoding
	Inline   string
	// Agent, if set, is the Flume agent to read instead. Path then only names its state.
	Agent *flume.Agent
	// Override changes the <system> settings once they are read.
	Override func(*System)
}

// Name returns the file or files that the user named.
func (s Source) Name() string {
	if s.Agent != nil {
		return strings.Join(s.Agent.Files, " ")
	}
	return s.Path
}

// A Config is a configuration that has been read, but whose plugins have not been checked.
type Config struct {
	System System
	Report *config.Report

	path  string
	aside string            // see Plan.SetAside
	trees []*config.Section // one for each worker
}

// Read reads the configuration. Its problems are in the result's Report.
func (s Source) Read() *Config {
	c := &Config{Report: new(config.Report), path: s.Path}
	if s.Agent != nil {
		c.trees = append(c.trees, s.Agent.Read(c.Report))
		c.readSystem(c.trees[0], s.Override)
		c.System.StrictValues, c.System.SuppressConfigDump = true, true
		return c
	}
	hostname, _ := os.Hostname()
	reader := fluent.Reader{Report: c.Report, Encoding: s.Encoding}
	for worker := 0; worker == 0 || worker < c.System.Workers; worker++ {
		// Configurations also read the worker's number from the variable that Fluentd sets.
		reader.Scope = ruby.LoadScope{Hostname: hostname, WorkerID: strconv.Itoa(worker)}
		_ = os.Setenv("SERVERENGINE_WORKER_ID", reader.Scope.WorkerID) // the name is valid, so it cannot fail
		tree := &config.Section{Name: "ROOT"}
		reader.ReadFile(tree, s.Path, s.YAML)
		if s.Inline != "" {
			reader.ReadText(tree, "--inline-config", s.Inline)
		}
		if worker == 0 {
			c.readSystem(tree, s.Override)
		}
		reader.ReadFolder(tree, c.System.ConfigIncludeDir)
		for _, system := range tree.Named("system") {
			system.Use()
		}
		fluent.Modernize(tree, c.Report)
		c.trees = append(c.trees, tree)
	}
	_ = os.Setenv("SERVERENGINE_WORKER_ID", "0")
	return c
}

func (c *Config) readSystem(tree *config.Section, override func(*System)) {
	sections := append(tree.Named("system"), &config.Section{Name: "system"})
	if len(sections) > 2 {
		c.Report.Errorf(sections[1].Pos, "merge it with the one at "+sections[0].Pos.String(), "there can be only one <system>")
	}
	decoder := config.Decoder{Report: c.Report}
	if !decoder.Decode(sections[0], &c.System) {
		decoder.Decode(sections[len(sections)-1], &c.System) // go on with the defaults, to find the other problems too
	}
	if override != nil {
		override(&c.System)
	}
}

// Dump returns the configuration with its secrets masked. It is complete once an engine has checked it.
func (c *Config) Dump() string { return c.trees[0].Dump() }

// StateFolder returns this configuration's part of the state folder.
func (c *Config) StateFolder() (string, error) {
	root, err := c.stateRoot()
	return root.Scope(), err
}

func (c *Config) stateRoot() (state.Root, error) {
	var positionFiles []string
	var visit func(s *config.Section)
	visit = func(s *config.Section) {
		if file := firstOf(s, positionParams...); file != "" && s.Name == "source" {
			positionFiles = append(positionFiles, filepath.Clean(file))
		}
		for _, sub := range s.Sections {
			visit(sub)
		}
	}
	visit(c.trees[0])
	root, err := state.Find(c.path, c.System.RootDir, positionFiles)
	if c.aside != "" {
		root = root.Aside(c.aside)
	}
	return root, err
}

func (s System) dirMode() fs.FileMode { return fs.FileMode(s.DirPermission) }
