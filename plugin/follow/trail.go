package follow

import (
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// A trail is the series of files that have been at one path.
type trail struct {
	path   string // as the Finder spells it
	link   string // path with its folder resolved
	target string // where link leads, if it is a symbolic link; else the same

	files []*file // being read, oldest first
	live  *file   // the last of files, if it is at the path
	past  []*file // finished, and remembered so as not to be read again
	since int64   // files beside the path that were last written before this time are of no concern

	seen     status // of the path, when nothing was left to do about it
	doubt    doubt  // that a generation has gone by unseen
	isNew    bool   // it has not been inspected yet, and has no history
	glance   bool   // something has happened beside the path
	watched  bool   // the kernel was asked to tell of changes
	deaf     bool   // it did not tell of the last one
	trouble  string // the last error that was logged
	serial   int
	lastUsed time.Time // zero unless the Finder has stopped listing the path

	consume  Consumer
	stream   plugin.Stream
	throttle Throttle
	open     openRecord
	pending  []*delivery // in order, from the first that is not yet acknowledged
	failed   []*delivery
	retryAt  time.Time
	lastTurn time.Time
	queued   bool
	sending  bool

	timer  *time.Timer
	wakeAt time.Time
}

// A file is one generation of a trail. After a copy and a truncation, it is the copy.
type file struct {
	node
	head  head
	trail *trail
	home  string // the real path at which it was first found
	where string // where it was last seen

	acked    mark  // what lies before is safe
	next     mark  // the first line that is still to be read
	searched int64 // there is no newline between next and here
	size     int64
	modified int64
	unacked  int // how many spans of it are in an open record or on their way

	handle   *handle
	pinned   bool      // it might not be found again if it were closed
	lastSign time.Time // of life: when it left the path, or grew
	missing  doubt
	finished bool
}

func (x *file) hasUnread() bool { return x.head.length > 0 && x.size > x.searched }
func (x *file) isLive() bool    { return x == x.trail.live }

// startAt puts both positions at m.
func (x *file) startAt(m mark) { x.acked, x.next, x.searched = m, m, m.offset }

// retired returns a list of the files that have left the path.
func (t *trail) retired() []*file {
	if t.live != nil {
		return slices.Clone(t.files[:len(t.files)-1])
	}
	return slices.Clone(t.files)
}

func (t *trail) hasMissing() bool {
	return slices.ContainsFunc(t.files, func(x *file) bool { return x.missing.remains() })
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// unlist takes x off its trail.
func (f *Follower) unlist(x *file) {
	t := x.trail
	if x.isLive() {
		t.live = nil
	}
	t.files, t.past, x.finished = without(t.files, x), without(t.past, x), false
	f.dirty = true
}

// forget drops all knowledge of x.
func (f *Follower) forget(x *file) {
	f.unlist(x)
	f.closeFile(x)
	f.setNode(x, node{})
	x.missing = doubt{}
}

// setNode keeps the index by inode up to date.
func (f *Follower) setNode(x *file, n node) {
	if x.inode != n.inode {
		if rest := without(f.byInode[x.inode], x); len(rest) > 0 {
			f.byInode[x.inode] = rest
		} else {
			delete(f.byInode, x.inode)
		}
		if n.inode != 0 {
			f.byInode[n.inode] = append(f.byInode[n.inode], x)
		}
		f.dirty = true
	}
	x.node = n
}

// descriptors counts the files that all followers hold open.
var descriptors atomic.Int64

func descriptorLimit() int64 {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for an unknown resource
	return int64(min(limit.Cur, 1<<20))
}

func (f *Follower) attach(x *file, h *handle, path string) {
	f.closeFile(x)
	f.setNode(x, h.node)
	x.handle, x.where, x.missing = h, path, doubt{}
	descriptors.Add(1)
	f.counts.Opened++
}

func (f *Follower) closeFile(x *file) {
	if x.handle != nil {
		x.handle.Close()
		x.handle, x.pinned = nil, false
		descriptors.Add(-1)
		f.counts.Closed++
	}
}

// spareDescriptors closes what t has no room to keep open. An open file can be read
// to its end even if it is deleted, so half of the room is kept for those with a backlog.
func (f *Follower) spareDescriptors(t *trail) {
	for _, x := range t.files {
		room := f.tuning.descriptors
		if !x.hasUnread() {
			room /= 2
		}
		switch {
		case x.handle == nil, x.pinned:
		case f.CloseIdle && !x.hasUnread(), descriptors.Load() > room:
			f.closeFile(x)
		default:
			x.pinned = !x.isLive()
		}
	}
}

// A doubt calls for repeated searches of a folder, since a listing can miss a file that is being renamed.
type doubt struct {
	left int
	due  time.Time
}

// A doubt is settled by two searches of a quiet folder, or twenty of a busy one.
const (
	fullDoubt   = 20
	quietSearch = 10
)

func (d *doubt) raise()                   { *d = doubt{left: fullDoubt} }
func (d *doubt) remains() bool            { return d.left > 0 }
func (d *doubt) isDue(now time.Time) bool { return d.remains() && !now.Before(d.due) }

func (d *doubt) lessen(quiet bool, next time.Time) {
	d.due = next
	if quiet {
		d.left -= quietSearch
	} else {
		d.left--
	}
}
