// Package config holds a configuration as a tree of sections with positions,
// and decodes sections into plugins' parameter structs. Its subpackages read
// the file formats; nothing else knows which format a section came from.
package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
)

// A File is the text of a configuration file.
type File struct {
	Name string
	Text string

	lines       []string // of Text, once one has been shown
	secretLines map[int]bool
}

// Pos is a place in a file. Lines and columns count from 1.
type Pos struct {
	File         *File
	Line, Column int
}

// At returns the position of a byte offset.
func (f *File) At(offset int) Pos {
	before := f.Text[:min(offset, len(f.Text))]
	return Pos{f, strings.Count(before, "\n") + 1, len(before) - strings.LastIndexByte(before, '\n')}
}

func (p Pos) String() string {
	if p.File == nil {
		return "the command line"
	}
	return fmt.Sprintf("%s:%d", p.File.Name, p.Line)
}

func (f *File) line(number int) string {
	if f.lines == nil {
		f.lines = strings.Split(f.Text, "\n")
	}
	if number < 1 || number > len(f.lines) {
		return ""
	}
	return f.lines[number-1]
}

// A Section is a named group of parameters and further sections.
type Section struct {
	Name     string
	Arg      string
	Pos      Pos
	Params   []*Param
	Sections []*Section
	// Title is what messages call the section, if its format has words of its own for it.
	Title string

	used bool
}

// State says whether a parameter has a value.
type State uint8

// The states of a parameter.
const (
	Set     State = iota
	Nil           // the configuration said use_nil
	Default       // the configuration said use_default
	Broken        // the value could not be read, which has been reported
)

// A Param is a parameter with its value as text.
type Param struct {
	Name, Value string
	State       State
	Pos         Pos
	// Typed is the value, if the file's format gives it a type other than text.
	Typed *event.Value
	// Origin is the parameter as the user wrote it, if a reader made this one from an older spelling.
	Origin *Param

	used, secret bool
}

// Use notes that p has had its effect, so that it is not reported as unknown.
func (p *Param) Use() {
	for ; p != nil; p = p.Origin {
		p.used = true
	}
}

// Param finds a parameter, or returns nil.
func (s *Section) Param(name string) *Param {
	if i := slices.IndexFunc(s.Params, func(p *Param) bool { return p.Name == name }); i >= 0 {
		return s.Params[i]
	}
	return nil
}

// Put adds p. As in Fluentd, it replaces an earlier parameter of that name.
func (s *Section) Put(p *Param) {
	if earlier := s.Param(p.Name); earlier != nil {
		*earlier = *p
		return
	}
	s.Params = append(s.Params, p)
}

// Take returns a parameter's value, or "", and marks it as used.
func (s *Section) Take(name string) string {
	p := s.Param(name)
	if p == nil {
		return ""
	}
	p.Use()
	return p.Value
}

// PosOf returns the position of a parameter or subsection, or else that of s.
func (s *Section) PosOf(name string) Pos {
	if p := s.Param(name); p != nil {
		return p.Pos
	}
	if found := s.Named(name); len(found) > 0 {
		return found[0].Pos
	}
	return s.Pos
}

// Named returns the subsections with any of the given names.
func (s *Section) Named(names ...string) []*Section {
	var found []*Section
	for _, sub := range s.Sections {
		if slices.Contains(names, sub.Name) {
			found = append(found, sub)
		}
	}
	return found
}

// Use notes that s has had its effect, so that it is not reported as unknown.
func (s *Section) Use() { s.used = true }

// String returns the section's opening tag.
func (s *Section) String() string { return "<" + strings.TrimSpace(s.Name+" "+s.Arg) + ">" }
