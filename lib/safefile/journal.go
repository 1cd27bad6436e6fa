package safefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// A Journal notes the appends that are under way. Without it a crash would leave half a line
// for the next append to run into, or half a gzip member that hides the rest of the file.
type Journal struct {
	dir  string
	mu   sync.Mutex
	idle []*entry
}

// An entry is a file that serves one append after another. Its first line is
// an intent, or empty. It is locked for as long as its journal is open.
type entry struct {
	file *os.File
}

type intent struct {
	Path  []byte // not a string, which JSON would force into UTF-8
	Inode uint64
	Start int64
	Size  int64
}

const entryPrefix = "append-"

// A Repair is an unfinished append that was cut off.
type Repair struct {
	Path  string
	Bytes int64
	Copy  string // holds the bytes until the file's next repair, in case another program wrote some
}

// OpenJournal keeps a journal in dir, and cuts off the appends that the last one left
// unfinished. The error lists those that it could not; the journal is usable all the same.
func OpenJournal(dir string) (*Journal, []Repair, error) {
	j := &Journal{dir: dir}
	files, err := os.ReadDir(dir)
	var repairs []Repair
	for _, file := range files {
		if strings.HasPrefix(file.Name(), entryPrefix) {
			repair, failure := j.replay(filepath.Join(dir, file.Name()))
			err = errors.Join(err, failure)
			if repair != nil {
				repairs = append(repairs, *repair)
			}
		}
	}
	return j, repairs, err
}

func (j *Journal) replay(path string) (*Repair, error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := tryLock(f); errors.Is(err, errBusy) {
		return nil, nil // its journal is still open
	}
	text, err := io.ReadAll(f)
	if err != nil {
		return nil, err
	}
	// Whatever happens below, new appends follow, and the intent must never be applied to them.
	if err := errors.Join(os.Remove(path), SyncDir(j.dir)); err != nil {
		return nil, err
	}
	var unfinished intent
	if line, _, _ := bytes.Cut(text, []byte("\n")); json.Unmarshal(line, &unfinished) != nil {
		return nil, nil // finished, or torn before the append began
	}
	return j.repair(unfinished)
}

func (j *Journal) repair(i intent) (*Repair, error) {
	f, err := os.OpenFile(string(i.Path), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := tryLock(f); err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	r := &Repair{Path: f.Name(), Bytes: info.Size() - i.Start, Copy: filepath.Join(j.dir, "torn-"+strconv.FormatUint(i.Inode, 10))}
	if inode(info) != i.Inode || r.Bytes <= 0 || i.Size != UnknownSize && r.Bytes >= i.Size {
		return nil, nil
	}
	err = Replace(r.Copy, 0o600, From(io.NewSectionReader(f, i.Start, r.Bytes)))
	if err == nil {
		err = cut(f, i.Start)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// begin makes an intent durable. A journal that cannot be written, as on a full
// disk, must not stop the appends that drain that disk, so they then go unnoted.
func (j *Journal) begin(path string, before fs.FileInfo, size int64) (*entry, error) {
	if j == nil {
		return nil, nil
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	e, err := j.acquire()
	if err != nil {
		return nil, nil
	}
	line, _ := json.Marshal(intent{[]byte(absolute), inode(before), before.Size(), size}) // bytes and numbers cannot fail
	if _, err = e.file.WriteAt(append(line, '\n'), 0); err == nil {
		err = e.file.Sync()
	}
	if err != nil {
		return nil, e.discard()
	}
	return e, nil
}

func (j *Journal) acquire() (*entry, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if last := len(j.idle) - 1; last >= 0 {
		e := j.idle[last]
		j.idle = j.idle[:last]
		return e, nil
	}
	f, err := os.CreateTemp(j.dir, entryPrefix)
	if err != nil {
		return nil, err
	}
	e := &entry{file: f}
	if err := errors.Join(tryLock(f), SyncDir(j.dir)); err != nil {
		return nil, errors.Join(err, e.discard())
	}
	return e, nil
}

func (j *Journal) release(e *entry) {
	if e != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.idle = append(j.idle, e)
	}
}

// finish withdraws the intent. That needs no sync if it is evident: should
// the intent reappear after a power cut, the file's length shows that it was fulfilled.
func (e *entry) finish(evident bool) error {
	if e == nil {
		return nil
	}
	if _, err := e.file.WriteAt([]byte("\n"), 0); err != nil || evident {
		return err
	}
	return e.file.Sync()
}

func (e *entry) discard() error {
	defer e.file.Close()
	return os.Remove(e.file.Name())
}

// Close removes the journal's files. No append may be under way.
func (j *Journal) Close() (err error) {
	if j == nil {
		return nil
	}
	for _, e := range j.idle {
		err = errors.Join(err, e.discard())
	}
	j.idle = nil
	return err
}
