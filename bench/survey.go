//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing/fstest"
)

// A trial is one of the survey's many small pipelines. What it leaves out is a plain tail, no filter, and Forward out.
type trial struct {
	name             string
	make             generator
	feed             feeder
	in, through, out stage
	parser           string // Fluent Bit's parser "own", if it needs one
	events           int    // the default is what fills surveyBytes
	durable          bool   // a listener's events go to disk; otherwise both keep them in memory
	agent, ownOnly   bool   // in.fluentd is a Flume agent; Fluent Bit cannot do this
}

// A stage is part of a pipeline in both dialects. In either, a semicolon and a blank end a line.
type stage struct{ fluentd, fluentBit string }

const (
	surveyBytes = 48 << 20
	// surveyGoal is Fluent Bit's CPU time as a multiple of runnel's, for all that both can do.
	surveyGoal = 2
)

type finding struct {
	name                  string
	perEvent, perByte, mb float64
	ratio                 float64 // 0 without Fluent Bit
}

// survey runs the trials, and lists them by their cost for a byte of input.
func survey(opt options) error {
	printHeading()
	var findings []finding
	var short []string
	for _, t := range slices.Concat(dataTrials, routingTrials, inputTrials, parserTrials(), filterTrials(), outputTrials, agentTrials()) {
		if !opt.only.MatchString(t.name) {
			continue
		}
		f, err := t.time(opt)
		if err != nil {
			fmt.Println(err)
			short = append(short, t.name)
			continue
		}
		findings = append(findings, f)
		if f.ratio > 0 && f.ratio < surveyGoal {
			short = append(short, t.name)
		}
	}
	printFindings(findings)
	if opt.goals && len(short) > 0 {
		return fmt.Errorf("failed, or short of %d×: %s", surveyGoal, strings.Join(short, ", "))
	}
	return nil
}

func printFindings(findings []finding) {
	slices.SortFunc(findings, func(a, b finding) int { return cmp.Compare(b.perByte, a.perByte) })
	fmt.Print("\n| Trial | ns a byte | ns an event | Peak MB | Fluent Bit needs |\n| --- | --- | --- | --- | --- |\n")
	for _, f := range findings {
		ratio := ""
		if f.ratio > 0 {
			ratio = fmt.Sprintf("%.1f×", f.ratio)
		}
		fmt.Printf("| %s | %.1f | %.0f | %.0f | %s |\n", f.name, f.perByte, f.perEvent, f.mb, ratio)
	}
}

func (t trial) time(opt options) (finding, error) {
	const samples = 1000
	size, random := 0.0, rand.New(rand.NewPCG(0, 0))
	for id := range samples {
		event, _ := t.make(random, id)
		size += float64(len(event)) / samples
	}
	w := workload{name: t.name, events: cmp.Or(t.events, min(int(surveyBytes/size), 1_000_000)), make: t.make, feed: t.feed}
	if w.feed == nil {
		w.feed = files(1)
	}
	opt.configs, opt.attach = t.configs(), prepareTrial
	opt.collectors = slices.DeleteFunc(slices.Clone(opt.collectors), func(c collector) bool { return c.name != "runnel" && (t.ownOnly || t.agent) })
	if t.agent {
		opt.collectors[0].args = []string{"agent", "-n", "a1", "-f"}
	}
	timings, err := w.time(opt)
	ours := timings["runnel"]
	return finding{t.name, ours.cpuNanos, ours.cpuNanos / size, ours.peakMB, timings["fluent-bit"].cpuNanos / ours.cpuNanos}, err
}

func (t trial) configs() fstest.MapFS {
	parsers, err := embedded.ReadFile("configs/parsers.conf")
	check(err)
	if t.parser != "" {
		parsers = append(parsers, indented("[PARSER]; name own; "+t.parser)...)
	}
	in, out := cmp.Or(t.in, tailed("@type none", "")), cmp.Or(t.out, toForward)
	fluentd, service := in.fluentd, "[SERVICE]; flush 0.2; parsers_file parsers.conf; "
	if t.durable {
		service += "storage.path @DIR@/buffer; storage.sync full; "
		in.fluentBit += "; storage.type filesystem"
	} else if !strings.Contains(fluentd, "@type tail") {
		out.fluentd = strings.ReplaceAll(out.fluentd, promptly, "@type memory; "+promptly)
	}
	if !t.agent {
		fluentd += "; " + t.through.fluentd + "; " + out.fluentd
	}
	return fstest.MapFS{
		"parsers.conf":              {Data: parsers},
		t.name + ".fluentd.conf":    {Data: []byte(strings.ReplaceAll(fluentd, "; ", "\n"))},
		t.name + ".fluent-bit.conf": {Data: indented(service + in.fluentBit + "; " + t.through.fluentBit + "; " + out.fluentBit)},
	}
}

func indented(text string) (file []byte) {
	for line := range strings.SplitSeq(text, "; ") {
		if line != "" && line[0] != '[' {
			line = "    " + line
		}
		file = append(append(file, line...), '\n')
	}
	return file
}

// prepareTrial gives a rig a certificate and keys, and lets its sink see what the collector prints.
func prepareTrial(r *rig) (detach func()) {
	r.env = slices.Concat(r.env, dummyAWS)
	certificate, key := certificateFiles()
	check(os.WriteFile(r.path("cert.pem"), certificate, 0o600))
	check(os.WriteFile(r.path("key.pem"), key, 0o600))
	if strings.Contains(string(must(os.ReadFile(r.path("collector.conf")))), " stdout") {
		check(os.WriteFile(r.path("collector.log"), nil, 0o600))
		check(os.Symlink(r.path("collector.log"), r.path("out", "printed.log")))
	}
	return func() {}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// tailed returns a tail input with the given parser.
func tailed(parse, parser string) stage {
	if parser != "" {
		parser = "parser " + parser
	}
	return stage{
		"<source>; @type tail; path @DIR@/in/*.log; pos_file @DIR@/in.pos; read_from_head true; tag app.web; <parse>; " + parse + "; </parse>; </source>",
		"[INPUT]; name tail; path @DIR@/in/*.log; db @DIR@/in.db; db.locking true; read_from_head true; refresh_interval 0.200000000; " +
			"buffer_chunk_size 256k; buffer_max_size 1M; tag app.web; " + parser,
	}
}

const promptly = "flush_mode interval; flush_interval 0.2"

// output returns an output for every tag. Without Fluent Bit's parameters, it has no section there.
func output(fluentd, fluentBit string) stage {
	if fluentBit != "" {
		fluentBit = "[OUTPUT]; match *; " + fluentBit
	}
	return stage{"<match app.**>; " + fluentd + "; <buffer tag>; " + promptly + "; </buffer>; </match>", fluentBit}
}

func filter(fluentd, fluentBit string) stage {
	return stage{"<filter app.**>; " + fluentd + "; </filter>", "[FILTER]; match *; " + fluentBit}
}

// times returns n stages, in which # stands for their number.
func times(n int, s stage) (all stage) {
	for i := range n {
		all.fluentd += strings.ReplaceAll(s.fluentd, "#", fmt.Sprint(i)) + "; "
		all.fluentBit += strings.ReplaceAll(s.fluentBit, "#", fmt.Sprint(i)) + "; "
	}
	return all
}

const (
	forwardServer = "@type forward; require_ack_response true; <server>; host 127.0.0.1; port @FORWARD@; </server>"
	bitForward    = "name forward; host 127.0.0.1; port @FORWARD@; require_ack_response true"
	bitHTTP       = "host 127.0.0.1; port @HTTP@"
)

var (
	toForward  = output(forwardServer, bitForward)
	toHTTP     = output("@type http; endpoint http://127.0.0.1:@HTTP@/", "name http; format json_lines; log_response_payload false; "+bitHTTP)
	tailedJSON = tailed("@type json; time_format %Y-%m-%dT%H:%M:%S.%L%z", "json")
	allJSON    = unfiltered(jsonLine)
)
