//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

type timing struct {
	cpuNanos, perSecond, peakMB float64
}

func printHeading() {
	fmt.Printf("%-16s %-11s %13s %11s %8s %9s\n", "workload", "collector", "CPU ns/event", "events/s", "peak MB", "× runnel")
}

func timeWorkloads(opt options) error {
	printHeading()
	var short []string
	logSum, compared := 0.0, 0
	for _, w := range workloads {
		if !opt.only.MatchString(w.name) {
			continue
		}
		timings, err := w.time(opt)
		if err != nil {
			return err
		}
		if ours, theirs := timings["runnel"], timings["fluent-bit"]; ours.cpuNanos > 0 && theirs.cpuNanos > 0 {
			ratio := theirs.cpuNanos / ours.cpuNanos
			logSum += math.Log(ratio)
			compared++
			if ratio < w.goal || ours.peakMB > peakGoalMB {
				short = append(short, fmt.Sprintf("%s %.1f× of %g×, %.0f of %d MB", w.name, ratio, w.goal, ours.peakMB, peakGoalMB))
			}
		}
	}
	summary := fmt.Sprintf("Fluent Bit needs %.1f× runnel's CPU (geometric mean of %d)", math.Exp(logSum/float64(compared)), compared)
	if opt.only.MatchString("idle") {
		anonymous := map[string]float64{}
		for _, c := range opt.collectors {
			mb, err := idle(c, opt)
			if err != nil {
				return fmt.Errorf("idle: %s: %w", c.name, err)
			}
			anonymous[c.name] = mb
		}
		if anonymous["runnel"] > anonymous["fluent-bit"] {
			short = append(short, fmt.Sprintf("idle %.1f of %.1f anonymous MB", anonymous["runnel"], anonymous["fluent-bit"]))
		}
	}
	if compared > 0 {
		fmt.Println(summary)
	} else if opt.goals && !opt.only.MatchString("idle") {
		return fmt.Errorf("no workload matches %s", opt.only)
	}
	if opt.goals && len(short) > 0 {
		return fmt.Errorf("short: %s", strings.Join(short, "; "))
	}
	return nil
}

// time runs the workload through each collector, and prints and returns the median runs.
func (w workload) time(opt options) (map[string]timing, error) {
	events, kept := make([][]byte, int(float64(w.events)*opt.scale)), []bool{}
	random := rand.New(rand.NewPCG(opt.seed, 0))
	for id := range events {
		event, keep := w.make(random, id)
		events[id], kept = event, append(kept, keep)
	}
	timings := map[string]timing{}
	for _, c := range opt.collectors {
		n := int(float64(len(events)) * c.share)
		runs := make([]timing, opt.runs)
		for i := range runs {
			var err error
			if runs[i], err = w.run(c, opt, events[:n], kept[:n]); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", w.name, c.name, err)
			}
		}
		slices.SortFunc(runs, func(a, b timing) int { return cmp.Compare(a.cpuNanos, b.cpuNanos) })
		t := runs[len(runs)/2]
		timings[c.name] = t
		fmt.Printf("%-16s %-11s %13.0f %11.0f %8.0f", w.name, c.name, t.cpuNanos, t.perSecond, t.peakMB)
		if ours, ok := timings["runnel"]; ok {
			fmt.Printf(" %9.1f", t.cpuNanos/ours.cpuNanos)
		}
		fmt.Println()
	}
	return timings, nil
}

func (w workload) run(c collector, opt options, events [][]byte, kept []bool) (timing, error) {
	r, err := newRig(c, opt.configs, w.name)
	if err != nil {
		return timing{}, err
	}
	defer r.close()
	for id, keep := range kept {
		if keep {
			r.expect(id)
		}
	}
	if w.want != nil {
		r.want = func(id int) (texts []string) {
			for _, e := range w.want {
				texts = append(texts, e(id, events[id]))
			}
			return texts
		}
	}
	if opt.attach != nil {
		defer opt.attach(r)()
	}
	feed := w.feed(r, events)
	if err := r.start(); err != nil {
		return timing{}, r.explain(err)
	}
	before := r.usage()
	begin := time.Now()
	if err := feed(); err != nil {
		return timing{}, r.explain(err)
	}
	r.await(cmp.Or(opt.patience, 30*time.Second))
	wall := time.Since(begin)
	after := r.usage()
	time.Sleep(300 * time.Millisecond) // the rest of the last event, and any surplus
	got := r.await(0)
	if got.lost+got.duplicates+got.wrong > 0 || got.arrived != got.expected || w.want != nil && got.sampled == 0 {
		return timing{}, r.explain(fmt.Errorf("wrong delivery: %+v %s", got, r.example))
	}
	n := float64(len(events))
	return timing{float64(after.cpu-before.cpu) / n, n / wall.Seconds(), after.peakMB}, nil
}

// idle measures a collector that has read 100 short files and waits for more.
func idle(c collector, opt options) (anonymousMB float64, err error) {
	const span = 10 * time.Second
	r, err := newRig(c, opt.configs, "idle")
	if err != nil {
		return 0, err
	}
	defer r.close()
	events, random := make([][]byte, 100), rand.New(rand.NewPCG(opt.seed, 0))
	for id := range events {
		events[id], _ = nginxLine(random, id)
		r.expect(id)
	}
	check(files(len(events))(r, events)())
	begin := time.Now()
	if err := r.start(); err != nil {
		return 0, r.explain(err)
	}
	startup := time.Since(begin)
	if got := r.await(10 * time.Second); got.lost > 0 {
		return 0, r.explain(fmt.Errorf("wrong delivery: %+v", got))
	}
	before := r.usage()
	time.Sleep(span)
	after := r.usage()
	fmt.Printf("%-16s %-11s starts in %d ms, then %.2f%% of a core and %.1f MB resident, %.1f of them anonymous\n", "idle", c.name,
		startup.Milliseconds(), 100*float64(after.cpu-before.cpu)/float64(span), after.peakMB, after.anonymousMB)
	return after.anonymousMB, nil
}
