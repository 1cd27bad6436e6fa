//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"
)

// A scenario disturbs a collector while a producer keeps handing it events.
type scenario struct {
	name, config string
	produce      func(r *rig, next func() (int, []byte))
	disturb      func(r *rig, random *rand.Rand) error
}

var scenarios = []scenario{
	{"kill", "faults-tail", appendLines, repeat(4, restart(nil))},
	{"rotate", "faults-tail", appendLines, repeat(6, rotate)},
	{"rotate-while-down", "faults-tail", appendLines, repeat(3, restart(rotate))},
	{"outage-then-kill", "faults-tail", appendLines, outage},
	{"http-kill", "faults-http", postEvents, repeat(4, restart(nil))},
	{"http-outage-then-kill", "faults-http", postEvents, outage},
}

// repeatsAllowed is the share of a scenario's events that may arrive twice: about one flush.
const repeatsAllowed = 0.3

type disturbance = func(r *rig, random *rand.Rand) error

func repeat(n int, d disturbance) disturbance {
	return func(r *rig, random *rand.Rand) error {
		for range n {
			time.Sleep(time.Duration(300+random.IntN(900)) * time.Millisecond)
			if err := d(r, random); err != nil {
				return err
			}
		}
		return nil
	}
}

// restart kills the collector with SIGKILL, does meanwhile, and starts it again.
func restart(meanwhile disturbance) disturbance {
	return func(r *rig, random *rand.Rand) error {
		r.kill()
		time.Sleep(100 * time.Millisecond)
		if meanwhile != nil {
			check(meanwhile(r, random))
		}
		return r.start()
	}
}

// rotate renames the log out of the tailed pattern and creates a new one, as logrotate does.
func rotate(r *rig, _ *rand.Rand) error {
	if err := os.Rename(r.path("in", "app.log"), r.path("in", fmt.Sprint("app.log.", time.Now().UnixNano()))); err != nil {
		return err
	}
	file, err := os.OpenFile(r.path("in", "app.log"), os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

func outage(r *rig, random *rand.Rand) error {
	r.sink.down.Store(true)
	time.Sleep(3 * time.Second)
	defer r.sink.down.Store(false)
	return restart(nil)(r, random)
}

func appendLines(r *rig, next func() (int, []byte)) {
	var lines []byte
	for range 50 {
		id, event := next()
		lines = append(lines, event...)
		r.expect(id)
	}
	file, err := os.OpenFile(r.path("in", "app.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	check(err)
	defer file.Close()
	_, err = file.Write(lines)
	check(err)
}

// postEvents expects only the events that the collector acknowledged.
func postEvents(r *rig, next func() (int, []byte)) {
	conn, err := r.dial()
	if err != nil {
		return
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	answers := bufio.NewReader(conn)
	for range 20 {
		id, event := next()
		if post(conn, answers, event) != nil {
			return
		}
		r.expect(id)
	}
}

func countLosses(opt options) error {
	fmt.Printf("%-22s %-11s %8s %8s %11s\n", "scenario", "collector", "events", "lost", "duplicates")
	lost, ran, repeats := 0, 0, 0.0
	for _, s := range scenarios {
		for _, c := range opt.collectors {
			if !opt.only.MatchString(s.name) {
				continue
			}
			got, err := s.run(c, opt)
			if err != nil {
				return fmt.Errorf("%s: %s: %w", s.name, c.name, err)
			}
			fmt.Printf("%-22s %-11s %8d %8d %11d\n", s.name, c.name, got.expected, got.lost, got.duplicates)
			if c.name == "runnel" {
				lost, ran = lost+got.lost, ran+1
				repeats = max(repeats, float64(got.duplicates)/float64(got.expected))
			}
		}
	}
	if opt.collectors[0].name != "runnel" {
		return nil
	}
	summary := fmt.Sprintf("runnel lost %d events in %d scenarios, and doubled at most %.0f%%", lost, ran, 100*repeats)
	if lost > 0 || ran == 0 || repeats > repeatsAllowed {
		return errors.New(summary)
	}
	fmt.Println(summary)
	return nil
}

func (s scenario) run(c collector, opt options) (counts, error) {
	r, err := newRig(c, opt.configs, s.config)
	if err != nil {
		return counts{}, err
	}
	defer r.close()
	check(os.WriteFile(r.path("in", "app.log"), nil, 0o644))
	if err := r.start(); err != nil {
		return counts{}, r.explain(err)
	}
	id, data := -1, rand.New(rand.NewPCG(opt.seed, 0))
	next := func() (int, []byte) {
		id++
		event, _ := jsonLine(data, id)
		return id, event
	}
	var stop atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ; !stop.Load(); time.Sleep(10 * time.Millisecond) {
			s.produce(r, next)
		}
	}()
	err = s.disturb(r, rand.New(rand.NewPCG(opt.seed, 1)))
	time.Sleep(500 * time.Millisecond)
	stop.Store(true)
	<-stopped
	if err != nil {
		return counts{}, r.explain(err)
	}
	got := r.await(15 * time.Second)
	if got.expected < 100 {
		return got, r.explain(fmt.Errorf("accepted only %d events", got.expected))
	}
	return got, nil
}
