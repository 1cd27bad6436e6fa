package follow

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	modelSeeds = flag.Int("model.seeds", 24, "how many seeds the model test runs")
	modelFirst = flag.Int("model.first", 1, "its first seed")
	modelSteps = flag.Int("model.steps", 200, "how many steps it takes with each")
)

// TestModel lets writers, a rotator, the engine and the operator act at random.
// The seed fixes what they do, but not how that interleaves with the follower.
func TestModel(t *testing.T) {
	for seed := *modelFirst; seed < *modelFirst+*modelSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			newModel(t, uint64(seed)).run()
		})
	}
}

type model struct {
	*rig
	random   *rand.Rand
	logs     []*modelLog
	written  []string
	history  []string
	crashes  bool // whether this run has any
	mayTwice int  // the records before this one were written before the last crash
}

type modelLog struct {
	name      string
	numbered  bool     // rotated files are .1, .2 and so on, and not dated
	rotated   []string // newest first
	rotations int
	rest      string // of a line that is half written
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{random: rand.New(rand.NewPCG(seed, 0))}
	pattern := "*.log"
	if m.oneIn(3) {
		pattern = "*.log*"
	}
	m.rig, m.crashes = newRig(t, pattern), m.oneIn(2)
	o := &m.options
	o.tuning.block, o.NoWatch, o.CloseIdle, o.Refresh = 64<<m.random.IntN(8), m.oneIn(4), m.oneIn(4), 30*time.Millisecond
	if m.oneIn(4) {
		o.tuning.descriptors = 0
	}
	if m.oneIn(3) {
		m.joinIndented(10 * time.Millisecond)
	}
	m.holding = true
	for _, name := range []string{"a.log", "b.log"} {
		m.logs = append(m.logs, &modelLog{name: name, numbered: m.oneIn(2)})
		m.append(name, "")
	}
	m.note("pattern %s, block %d, no watch %v, close %v, descriptors %d, joining %v",
		pattern, o.tuning.block, o.NoWatch, o.CloseIdle, o.tuning.descriptors, o.Joiner != nil)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(strings.Join(m.history, "\n"))
		}
	})
	return m
}

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *model) note(format string, args ...any) {
	m.history = append(m.history, time.Now().Format("05.000 ")+fmt.Sprintf(format, args...))
}

func (m *model) run() {
	m.start()
	for range *modelSteps {
		l := m.logs[m.random.IntN(len(m.logs))]
		switch n := m.random.IntN(100); {
		case n < 45:
			m.write(l)
		case n < 50:
			m.rotateByRename(l)
		case n < 55:
			m.rotateByCopy(l)
		case n < 57:
			m.delete(l)
		case n < 85:
			m.answerSome()
		case n < 95:
			time.Sleep(time.Duration(m.random.IntN(5000)) * time.Microsecond)
		default:
			m.stopOrStart()
		}
	}
	m.catchUp()
	m.stop()
	m.verify()
}

// write adds records, and may leave the last one unfinished.
func (m *model) write(l *modelLog) {
	first := len(m.written)
	for range 1 + m.random.IntN(20) {
		record := fmt.Sprintf("%s-%d-%s", l.name, len(m.written), strings.Repeat("x", m.random.IntN(1<<m.random.IntN(9))))
		if m.options.Joiner != nil {
			record += strings.Repeat("|more", m.random.IntN(4))
		}
		m.written = append(m.written, record)
	}
	text := l.rest + strings.ReplaceAll(strings.Join(m.written[first:], "\n"), "|", "\n ") + "\n"
	cut := len(text)
	if m.options.Joiner == nil && m.oneIn(4) { // a record of several lines would rightly be flushed in two
		cut = m.random.IntN(len(text))
	}
	m.append(l.name, text[:cut])
	l.rest = text[cut:]
	m.note("write to %s up to %d, less %d bytes", l.name, len(m.written)-1, len(l.rest))
}

func (m *model) finishLine(l *modelLog) {
	m.append(l.name, l.rest)
	l.rest = ""
}

// makeRoom returns the name for l's next rotated file.
func (m *model) makeRoom(l *modelLog) string {
	m.finishLine(l)
	l.rotations++
	name := fmt.Sprint(l.name, "-", 20240000+l.rotations)
	if l.numbered {
		for i, old := range slices.Backward(l.rotated) {
			l.rotated[i] = fmt.Sprint(l.name, ".", i+2)
			m.rename(old, l.rotated[i])
			m.maybeInterrupt()
		}
		name = l.name + ".1"
	}
	l.rotated = slices.Insert(l.rotated, 0, name)
	return name
}

func (m *model) rotateByRename(l *modelLog) {
	name := m.makeRoom(l)
	m.note("rename %s to %s", l.name, name)
	m.rename(l.name, name)
	m.maybeInterrupt()
	m.append(l.name, "")
}

func (m *model) rotateByCopy(l *modelLog) {
	name := m.makeRoom(l)
	m.note("copy %s to %s", l.name, name)
	text, err := os.ReadFile(m.path(l.name))
	m.check(err)
	half := m.random.IntN(len(text) + 1)
	for _, piece := range [][]byte{text[:half], text[half:]} {
		m.append(name, string(piece))
		m.maybeInterrupt()
	}
	m.truncate(l.name)
	m.maybeInterrupt()
}

// delete removes l's file and the oldest rotated ones, once nothing in them is still needed.
func (m *model) delete(l *modelLog) {
	m.catchUp()
	keep := m.random.IntN(len(l.rotated) + 1)
	m.note("delete %s and %v", l.name, l.rotated[keep:])
	for _, name := range append(l.rotated[keep:], l.name) {
		m.remove(name)
	}
	l.rotated = l.rotated[:keep]
	m.append(l.name, "")
}

func (m *model) maybeInterrupt() {
	if m.oneIn(15) {
		m.stopOrStart()
	} else if m.oneIn(5) {
		time.Sleep(2 * time.Millisecond)
	}
}

func (m *model) stopOrStart() {
	switch crash := m.crashes && m.oneIn(2); {
	case m.follower == nil:
		m.note("start")
		m.start()
	case crash:
		m.note("crash")
		m.crash()
		m.mayTwice = len(m.written)
	default:
		// One position cannot tell of a failed block before a delivered one, so failures are made good first.
		m.until("retries", func(f *Follower) bool {
			for _, t := range f.trails {
				if len(t.failed) > 0 {
					return false
				}
			}
			return true
		})
		m.note("stop")
		m.stop()
	}
}

// answerSome acknowledges or fails some batches, in any order.
func (m *model) answerSome() {
	random := rand.New(rand.NewPCG(m.random.Uint64(), 0))
	m.locked(func() {
		for range random.IntN(len(m.held) + 1) {
			var err error
			if random.IntN(8) == 0 {
				err = errRefused
			}
			m.answer(random.IntN(len(m.held)), err)
		}
	})
}

func (m *model) counts() map[string]int {
	counts := map[string]int{}
	for _, record := range m.got() {
		counts[record]++
	}
	return counts
}

// catchUp waits until every record has arrived.
func (m *model) catchUp() {
	if m.follower == nil {
		m.stopOrStart()
	}
	for _, l := range m.logs {
		m.finishLine(l)
	}
	var missing []string
	defer func() {
		if len(missing) > 0 {
			m.Errorf("%d records are missing, from %.20s to %.20s", len(missing), missing[0], missing[len(missing)-1])
		}
	}()
	m.eventually("all records", func() bool {
		m.locked(func() {
			for len(m.held) > 0 {
				m.answer(0, nil)
			}
		})
		counts := m.counts()
		missing = slices.DeleteFunc(slices.Clone(m.written), func(record string) bool { return counts[record] > 0 })
		return len(missing) == 0
	})
}

func (m *model) verify() {
	counts := m.counts()
	for i, record := range m.written {
		if counts[record] > 1 && i >= m.mayTwice {
			m.Fatalf("%.20s arrived %d times", record, counts[record])
		}
		delete(counts, record)
	}
	for record := range counts {
		m.Fatalf("%q arrived but was never written", record)
	}
	if !m.crashes && m.dropped.Load() > 0 {
		m.Fatalf("%d losses were counted, though there was none", m.dropped.Load())
	}
}
