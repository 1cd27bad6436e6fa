package follow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// mostTroubles is how many unreadable files are named.
const mostTroubles = 5

// Stats may be called from any goroutine.
func (f *Follower) Stats() Stats { return *f.stats.Load() }

func (f *Follower) publish() {
	s := f.counts
	var unreadable []*trail
	for _, t := range f.trails {
		s.Tracked += int64(len(t.files))
		for _, x := range t.files {
			s.UnreadBytes += max(x.size-x.next.offset, 0)
		}
		if t.trouble != "" {
			unreadable = append(unreadable, t)
		}
	}
	s.Unreadable = int64(len(unreadable))
	hinder := func(format string, args ...any) {
		s.Troubles = append(s.Troubles, plugin.Trouble{Text: fmt.Sprintf(format, args...)})
	}
	slices.SortFunc(unreadable, func(a, b *trail) int { return cmp.Compare(a.path, b.path) })
	for _, t := range unreadable[:min(len(unreadable), mostTroubles)] {
		cause := t.trouble
		if _, after, named := strings.Cut(cause, t.path+": "); named {
			cause = after
		}
		hinder("cannot read %s: %s", t.path, cause)
	}
	if more := len(unreadable) - mostTroubles; more > 0 {
		hinder("cannot read %d more files", more)
	}
	if f.scanFailure != nil {
		hinder("cannot look for its files: %v", f.scanFailure)
	}
	if f.saveFailure != nil {
		hinder("cannot save positions: %v", f.saveFailure)
	}
	f.stats.Store(&s)
}

// A Monitor gives the input that embeds it the figures of a [Follower].
// It is a [plugin.Measurer], a [plugin.Troubled] and a [plugin.FileReader].
type Monitor struct {
	watched atomic.Pointer[Follower]
}

// Watch says which Follower is meant. Until then there are no figures.
func (m *Monitor) Watch(f *Follower) { m.watched.Store(f) }

func (m *Monitor) stats() Stats {
	if f := m.watched.Load(); f != nil {
		return f.Stats()
	}
	return Stats{}
}

// Measures returns the figures. The counts have Fluentd's names.
func (m *Monitor) Measures() []plugin.Measure {
	s := m.stats()
	return []plugin.Measure{
		{Name: "opened_file_count", Value: s.Opened},
		{Name: "closed_file_count", Value: s.Closed},
		{Name: "rotated_file_count", Value: s.Rotated},
		{Name: "throttled_log_count", Value: s.Throttled},
		{Name: "tracked_file_count", Value: s.Tracked},
		{Name: "unreadable_file_count", Value: s.Unreadable},
		{Name: plugin.UnreadBytes, Value: s.UnreadBytes},
		{Name: "deleted_open_bytes", Value: s.DeletedBytes},
		{Name: "lost_bytes", Value: s.LostBytes},
	}
}

// Troubles names the files and folders that cannot be read.
func (m *Monitor) Troubles() []plugin.Trouble { return m.stats().Troubles }

// Files lists the newest file of each path, by path.
func (m *Monitor) Files() []plugin.FileStatus {
	const patience = 5 * time.Second // a Follower that has stopped never answers
	f := m.watched.Load()
	if f == nil {
		return nil
	}
	answer := make(chan []plugin.FileStatus, 1)
	f.inbox.post(func() { answer <- f.newestFiles() })
	select {
	case files := <-answer:
		slices.SortFunc(files, func(a, b plugin.FileStatus) int { return cmp.Compare(a.Path, b.Path) })
		return files
	case <-time.After(patience):
		return nil
	}
}

func (f *Follower) newestFiles() (files []plugin.FileStatus) {
	for _, t := range f.trails {
		if last := len(t.files) - 1; last >= 0 {
			x := t.files[last]
			files = append(files, plugin.FileStatus{Path: t.path, Inode: x.inode, Position: x.acked.offset})
		}
	}
	return files
}
