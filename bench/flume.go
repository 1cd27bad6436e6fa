//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// An agentWorkload is a Flume agent that runs through runnel and through Flume:
// a1, with the source r1, in configs/NAME.flume.conf.
type agentWorkload struct {
	workload
	// serve starts the server that the agent delivers to. Its jars lie in a subfolder of servers.
	serve func(servers string) (destination, error)
}

// A destination is a real server.
type destination interface {
	// watch prepares one run, and tallies what arrives in r until the result is called. The
	// replacements are for the agent file, in pairs such as "@BROKER@" and its address.
	watch(r *rig) (replacements []string, stop func())
	// classPath returns the jars that Flume needs beside its own, if any.
	classPath() string
	close()
}

// agentWorkloads is filled by a file for each destination.
var agentWorkloads []agentWorkload

// Flume's CPU time and peak memory, as multiples of runnel's.
const (
	agentCPUGoal    = 5
	agentMemoryGoal = 10
)

// flumeHeap is what the flume-env.sh of Flume's distribution suggests. Its default of 20 MB holds no large batch.
const flumeHeap = "-Xms100m -Xmx2000m"

// timeAgents runs the agent workloads through runnel, if it is named, and through the Flume that launcher starts.
func timeAgents(opt options, launcher string) error {
	servers := os.Getenv("RUNNEL_SERVERS")
	if servers == "" {
		return errors.New("set RUNNEL_SERVERS to the folder that test/servers/run installs into")
	}
	printHeading()
	var short []string
	for _, w := range agentWorkloads {
		if !opt.only.MatchString(w.name) {
			continue
		}
		timings, err := w.timeBoth(opt, launcher, servers)
		if err != nil {
			return err
		}
		ours, both := timings["runnel"]
		if !both {
			continue
		}
		cpu, memory := timings["flume"].cpuNanos/ours.cpuNanos, timings["flume"].peakMB/ours.peakMB
		fmt.Printf("%s: Flume needs %.1f× runnel's CPU and %.1f× its memory\n", w.name, cpu, memory)
		if cpu < agentCPUGoal || memory < agentMemoryGoal {
			short = append(short, w.name)
		}
	}
	if opt.goals && len(short) > 0 {
		return fmt.Errorf("short of %d× and %d×: %s", agentCPUGoal, agentMemoryGoal, strings.Join(short, ", "))
	}
	return nil
}

func (w agentWorkload) timeBoth(opt options, launcher, servers string) (map[string]timing, error) {
	server, err := w.serve(servers)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.name, err)
	}
	defer server.close()

	command := []string{"agent", "-n", "a1", "-f"}
	var agents []collector
	for _, c := range opt.collectors {
		if c.name == "runnel" {
			c.dialect, c.args = "flume", command
			agents = append(agents, c)
		}
	}
	heap, given := os.LookupEnv("JAVA_OPTS")
	if !given {
		heap = flumeHeap
	}
	opt.collectors = append(agents, collector{ //nolint:gocritic // opt is a copy
		name: "flume", bin: launcher, args: command, dialect: "flume", ready: "SOURCE, name: r1 started", share: 1,
		env: []string{"RUNNEL_SERVERS=" + servers, "JAVA_OPTS=" + heap, "FLUME_CLASSPATH=" + server.classPath()},
	})
	opt.patience = 3 * time.Minute // a file counts only once it is closed
	opt.attach = func(r *rig) func() {
		replacements, stop := server.watch(r)
		text, err := os.ReadFile(r.path("collector.conf"))
		check(err)
		check(os.WriteFile(r.path("collector.conf"), []byte(strings.NewReplacer(replacements...).Replace(string(text))), 0o644))
		return stop
	}
	return w.time(opt)
}
