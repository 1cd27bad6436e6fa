// Package compat replays what Fluentd or Flume did with a configuration and some input. README.md describes the cases.
package compat

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/cli"
	_ "github.com/runnel-log/runnel/plugins/all"
)

var (
	bin    = flag.String("bin", "", "the collector to run; by default the test binary, which is runnel too")
	record = flag.Bool("record", false, "store what -bin does as the expected result")
)

// asCollector makes the test binary act as runnel. Go's test cache then sees every change to the product.
const asCollector = "COMPAT_AS_COLLECTOR"

// atOnce is above the number of cores, since a case mostly waits.
const atOnce = 8

func TestMain(m *testing.M) {
	if os.Getenv(asCollector) != "" {
		event.Scribble()
		os.Exit(cli.Main(os.Args[1:]))
	}
	m.Run()
}

func TestCases(t *testing.T) {
	self, err := os.Executable()
	paths, _ := filepath.Glob("cases/*/*.txtar")
	if err != nil || len(paths) == 0 || *record && *bin == "" {
		t.Fatalf("%d cases, error %v; -record needs -bin", len(paths), err)
	}
	slots := make(chan struct{}, atOnce)
	if isRealFlume(*bin) {
		slots, patience = make(chan struct{}, 2), 2*time.Minute // a JVM takes a core for seconds
	}
	var all sync.WaitGroup
	for _, path := range paths {
		slots <- struct{}{}
		all.Go(func() {
			defer func() { <-slots }()
			t.Run(nameOf(path), func(t *testing.T) {
				if err := runCase(cmp.Or(*bin, self), path, *record); err != nil {
					t.Error(err)
				}
			})
		})
	}
	all.Wait()
}

func nameOf(path string) string {
	return strings.TrimSuffix(strings.TrimPrefix(path, "cases/"), ".txtar")
}

func runCase(collector, path string, record bool) error {
	c, err := readCase(path)
	if err != nil {
		return err
	}
	r, err := newRun(collector, c)
	if err != nil {
		return err
	}
	defer r.close()
	if err := r.play(); err != nil {
		return fmt.Errorf("%w\n%s", err, r.outputTail())
	}
	got, err := r.observe()
	switch {
	case err != nil:
		return err
	case !record:
		return compare(c.want, got)
	case len(got) == 0:
		return fmt.Errorf("the case observes nothing\n%s", r.outputTail())
	}
	return c.save(path, got)
}
