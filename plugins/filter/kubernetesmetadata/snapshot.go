package kubernetesmetadata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/runnel-log/runnel/lib/safefile"
)

const (
	snapshotVersion = 1
	snapshotPeriod  = 10 * time.Second
)

// A snapshot keeps the caches through a restart, since the server may then be down and has forgotten deleted pods.
type snapshot struct {
	Version    int       `json:"version"`
	Server     string    `json:"server"`
	Pods       []*object `json:"pods"`
	Namespaces []*object `json:"namespaces"`
}

// restore fills the caches from the last snapshot. The server is still asked about each name.
func (f *filter) restore() error {
	text, err := os.ReadFile(f.snapshotPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var s snapshot
	if err := json.Unmarshal(text, &s); err != nil {
		return err
	}
	if s.Version != snapshotVersion {
		return fmt.Errorf("its format has version %d, not %d", s.Version, snapshotVersion)
	}
	if s.Server != f.shownURL {
		return nil
	}
	for r, objects := range map[*resource][]*object{f.pods: s.Pods, f.namespaces: s.Namespaces} {
		for _, o := range objects {
			if o != nil {
				r.offer(o, time.Time{}, false)
			}
		}
	}
	return nil
}

// save writes a snapshot, if anything has changed.
func (f *filter) save() {
	pods, podsChanged := f.pods.contents()
	namespaces, namespacesChanged := f.namespaces.contents()
	f.unsaved = f.unsaved || podsChanged || namespacesChanged
	if !f.unsaved || f.snapshotPath == "" {
		return
	}
	text, err := json.Marshal(snapshot{snapshotVersion, f.shownURL, pods, namespaces})
	if err == nil {
		err = safefile.Replace(f.snapshotPath, 0o600, safefile.From(bytes.NewReader(text)))
	}
	f.unsaved = err != nil
	if err != nil {
		f.env.Log().Warn("the metadata cannot be saved", "error", err)
	}
}
