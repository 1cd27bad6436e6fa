package file

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// A symlink follows the last file written for the latest time slice.
type symlink struct {
	env      plugin.Env
	path     *placeholder.Template
	relative bool

	mu     sync.Mutex
	latest int64
}

func newSymlink(env plugin.Env, c *Config) *symlink {
	path := placeholder.Compile(c.SymlinkPath, &c.Buffer, placeholder.Path)
	if err := path.CheckKeys(); err != nil {
		env.Warn("symlink_path", "%v; as it is, several files compete for one link", err)
	}
	return &symlink{env: env, path: path, relative: c.SymlinkRelative, latest: math.MinInt64}
}

// update only logs a failure: the chunk is written, and must not be written again.
func (s *symlink) update(c plugin.Chunk, target string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Key().Time < s.latest {
		return
	}
	s.latest = c.Key().Time
	link, err := s.path.Expand(c.Key(), c.ID())
	if err == nil {
		err = s.point(link, target)
	}
	if err != nil {
		s.env.Log().Warn("cannot update symlink_path", "error", err)
	}
}

func (s *symlink) point(link, target string) error {
	dir := filepath.Dir(link)
	if err := safefile.MkdirAll(dir, s.env.System().DirPermission); err != nil {
		return err
	}
	target, err := s.spell(dir, target)
	if err != nil {
		return err
	}
	switch current, err := os.Readlink(link); {
	case current == target:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("what is there is no link, and is left alone: %w", err)
	}
	// Renaming a new link over the old one leaves no moment without either.
	draft := filepath.Join(dir, "."+filepath.Base(link)+".link")
	_ = os.Remove(draft) // there is one only after a crash
	if err := os.Symlink(target, draft); err != nil {
		return err
	}
	return os.Rename(draft, link)
}

// spell returns how a link in dir refers to target.
func (s *symlink) spell(dir, target string) (string, error) {
	target, err := filepath.Abs(target)
	if err != nil || !s.relative {
		return target, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return filepath.Rel(dir, target)
}
