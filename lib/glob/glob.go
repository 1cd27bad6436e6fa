// Package glob finds files by pattern, as Ruby's Dir.glob does.
//
// Within a name, * stands for any text, ? for one character, and [a-z] or [^a-z]
// for one of a set; none of them matches a leading dot. **/ stands for any number
// of folders that are neither hidden nor symbolic links. {a,b} gives
// alternatives, which may nest and hold slashes. A backslash quotes.
package glob

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Expand returns the paths that match pattern, sorted. See [Pattern.Expand].
func Expand(pattern string) ([]string, error) {
	p, err := Compile(pattern)
	if err != nil {
		return nil, err
	}
	return p.Expand(nil)
}

// Expand returns the paths that match, sorted and each once. Folders that are missing hold no match, nor do
// forbidden ones if there is a match elsewhere. After any other failure it returns what it found, and the error.
//
// If watch is not nil, it is called with each folder in which a new entry could
// change the result, before that folder is read.
func (p *Pattern) Expand(watch func(dir string)) ([]string, error) {
	w := walker{watch: watch}
	for _, segments := range p.alternatives {
		w.walk("", segments)
	}
	if len(w.found) == 0 && w.err == nil {
		return nil, w.forbidden
	}
	slices.Sort(w.found)
	return slices.Compact(w.found), w.err
}

type walker struct {
	watch          func(dir string)
	found          []string
	err, forbidden error
}

// walk matches segments below prefix, which is empty or ends in a slash.
func (w *walker) walk(prefix string, segments []segment) {
	if first, rest := segments[0], segments[1:]; first.kind == literal {
		w.lookUp(prefix, first.text, rest)
	} else {
		w.matchEntries(prefix, w.list(prefix), segments)
	}
}

func (w *walker) lookUp(prefix, name string, rest []segment) {
	path := prefix + name
	if len(rest) == 0 {
		w.announce(prefix)
		if _, err := os.Lstat(path); w.succeeded(err) {
			w.found = append(w.found, path)
		}
		return
	}
	if !w.isDir(path + "/") {
		w.announce(prefix)
		if !w.isDir(path + "/") { // it may have appeared before the watch began
			return
		}
	}
	w.walk(path+"/", rest)
}

func (w *walker) matchEntries(prefix string, entries []fs.DirEntry, segments []segment) {
	first, rest := segments[0], segments[1:]
	switch first.kind {
	case literal:
		w.lookUp(prefix, first.text, rest)
	case anyFolders:
		w.matchEntries(prefix, entries, rest)
		for _, e := range entries {
			if e.IsDir() && !isHidden(e.Name()) {
				w.walk(prefix+e.Name()+"/", segments)
			}
		}
	case wildcard:
		for _, e := range entries {
			switch {
			case !matchName(first.text, e.Name()):
			case len(rest) == 0:
				w.found = append(w.found, prefix+e.Name())
			case e.IsDir(), e.Type()&fs.ModeSymlink != 0 && w.isDir(prefix+e.Name()):
				w.walk(prefix+e.Name()+"/", rest)
			}
		}
	}
}

func (w *walker) list(prefix string) []fs.DirEntry {
	w.announce(prefix)
	dir, err := os.Open(folder(prefix))
	if !w.succeeded(err) {
		return nil
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	w.succeeded(err)
	return entries
}

func (w *walker) isDir(path string) bool {
	info, err := os.Stat(path)
	return w.succeeded(err) && info.IsDir()
}

func (w *walker) announce(prefix string) {
	if w.watch != nil {
		w.watch(folder(prefix))
	}
}

// succeeded reports whether err is nil, and keeps the first error that leaves the result in doubt.
func (w *walker) succeeded(err error) bool {
	switch {
	case err == nil:
		return true
	case errors.Is(err, fs.ErrPermission):
		w.forbidden = err
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP), errors.Is(err, syscall.ENAMETOOLONG):
	case w.err == nil:
		w.err = err
	}
	return false
}

func folder(prefix string) string {
	switch prefix {
	case "":
		return "."
	case "/":
		return prefix
	}
	return strings.TrimSuffix(prefix, "/")
}
