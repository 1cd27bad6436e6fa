package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/runnel-log/runnel/internal/admin"
)

// A progress is a bar on a terminal, and elsewhere a line now and then. It counts the bytes that are written to it.
type progress struct {
	out  *os.File
	done atomic.Int64

	mu    sync.Mutex
	drawn bool
}

func newProgress(out *os.File) *progress { return &progress{out: out} }

func (p *progress) Write(data []byte) (int, error) {
	p.done.Add(int64(len(data)))
	return len(data), nil
}

// around returns a writer to out that takes the bar off the screen first.
func (p *progress) around(out *os.File) io.Writer {
	if !isTerminal(out) {
		return out
	}
	return pastBar{p, out}
}

type pastBar struct {
	bar *progress
	out io.Writer
}

func (w pastBar) Write(text []byte) (int, error) {
	w.bar.mu.Lock()
	defer w.bar.mu.Unlock()
	w.bar.erase()
	return w.out.Write(text)
}

func (p *progress) erase() {
	if p.drawn {
		fmt.Fprint(p.out, "\r"+clearLine)
		p.drawn = false
	}
}

// start shows the progress until stop is called. Total is 0 if it is not known.
func (p *progress) start(total int64, events func() (read, buffered int64)) (stop func()) {
	live, period := canRedraw(p.out), 10*time.Second
	if live {
		period = 100 * time.Millisecond
	}
	began, stopped := time.Now(), make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-stopped:
				return
			case <-ticks:
				read, buffered := events()
				p.show(live, progressLine(p.done.Load(), total, read, buffered, time.Since(began), live))
			}
		}
	})
	return func() {
		close(stopped)
		showing.Wait()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.erase()
	}
}

func (p *progress) show(live bool, line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !live {
		fmt.Fprintln(p.out, line)
		return
	}
	if width, _, err := term.GetSize(int(p.out.Fd())); err == nil && width > 0 && len([]rune(line)) >= width {
		line = string([]rune(line)[:width-1])
	}
	fmt.Fprint(p.out, "\r"+line+clearLine)
	p.drawn = true
}

func progressLine(done, total, read, buffered int64, took time.Duration, withBar bool) string {
	const cells = 20
	line := fmt.Sprintf("%s  %s events  %s/s", byteSize(done), quantity(float64(read)), quantity(math.Trunc(float64(read)/took.Seconds())))
	if total > 0 {
		share := min(float64(done)/float64(total), 1)
		line = fmt.Sprintf("%3d%%  %s", int(100*share), line)
		if withBar {
			line = strings.Repeat("█", int(cells*share)) + strings.Repeat("░", cells-int(cells*share)) + " " + line
		}
		if 0 < share && share < 1 {
			return line + "  " + admin.Span(time.Duration(float64(took)*(1-share)/share)) + " left"
		}
	}
	return line + "  " + quantity(float64(buffered)) + " to deliver"
}
