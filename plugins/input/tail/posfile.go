package tail

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
)

// unwatched is the offset with which Fluentd strikes out an entry.
const unwatched = math.MaxUint64

// A posFile keeps positions in Fluentd's format, and the whole state in a companion file.
//
// The companion is written first, with the digests of the pos_file that is about to be written and of the one
// before. So a pos_file that has neither was changed by someone else, and overrides the companion.
type posFile struct {
	path      string
	mode      fs.FileMode
	byInode   bool
	companion follow.StateFile
	digest    string        // of what the file holds now
	saved     *follow.State // the last state, if it was saved with two digests
	lock      io.Closer
}

// openPosFile locks the file at path, and returns the state that it stands for, or nil if there is none.
func openPosFile(env plugin.Env, path string, byInode bool) (*posFile, *follow.State, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := safefile.MkdirAll(filepath.Dir(path), env.System().DirPermission); err != nil {
		return nil, nil, err
	}
	dir, name := filepath.Split(path)
	p := &posFile{path: path, mode: env.System().FilePermission, byInode: byInode}
	p.companion.Path = dir + "." + name + ".runnel"
	lockPath := dir + "." + name + ".lock"
	if safefile.Writable(lockPath) != nil { // only the file itself is ours, so it is never replaced
		stateDir, err := env.StateDir()
		if err != nil {
			return nil, nil, fmt.Errorf("its folder cannot be written, and there is no state folder: %w", err)
		}
		p.companion.Path, lockPath = filepath.Join(stateDir, stateName(path)), path
	}
	var err error
	if p.lock, err = safefile.Lock(lockPath, 0o600); err != nil {
		return nil, nil, fmt.Errorf("each tail needs one of its own that it may write: %w", err)
	}
	state, err := p.load(env)
	if err != nil {
		p.lock.Close()
		return nil, nil, err
	}
	return p, state, nil
}

func (p *posFile) load(env plugin.Env) (*follow.State, error) {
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
		state = new(follow.State)
	} else if !state.Damaged && slices.Contains(strings.Fields(p.companion.Note), p.digest) {
		return state, nil
	}
	positions, damaged := parsePositions(text, p.byInode)
	if damaged > 0 {
		env.Log().Warn("pos_file has damaged lines; the files that it does not name are read from their heads", "path", p.path, "lines", damaged)
	}
	state.Override(positions, info.ModTime())
	state.Damaged = damaged > 0 || len(text) == 0
	return state, nil
}

func digest(text []byte) string { return fmt.Sprintf("%d-%08x", len(text), crc32.ChecksumIEEE(text)) }

// parsePositions reads the entries that count: the last for each path or, if byInode, for each inode.
func parsePositions(text []byte, byInode bool) (positions []follow.Position, damaged int) {
	index := map[follow.Position]int{}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		path, numbers, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		offsetText, inodeText, _ := strings.Cut(numbers, "\t")
		offset, offsetErr := strconv.ParseUint(offsetText, 16, 64)
		inode, inodeErr := strconv.ParseUint(inodeText, 16, 64)
		switch {
		case strings.TrimSpace(line) == "", offset == unwatched && offsetErr == nil:
			continue
		case path == "" || offsetErr != nil || inodeErr != nil || offset > math.MaxInt64:
			damaged++
			continue
		}
		key, position := follow.Position{Path: path}, follow.Position{Path: path, Inode: inode, Offset: int64(offset)}
		if byInode {
			key = follow.Position{Inode: inode}
		}
		if i, known := index[key]; known {
			positions[i] = position
		} else {
			index[key], positions = len(positions), append(positions, position)
		}
	}
	return positions, damaged
}

func formatPositions(positions []follow.Position, byInode bool) []byte {
	var text []byte
	for i, p := range positions {
		isNewest := i+1 == len(positions) || positions[i+1].Path != p.Path
		if (isNewest || byInode) && !strings.ContainsAny(p.Path, "\t\n") { // the format cannot hold those
			text = fmt.Appendf(text, "%s\t%016x\t%016x\n", p.Path, p.Offset, p.Inode)
		}
	}
	return text
}

func (p *posFile) Save(state *follow.State) error {
	text := formatPositions(state.Positions(), p.byInode)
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

// Close strikes out the earlier digest, so that a user who sets pos_file back to just that is obeyed.
func (p *posFile) Close() error {
	defer p.lock.Close()
	if p.saved == nil {
		return nil
	}
	p.companion.Note = p.digest
	return p.companion.Save(p.saved)
}
