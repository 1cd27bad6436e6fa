// Package chunkfile writes chunks to files that placeholders name, for the outputs file and secondary_file.
package chunkfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// Number marks the place in a path for the lowest number that no file has yet.
// No tag or record can forge it, as placeholders refuse control characters.
const Number = "\x00"

// A Writer appends each chunk to a file or, if the path holds [Number], gives it a file of its own.
// It is a [plugin.Opener] and an [io.Closer].
type Writer struct {
	env        plugin.Env
	path       *placeholder.Template
	method     compress.Method
	compressed bool
	journal    *safefile.Journal

	mu   sync.Mutex
	last map[string]int // by expanded path, the number that it got last
}

// New returns a writer. The compression is text, gz, gzip or zstd, and adds its ending to path.
func New(env plugin.Env, buffer *plugin.Buffering, path, compression string) *Writer {
	w := &Writer{env: env, last: map[string]int{}}
	switch compression {
	case "gz", "gzip":
		path += ".gz"
		w.method = compress.Gzip
		w.compressed = true
	case "zstd":
		path += ".zstd"
		w.method = compress.Zstd
		w.compressed = true
	}
	w.path = placeholder.Compile(path, buffer, placeholder.Path)
	return w
}

// Path returns the template of the files' names, for checking.
func (w *Writer) Path() *placeholder.Template { return w.path }

// Open checks that files can be written, and repairs the appends that a crash interrupted.
func (w *Writer) Open() error {
	example, err := w.path.Example(time.Now())
	if err == nil {
		err = safefile.Writable(numbered(example, 0))
	}
	if err != nil {
		return fmt.Errorf("the output's files cannot be written: %w", err)
	}
	if !strings.Contains(example, Number) {
		w.journal = OpenJournal(w.env)
	}
	return nil
}

// OpenJournal repairs the appends that a crash interrupted, and returns the plugin's journal: nil if it can have none.
func OpenJournal(env plugin.Env) (journal *safefile.Journal) {
	var repairs []safefile.Repair
	dir, err := env.StateDir()
	if err == nil {
		journal, repairs, err = safefile.OpenJournal(dir)
	}
	if err != nil {
		env.Log().Warn("an append that a crash interrupts may stay in its file", "error", err)
	}
	for _, r := range repairs {
		env.Log().Warn("cut off an append that a crash interrupted; its events are written again", "path", r.Path, "bytes", r.Bytes, "copy", r.Copy)
	}
	return journal
}

// Close ends the writer's journal.
func (w *Writer) Close() error { return w.journal.Close() }

// Write returns, once c is on disk, the path of its file.
func (w *Writer) Write(ctx context.Context, c plugin.Chunk) (string, error) {
	path, err := w.path.Expand(c.Key(), c.ID())
	if err != nil {
		return "", err
	}
	if strings.Contains(path, Number) {
		path, err = w.create(path, c)
	} else {
		err = w.append(ctx, path, c)
	}
	if w.isBadName(err) {
		err = plugin.Permanent(err)
	}
	return path, err
}

// isBadName reports whether the chunk's own key makes its file impossible. Retrying would hold up all other chunks.
func (w *Writer) isBadName(err error) bool {
	var code syscall.Errno
	if !errors.As(err, &code) || !w.path.UsesEvents() {
		return false
	}
	return code == syscall.ENAMETOOLONG || code == syscall.ENOTDIR || code == syscall.EISDIR || code == syscall.EILSEQ
}

func (w *Writer) content(c plugin.Chunk) safefile.Content {
	return func(file io.Writer) error {
		if w.compressed {
			return compress.Copy(w.method, file, c.Reader())
		}
		return safefile.From(c.Reader())(file)
	}
}

func (w *Writer) append(ctx context.Context, path string, c plugin.Chunk) error {
	system, size := w.env.System(), c.Size()
	if w.compressed {
		size = safefile.UnknownSize
	}
	if err := safefile.MkdirAll(filepath.Dir(path), system.DirPermission); err != nil {
		return err
	}
	return w.journal.Append(ctx, path, system.FilePermission, size, w.content(c))
}

func (w *Writer) create(pattern string, c plugin.Chunk) (string, error) {
	system := w.env.System()
	for n := w.firstCandidate(pattern); ; n++ {
		path := numbered(pattern, n)
		if err := safefile.MkdirAll(filepath.Dir(path), system.DirPermission); err != nil {
			return "", err
		}
		switch err := safefile.Create(path, system.FilePermission, w.content(c)); {
		case err == nil:
			w.remember(pattern, n)
			return path, nil
		case !errors.Is(err, fs.ErrExist):
			return "", err
		}
	}
}

// firstCandidate spares a search through thousands of files for every chunk.
// Numbering starts over once the first or the last file has been taken away.
func (w *Writer) firstCandidate(pattern string) int {
	w.mu.Lock()
	last, known := w.last[pattern]
	w.mu.Unlock()
	if known && exists(numbered(pattern, 0)) && exists(numbered(pattern, last)) {
		return last + 1
	}
	return 0
}

func (w *Writer) remember(pattern string, n int) {
	const mostPatterns = 1024
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.last) >= mostPatterns {
		clear(w.last)
	}
	w.last[pattern] = n
}

func numbered(pattern string, n int) string {
	return strings.Replace(pattern, Number, strconv.Itoa(n), 1)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
