// Package state finds the state folder, and in it the folder of each plugin.
//
// The layout is ROOT/SCOPE/PLUGIN/{owner,buffer,dead-letters,own}. A scope is a
// configuration file, or "by-id" for the plugins that root_dir and @id identify.
package state

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/runnel-log/runnel/lib/safefile"
)

// The folders within a plugin's.
const (
	Buffer      = "buffer"
	DeadLetters = "dead-letters"
	Own         = "own"
)

const (
	ownerFile = "owner"
	idScope   = "by-id"
)

// A Root is the state folder, as one configuration sees it.
type Root struct {
	Path  string
	scope string
	byID  bool
}

// Find chooses the state folder. It creates nothing.
func Find(configPath, rootDir string, positionFiles []string) (Root, error) {
	root := Root{scope: readable(filepath.Base(configPath)), byID: rootDir != ""}
	systemd, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":")
	switch {
	case rootDir != "" || systemd != "":
		root.Path = filepath.Join(cmp.Or(rootDir, systemd), "runnel")
	case len(positionFiles) > 0:
		var beside []string
		for _, file := range positionFiles {
			beside = append(beside, filepath.Join(filepath.Dir(file), ".runnel"))
		}
		slices.Sort(beside)
		root.Path = beside[max(slices.IndexFunc(beside, exists), 0)] // one that exists wins, or else the first
	default:
		base := os.Getenv("XDG_STATE_HOME")
		if base == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return root, err
			}
			base = filepath.Join(home, ".local", "state")
		}
		// All of a user's configurations share this folder, and many are called fluent.conf.
		absolute, _ := filepath.Abs(configPath)
		root.Path, root.scope = filepath.Join(base, "runnel"), root.scope+"-"+Digest(absolute)[:8]
	}
	var err error
	root.Path, err = filepath.Abs(root.Path)
	return root, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Scope returns the folder of this configuration.
func (r Root) Scope() string { return filepath.Join(r.Path, r.scope) }

// Aside returns a scope beside r's that shares no folder with it.
func (r Root) Aside(name string) Root {
	return Root{Path: r.Path, scope: r.scope + "-" + readable(name)}
}

// Covers reports whether a folder is this configuration's, and not that of another which shares the root.
func (r Root) Covers(f Folder) bool {
	scope := filepath.Base(filepath.Dir(f.Path))
	return scope == r.scope || scope == idScope
}

// Create makes the folder, for its owner only, and checks that it can be written.
// Missing parents get parentMode, since users' own files may go there too.
func (r Root) Create(parentMode fs.FileMode) error {
	if err := cmp.Or(safefile.MkdirAll(filepath.Dir(r.Path), parentMode), safefile.MkdirAll(r.Scope(), 0o700)); err != nil {
		return err
	}
	if err := unix.Access(r.Scope(), unix.W_OK); err != nil {
		return &fs.PathError{Op: "write", Path: r.Scope(), Err: err}
	}
	return nil
}

// Digest returns 32 hexadecimal digits that stand for text and do not reveal it.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// readable turns text into part of a file name.
func readable(text string) string {
	name := strings.Trim(strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, text), "._")
	return name[:min(len(name), 48)]
}

// An Owner describes the plugin that a folder belongs to.
type Owner struct {
	ID      string `json:"id,omitempty"`
	Kind    string `json:"kind"`
	Type    string `json:"type"`
	Label   string `json:"label,omitempty"`
	Pattern string `json:"pattern,omitempty"`
	// Settings is a digest of the whole section. It tells apart plugins that have all the rest in common.
	Settings string `json:"settings"`
}

func (r Root) home(o Owner) string {
	name, identity := readable(o.ID), o.ID
	if o.ID == "" {
		name = o.Kind + "-" + readable(o.Type+"-"+o.Pattern)
		identity = strings.Join([]string{o.Kind, o.Type, o.Label, o.Pattern}, "\n")
	}
	name = strings.TrimRight(name, "-") + "-" + Digest(identity)[:8]
	if o.ID != "" && r.byID {
		return filepath.Join(r.Path, idScope, name)
	}
	return filepath.Join(r.Scope(), name)
}

// A Folder is the folder of one plugin.
type Folder struct {
	Path  string
	Owner Owner
}

// Folders lists the plugins' folders of every configuration.
func (r Root) Folders() (folders []Folder) {
	scopes, _ := os.ReadDir(r.Path) // a folder that is missing holds nothing
	for _, scope := range scopes {
		entries, _ := os.ReadDir(filepath.Join(r.Path, scope.Name()))
		for _, entry := range entries {
			if f := (Folder{Path: filepath.Join(r.Path, scope.Name(), entry.Name())}); entry.IsDir() {
				text, _ := os.ReadFile(filepath.Join(f.Path, ownerFile))
				_ = json.Unmarshal(text, &f.Owner) // without an owner, a folder is still found by its name
				folders = append(folders, f)
			}
		}
	}
	return folders
}

// Assign returns the folder of each owner. It changes nothing on disk.
//
// Owners with the same identity are told apart by their settings. If that leaves just
// one of them and one folder, its settings have been edited. Otherwise nobody can
// tell, and they get new folders rather than each other's events.
func (r Root) Assign(owners []Owner) []Folder {
	free, taken := map[string][]Folder{}, map[string]bool{}
	for _, f := range r.Folders() {
		home := filepath.Join(filepath.Dir(f.Path), strings.Split(filepath.Base(f.Path), "~")[0])
		free[home], taken[f.Path] = append(free[home], f), true
	}
	assigned, homeless := make([]Folder, len(owners)), map[string][]int{}
	for i, o := range owners {
		home := r.home(o)
		assigned[i].Owner = o
		if at := slices.IndexFunc(free[home], func(f Folder) bool { return f.Owner.Settings == o.Settings }); at >= 0 {
			assigned[i].Path = free[home][at].Path
			free[home] = slices.Delete(free[home], at, at+1)
		} else {
			homeless[home] = append(homeless[home], i)
		}
	}
	for home, waiting := range homeless {
		if len(waiting) == 1 && len(free[home]) == 1 {
			assigned[waiting[0]].Path = free[home][0].Path
			continue
		}
		for _, i := range waiting {
			path := home
			for n := 2; taken[path]; n++ {
				path = fmt.Sprint(home, "~", n)
			}
			assigned[i].Path, taken[path] = path, true
		}
	}
	return assigned
}

// Sign records the folder's owner in it.
func (f Folder) Sign() error {
	text, err := json.Marshal(f.Owner)
	path := filepath.Join(f.Path, ownerFile)
	if old, _ := os.ReadFile(path); err != nil || string(old) == string(text) {
		return err
	}
	return safefile.Replace(path, 0o600, safefile.From(bytes.NewReader(text)))
}

// RemoveIfEmpty removes a folder that holds nothing but its owner's description.
func (f Folder) RemoveIfEmpty() {
	for _, name := range []string{Buffer, DeadLetters, Own} {
		if err := os.Remove(filepath.Join(f.Path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
	_ = os.RemoveAll(f.Path) // it is only untidy if this fails
}

// ErrLocked is wrapped by the error for a folder that another process is using.
var ErrLocked = errors.New("another runnel is using it")

// Lock creates a private folder and keeps other processes out until the result is closed.
func Lock(path string) (*os.File, error) {
	if err := safefile.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// A file system without locks, such as some NFS mounts, is still better than no state.
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		dir.Close()
		return nil, fmt.Errorf("%s: %w", path, ErrLocked)
	}
	return dir, nil
}
