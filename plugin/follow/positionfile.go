package follow

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
)

// A PositionFormat is how another collector writes its positions down.
type PositionFormat interface {
	// Parse returns the positions that it can read, and how many entries it cannot.
	Parse(text []byte) (positions []Position, damaged int)
	// Format is given what [State.Positions] returns.
	Format(positions []Position) []byte
}

// StateName names a file in the state folder after what it belongs to.
func StateName(owner string) string {
	return fmt.Sprintf("positions-%08x", crc32.ChecksumIEEE([]byte(owner)))
}

// A PositionFile is a [Store] that keeps positions in another collector's format, and the whole state in a companion file.
//
// The companion is written first, with the digests of the file that is about to be written and of the one
// before. So a file that has neither was changed by someone else, and overrides the companion.
type PositionFile struct {
	path      string
	mode      fs.FileMode
	format    PositionFormat
	companion StateFile
	digest    string // of what the file holds now
	saved     *State // the last state, if it was saved with two digests
	lock      io.Closer
}

// OpenPositionFile locks the file at path, and returns the state that it stands for, or nil if there is none.
func OpenPositionFile(env plugin.Env, path string, format PositionFormat) (*PositionFile, *State, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := safefile.MkdirAll(filepath.Dir(path), env.System().DirPermission); err != nil {
		return nil, nil, err
	}
	dir, name := filepath.Split(path)
	p := &PositionFile{path: path, mode: env.System().FilePermission, format: format}
	p.companion.Path = dir + "." + name + ".runnel"
	lockPath := dir + "." + name + ".lock"
	if safefile.Writable(lockPath) != nil { // only the file itself is ours, so it is never replaced
		stateDir, err := env.StateDir()
		if err != nil {
			return nil, nil, fmt.Errorf("its folder cannot be written, and there is no state folder: %w", err)
		}
		p.companion.Path, lockPath = filepath.Join(stateDir, StateName(path)), path
	}
	var err error
	if p.lock, err = safefile.Lock(lockPath, 0o600); err != nil {
		return nil, nil, fmt.Errorf("each input needs one of its own that it may write: %w", err)
	}
	state, err := p.load(env)
	if err != nil {
		p.lock.Close()
		return nil, nil, err
	}
	return p, state, nil
}

func (p *PositionFile) load(env plugin.Env) (*State, error) {
	info, err := os.Stat(p.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil // deleting it is how users start afresh
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	text, err := os.ReadFile(p.path)
	if err != nil {
		return nil, err
	}
	p.mode, p.digest = info.Mode().Perm(), digest(text)
	state, err := p.companion.Load(env.Log())
	if err != nil {
		return nil, err
	}
	if state == nil {
		state = new(State)
	} else if !state.Damaged && slices.Contains(strings.Fields(p.companion.Note), p.digest) {
		return state, nil
	}
	positions, damaged := p.format.Parse(text)
	if damaged > 0 {
		env.Log().Warn("the position file is damaged; the files that it does not name are read from their heads", "path", p.path, "entries", damaged)
	}
	state.Override(positions, info.ModTime())
	state.Damaged = damaged > 0 || len(text) == 0
	return state, nil
}

func digest(text []byte) string { return fmt.Sprintf("%d-%08x", len(text), crc32.ChecksumIEEE(text)) }

// Save replaces both files.
func (p *PositionFile) Save(state *State) error {
	text := p.format.Format(state.Positions())
	next := digest(text)
	p.saved = nil
	p.companion.Note = next + " " + p.digest
	if err := p.companion.Save(state); err != nil || next == p.digest {
		return err
	}
	err := safefile.Replace(p.path, p.mode, safefile.From(bytes.NewReader(text)))
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		err = os.WriteFile(p.path, text, p.mode) // it is mounted by itself, or its folder is not ours
	}
	if err == nil {
		p.digest, p.saved = next, state
	}
	return err
}

// Close strikes out the earlier digest, so that a user who sets the file back to just that is obeyed.
func (p *PositionFile) Close() error {
	defer p.lock.Close()
	if p.saved == nil {
		return nil
	}
	p.companion.Note = p.digest
	return p.companion.Save(p.saved)
}
