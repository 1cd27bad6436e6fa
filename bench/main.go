//go:build linux

// Command bench runs the same work through runnel and its peers and checks what arrives.
// README.md describes the workloads and the figures.
package main

import (
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

//go:embed configs
var embedded embed.FS

type options struct {
	collectors []collector
	configs    fs.FS
	only       *regexp.Regexp
	scale      float64
	runs       int
	seed       uint64
	goals      bool
	// attach, if set, connects a rig to a server before each run, until its result is called.
	attach   func(*rig) (detach func())
	patience time.Duration // for the next event to arrive, if not 30s
}

func main() {
	runnel := flag.String("runnel", "", "runnel executable")
	fluentBit := flag.String("fluent-bit", "", "Fluent Bit executable")
	fluentd := flag.String("fluentd", "", "Fluentd executable")
	flume := flag.String("flume", "", "Flume's launcher, test/servers/testdata/flume/flume-ng; runs the Flume agents in place of the other workloads")
	only := flag.String("run", "", "run only the workloads whose name matches this regexp")
	configs := flag.String("configs", "", "folder to read configurations from, in place of the built-in ones")
	faults := flag.Bool("faults", false, "count events lost under faults, in place of timing")
	kubernetes := flag.Bool("kubernetes", false, "measure what kubernetes_metadata adds to containers-es, in place of the other workloads")
	wide := flag.Bool("survey", false, "time many small pipelines, and list them by their cost for a byte")
	var opt options
	flag.Float64Var(&opt.scale, "scale", 1, "multiplies the number of events")
	flag.IntVar(&opt.runs, "runs", 3, "runs of each workload; the one with the median CPU time is reported")
	flag.Uint64Var(&opt.seed, "seed", 1, "seed of the generated data")
	flag.BoolVar(&opt.goals, "goals", false, "fail unless runnel meets each workload's goal against Fluent Bit")
	flag.Parse()

	var err error
	opt.only, err = regexp.Compile(*only)
	check(err)
	opt.configs, err = fs.Sub(embedded, "configs")
	check(err)
	if *configs != "" {
		opt.configs = os.DirFS(*configs)
	}
	for _, c := range []collector{
		{name: "runnel", bin: *runnel, dialect: "fluentd", ready: "is now running", share: 1},
		{name: "fluent-bit", bin: *fluentBit, dialect: "fluent-bit", ready: "stream processor started", share: 1},
		{name: "fluentd", bin: *fluentd, dialect: "fluentd", ready: "is now running", share: 0.2},
	} {
		if c.bin != "" {
			c.bin, err = filepath.Abs(c.bin)
			check(err)
			opt.collectors = append(opt.collectors, c)
		}
	}
	if *flume != "" {
		launcher, err := filepath.Abs(*flume)
		check(err)
		check(timeAgents(opt, launcher))
		return
	}
	if *kubernetes {
		check(timeMetadata(opt))
		return
	}
	if len(opt.collectors) == 0 || opt.goals && (*runnel == "" || *fluentBit == "") {
		check(fmt.Errorf("name a collector; -goals needs both -runnel and -fluent-bit"))
	}
	switch {
	case *faults:
		check(countLosses(opt))
	case *wide:
		check(survey(opt))
	default:
		check(timeWorkloads(opt))
	}
}

func check(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}
