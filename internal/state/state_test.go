package state

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTheFirstPlaceThatAppliesIsChosen(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_STATE_HOME", "/xdg")
	if err := os.MkdirAll(dir+"/z/.runnel", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		rootDir, systemd string
		positions        []string
		want             string
	}{
		{"/root", "/systemd", []string{"/a/pos"}, "/root/runnel"},
		{"", "/systemd:/other", []string{"/a/pos"}, "/systemd/runnel"},
		{"", "", []string{"/b/pos", "/a/pos"}, "/a/.runnel"},
		{"", "", []string{dir + "/a/pos", dir + "/z/pos"}, dir + "/z/.runnel"},
		{"", "", nil, "/xdg/runnel"},
	} {
		t.Setenv("STATE_DIRECTORY", c.systemd)
		if root, err := Find("fluent.conf", c.rootDir, c.positions); err != nil || root.Path != c.want {
			t.Errorf("got %s, %v; want %s", root.Path, err, c.want)
		}
	}
}

// claim assigns folders and signs them, as a start does.
func claim(t *testing.T, root Root, owners ...Owner) (paths []string) {
	for _, f := range root.Assign(owners) {
		lock, err := Lock(f.Path)
		err = errors.Join(err, f.Sign(), lock.Close())
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, f.Path)
	}
	return paths
}

func TestNoPluginGetsAnothersFolder(t *testing.T) {
	root := Root{Path: t.TempDir(), scope: "fluent.conf"}
	twin := func(settings string) Owner {
		return Owner{Kind: "output", Type: "forward", Pattern: "**", Settings: settings}
	}
	first := claim(t, root, twin("a"), twin("b"))
	if got := claim(t, root, twin("b"), twin("a")); !slices.Equal(got, []string{first[1], first[0]}) {
		t.Errorf("reordered: got %v after %v", got, first)
	}
	if got := claim(t, root, twin("a"), twin("edited")); !slices.Equal(got, first) {
		t.Errorf("one edited: got %v after %v", got, first)
	}
	if got := claim(t, root, twin("c"), twin("d")); slices.Contains(first, got[0]) || slices.Contains(first, got[1]) {
		t.Errorf("both edited: got %v after %v", got, first)
	}
}

func TestAnIDCannotLeaveTheScope(t *testing.T) {
	root := Root{Path: t.TempDir(), scope: "fluent.conf"}
	if path := claim(t, root, Owner{ID: "../../x"})[0]; filepath.Dir(path) != root.Scope() {
		t.Error(path)
	}
}

func TestAFolderIsPrivateAndHasOneUser(t *testing.T) {
	path := t.TempDir() + "/plugin"
	lock, err := Lock(path)
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if _, err := Lock(path); !errors.Is(err, ErrLocked) {
		t.Errorf("a second lock: %v", err)
	}
	if info, err := lock.Stat(); err != nil || info.Mode().Perm() != 0o700 {
		t.Error(info.Mode(), err)
	}
}
