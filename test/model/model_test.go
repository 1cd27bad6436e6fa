package model

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 0, "run this seed only, or with -for start from it")
	duration  = flag.Duration("for", 0, "keep trying seeds for so long")
	steps     = flag.Int("steps", 120, "how many steps a run has")
)

func TestTheBooksBalance(t *testing.T) {
	seed, last := *firstSeed, *firstSeed
	if seed == 0 {
		seed, last = 1, 4
	}
	for end := time.Now().Add(*duration); seed <= last || time.Now().Before(end); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { newWorld(t, seed).run(seed%4 != 0) })
	}
}

// run takes random steps. Without crashes, nothing may be doubled either.
func (w *world) run(crashes bool) {
	choices := slices.Concat(
		slices.Repeat([]func(){w.write, w.post, w.pause, w.start}, 5),
		[]func(){w.rename, w.copyTruncate, w.changeHealth, w.changeHealth, w.reload, w.reloadBroken, w.stop},
	)
	if crashes {
		choices = append(choices, w.crash, w.crash)
	}
	for range *steps {
		choices[w.choices.IntN(len(choices))]()
	}
	w.settle()
	w.checkBooks(crashes)
}

// settle lets the collector finish, and stops it.
func (w *world) settle() {
	w.server.set(healthy)
	w.start()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		w.must(w.collector.Process.Signal(syscall.SIGUSR1))
		if len(w.missing(w.deadLetters())) == 0 {
			break
		}
	}
	w.stop()
}

// deadLetters counts how often each event is among the dead letters.
func (w *world) deadLetters() map[int]int {
	text, err := w.command("dead-letters", "show", "--json").Output()
	w.must(err)
	dead := map[int]int{}
	for line := range strings.Lines(string(text)) {
		var letter struct {
			Record struct {
				record
				Line string `json:"unmatched_line"`
			}
		}
		w.must(json.Unmarshal([]byte(line), &letter))
		if original, ok := strings.CutPrefix(letter.Record.Line, "#"); ok {
			w.must(json.Unmarshal([]byte(original), &letter.Record))
		}
		if letter.Record.Fate == "" {
			w.Fatal("a dead letter is no whole event:", line)
		}
		dead[letter.Record.N]++
	}
	return dead
}

func (w *world) missing(dead map[int]int) (numbers []int) {
	for n, f := range w.events {
		if f != filtered && !w.unsure[n] && w.server.copies(n)+dead[n] == 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func (w *world) checkBooks(mayDouble bool) {
	dead := w.deadLetters()
	var astray, doubled []int
	for n, f := range w.events {
		stored := w.server.copies(n)
		if stored > 0 && f != indexed || dead[n] > 0 && f != rejected && f != unparsed {
			astray = append(astray, n)
		}
		if stored+dead[n] > 1 {
			doubled = append(doubled, n)
		}
	}
	w.Logf("%d events, %d doubled, %d starts, %d rotations", len(w.events), len(doubled), w.starts, w.rotations)
	if mayDouble {
		doubled = nil
	}
	for what, numbers := range map[string][]int{"lost": w.missing(dead), "in the wrong place": astray, "doubled": doubled} {
		if len(numbers) > 0 {
			w.Errorf("%d events are %s, from %d to %d", len(numbers), what, numbers[0], numbers[len(numbers)-1])
		}
	}
}
