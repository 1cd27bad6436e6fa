package follow

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// A Store keeps a [State] through a power cut. Save is called by one goroutine at a time.
type Store interface {
	Save(*State) error
}

// State is all that a [Follower] needs in order to go on where another stopped.
// The zero State says that there was an earlier run, of which nothing is known.
type State struct {
	// Damaged means that positions were lost, so unknown files are read from their heads.
	Damaged bool

	scope  string
	time   int64
	trails []savedTrail // by path
}

type savedTrail struct {
	path    string
	since   int64
	doubted bool
	files   []savedFile
}

type savedFile struct {
	role           role
	inode          uint64
	head           head
	mark           mark
	size, modified int64
	home           string // empty if it is the trail's path
}

type role byte

const (
	roleLive    role = 'L'
	roleRetired role = 'R'
	rolePast    role = 'P'
)

// A Position is as much of a file's state as other collectors keep.
type Position struct {
	Path   string
	Inode  uint64
	Offset int64
}

// Positions lists the files that are being read, by path. The last for each path is the newest.
func (s *State) Positions() []Position {
	positions := make([]Position, 0, len(s.trails))
	for _, t := range s.trails {
		positions = t.appendPositions(positions)
	}
	return positions
}

func (t savedTrail) appendPositions(positions []Position) []Position {
	for _, x := range t.files {
		if x.role != rolePast && x.inode != 0 {
			positions = append(positions, Position{t.path, x.inode, x.mark.offset})
		}
	}
	return positions
}

// Override replaces s with positions that another collector wrote at the given time.
// What s knows beyond them is kept for the paths on which the two agree.
func (s *State) Override(positions []Position, written time.Time) {
	byPath := map[string][]Position{}
	for _, p := range positions {
		byPath[p.Path] = append(byPath[p.Path], p)
	}
	var trails []savedTrail
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		theirs := byPath[path]
		if i, found := slices.BinarySearchFunc(s.trails, path, hasPath); found {
			ours := s.trails[i].appendPositions(nil)
			if len(ours) >= len(theirs) && slices.Equal(ours[len(ours)-len(theirs):], theirs) {
				trails = append(trails, s.trails[i])
				continue
			}
		}
		t := savedTrail{path: path, since: written.UnixNano() + 1}
		for _, p := range theirs {
			t.files = append(t.files, savedFile{role: roleRetired, inode: p.Inode, mark: mark{offset: p.Offset}})
		}
		t.files[len(t.files)-1].role = roleLive
		trails = append(trails, t)
	}
	s.trails, s.time = trails, max(s.time, written.Add(clockSlack).UnixNano())
}

func hasPath(t savedTrail, path string) int { return strings.Compare(t.path, path) }

func (f *Follower) snapshot() *State {
	f.dirty = false
	s := &State{scope: f.Scope, time: time.Now().UnixNano(), trails: make([]savedTrail, 0, len(f.trails))}
	files := make([]savedFile, 0, len(f.trails))
	for _, t := range f.trails {
		first := len(files)
		for _, x := range t.past {
			files = append(files, x.save(rolePast))
		}
		for _, x := range t.files {
			files = append(files, x.save(roleRetired))
		}
		if t.live != nil {
			files[len(files)-1].role = roleLive
		}
		s.trails = append(s.trails, savedTrail{t.path, t.since, t.doubt.remains(), files[first:]})
	}
	slices.SortFunc(s.trails, func(a, b savedTrail) int { return hasPath(a, b.path) })
	return s
}

func (x *file) save(r role) savedFile {
	saved := savedFile{role: r, inode: x.inode, head: x.head, mark: x.acked, size: x.size, modified: x.modified}
	if x.home != x.trail.path {
		saved.home = x.home
	}
	return saved
}

// restore takes up the trails of s. All their files are known before any is looked for, so that none is taken for new.
func (f *Follower) restore(s *State) {
	sameScope := s.scope == f.Scope && s.time != 0
	if sameScope {
		f.lastRun = time.Unix(0, s.time)
	}
	f.FromHead = f.FromHead || s.Damaged
	var restored []*trail
	for _, saved := range s.trails {
		matches := f.Finder.Matches(saved.path)
		if !matches && !sameScope {
			continue
		}
		t := f.addTrail(saved.path, saved.since)
		t.glance = true
		if saved.doubted {
			t.doubt.raise()
		}
		for _, file := range saved.files {
			f.restoreFile(t, file, matches)
		}
		restored = append(restored, t)
	}
	for _, t := range restored {
		f.inspect(t)
	}
}

func (f *Follower) restoreFile(t *trail, saved savedFile, matches bool) {
	x := &file{trail: t, head: saved.head, home: saved.home, size: saved.size, modified: saved.modified, lastSign: time.Now()}
	if x.home == "" {
		x.home = t.target
	}
	x.where = x.home
	x.startAt(saved.mark)
	f.setNode(x, node{inode: saved.inode})
	x.finished = saved.role == rolePast
	if x.finished {
		t.past = append(t.past, x)
		return
	}
	t.files = append(t.files, x)
	t.live = nil
	if saved.role == roleLive && matches {
		t.live = x
	}
}

// planSave saves a changed state soon, but the less often the more files it holds, or the less a crash would repeat.
// Acknowledgements come in bursts, so a few saves may follow each other at once.
func (f *Follower) planSave() {
	const (
		settling = 2 * time.Millisecond // a flush acknowledges many deliveries at once
		perTrail = 100 * time.Microsecond
		burst    = 4
		little   = 64 << 10 // bytes of progress
		trickle  = 4        // saves in a row with so little
	)
	if !f.dirty || f.savePlanned || f.Store == nil {
		return
	}
	f.savePlanned = true
	interval := f.tuning.save + time.Duration(len(f.trails))*perTrail
	if f.littleSaves > trickle {
		interval = max(interval, 5*f.tuning.save)
	}
	wait := max(time.Until(f.saveTurn), (1-burst)*interval)
	f.saveTurn = time.Now().Add(wait + interval)
	f.after(max(wait, min(settling, interval)), func() {
		f.littleSaves++
		if f.unsaved > little {
			f.littleSaves = 0
		}
		s := f.snapshot()
		f.saving, f.unsaved = true, 0
		go func() {
			err := f.Store.Save(s)
			f.inbox.post(func() { f.noteSave(err) })
		}()
	})
}

func (f *Follower) noteSave(err error) {
	f.saveFailure = err
	f.saving, f.savePlanned = false, false
	if err != nil {
		f.Log.Warn("cannot save positions; after a crash, lines would be read again", "error", err)
		f.dirty = true
	}
}
