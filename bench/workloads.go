//go:build linux

package main

import (
	"fmt"
	"regexp"
)

type workload struct {
	name   string
	goal   float64 // Fluent Bit's CPU time as a multiple of runnel's
	events int
	make   generator
	feed   feeder
	want   []expectation
}

const peakGoalMB = 48

var workloads = []workload{
	{"nginx-es", 8, 1_000_000, nginxLine, files(1), wants(stamp, field(`"\w+ (\S+) HTTP`, `"path":"$1"`), field(``, `"source":"`))},
	{"regexp-file", 5, 1_000_000, appLine, files(1), wants(appFields)},
	{"json-http", 7, 1_000_000, jsonLine, files(1), wants(jsonFields, field(``, `{"level":`))},
	{"plain-forward", 3.5, 4_000_000, appLine, files(1), nil},
	{"multiline-es", 6, 500_000, javaEvent, files(1), wants(stamp, appFields, field(`\(Service.java:\d+\)\n$`, `\n\tat com.example`))},
	{"containers-es", 8, 500_000, criLine, files(200), wants(stamp, jsonFields, field(``, `"stream":"stdout"`))},
	{"script-http", 8, 500_000, unfiltered(jsonLine), files(1), wants(mean)},
	{"forward-forward", 3.5, 4_000_000, forwardEntry, connections(4, sendPacked), nil},
	{"forward-es", 4, 1_000_000, forwardEntry, connections(4, sendMessages), wants(stamp, field(`level.([A-Z]+)`, `"level":"$1"`))},
	{"syslog-es", 5, 1_000_000, syslogLine, connections(4, sendLines), wants(stamp, field(` (web\d+) (\w+)`, `"host":"$1","ident":"$2"`))},
	{"http-file", 1.5, 100_000, unfiltered(jsonLine), connections(16, sendRequests), wants(jsonFields)},
	{"http-durable", 1, 50_000, unfiltered(jsonLine), connections(64, sendRequests), wants(jsonFields)},
}

// An expectation derives, from an event as it was fed, text that its output line must hold.
type expectation func(id int, event []byte) string

func wants(e ...expectation) []expectation { return e }

// field fills the template from the pattern's match, and expects nothing of an event that does not match.
func field(pattern, template string) expectation {
	re := regexp.MustCompile(pattern)
	return func(_ int, event []byte) string {
		match := re.FindSubmatchIndex(event)
		if match == nil {
			return ""
		}
		return string(re.Expand(nil, []byte(template), event, match))
	}
}

var (
	appFields  = field(`^\S+ \S+ \d+ (\w+) (\S+)`, `"level":"$1","module":"$2"`)
	jsonFields = field(`"ip":"[\d.]+"`, `"client":{$0`)
	operands   = field(`"total":(\d+),"count":(\d+)`, `$1 $2`)
)

func stamp(id int, _ []byte) string { return when(id).Format(`"@timestamp":"2006-01-02T15:04:05`) }

func mean(id int, event []byte) string {
	var total, count int
	_, _ = fmt.Sscan(operands(id, event), &total, &count)
	return fmt.Sprint(`"mean":`, total/count)
}
