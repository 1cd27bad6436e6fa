//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A generator makes event number id, and says whether the workload's filters let it through.
type generator func(r *rand.Rand, id int) (event []byte, kept bool)

var (
	words = strings.Fields(`order payment cart session user token cache upstream retry timeout queue shard index
		replica lease volume instance network request response failed accepted updated deleted started 订单 café`)
	agents = []string{
		"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
		"curl/8.5.0", "okhttp/4.12.0", "python-requests/2.32.3",
	}
	levels  = []string{"INFO", "INFO", "INFO", "INFO", "INFO", "INFO", "WARNING", "WARNING", "ERROR", "DEBUG"}
	methods = []string{"GET", "GET", "GET", "POST", "PUT"}
	codes   = []int{200, 200, 200, 200, 204, 301, 404, 500}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func name(r *rand.Rand) string { return pick(r, words[:len(words)-2]) }

func sentence(r *rand.Rand) string {
	parts := make([]string, 4+r.IntN(14))
	for i := range parts {
		parts[i] = pick(r, words)
	}
	return strings.Join(parts, " ")
}

// when spaces events about two milliseconds apart.
func when(id int) time.Time {
	return time.Date(2025, 3, 4, 5, 0, 0, 0, time.UTC).Add(time.Duration(id) * 2_000_137)
}

func nginxLine(r *rand.Rand, id int) ([]byte, bool) {
	path, kept := fmt.Sprintf("/api/%s/%d", name(r), r.IntN(100000)), r.IntN(10) > 0
	if !kept {
		path = "/healthz"
	}
	return fmt.Appendf(nil, "198.51.100.%d - - [%s] \"%s %s?id=%s HTTP/1.1\" %d %d \"https://shop.example/%s\" \"%s\"\n",
		r.IntN(255), when(id).Format("02/Jan/2006:15:04:05 -0700"), pick(r, methods), path, marker(id),
		pick(r, codes), r.IntN(50000), name(r), pick(r, agents)), kept
}

func appLine(r *rand.Rand, id int) ([]byte, bool) {
	return fmt.Appendf(nil, "%s %d %s %s.%s [%s] %s\n", when(id).Format("2006-01-02 15:04:05.000"),
		1000+r.IntN(30000), pick(r, levels), name(r), name(r), marker(id), sentence(r)), true
}

func javaEvent(r *rand.Rand, id int) ([]byte, bool) {
	event, _ := appLine(r, id)
	if r.IntN(8) == 0 {
		event = fmt.Appendf(event, "java.lang.IllegalStateException: %s\n", sentence(r))
		for range 5 + r.IntN(25) {
			event = fmt.Appendf(event, "\tat com.example.%s.Service.%s(Service.java:%d)\n", name(r), name(r), r.IntN(900))
		}
	}
	return event, true
}

func jsonLine(r *rand.Rand, id int) ([]byte, bool) {
	level := pick(r, levels)
	return fmt.Appendf(nil, `{"time":%q,"level":%q,"service":%q,"request":%q,"message":"%s \"%s\"","status":%d,"total":%d,"count":%d,`+
		`"seconds":0.%d1,"cached":%t,"client":{"ip":"198.51.100.%d","agent":%q}}`+"\n",
		when(id).Format("2006-01-02T15:04:05.000Z07:00"), level, name(r), marker(id), sentence(r), name(r), pick(r, codes),
		r.IntN(90000), 1+r.IntN(50), r.IntN(100), r.IntN(2) == 0, r.IntN(255), pick(r, agents)), level != "DEBUG"
}

// unfiltered is g in a workload that drops nothing.
func unfiltered(g generator) generator {
	return func(r *rand.Rand, id int) ([]byte, bool) {
		event, _ := g(r, id)
		return event, true
	}
}

func criLine(r *rand.Rand, id int) ([]byte, bool) {
	line, _ := jsonLine(r, id)
	return fmt.Appendf(nil, "%s stdout F %s", when(id).Format("2006-01-02T15:04:05.000000000Z07:00"), line), true
}

func syslogLine(r *rand.Rand, id int) ([]byte, bool) {
	return fmt.Appendf(nil, "<%d>1 %s web%d %s %d - - %s %s\n", 128+r.IntN(7), when(id).Format("2006-01-02T15:04:05.000000Z07:00"),
		r.IntN(40), name(r), r.IntN(30000), marker(id), sentence(r)), true
}

// forwardEntry is a MessagePack [time, record].
func forwardEntry(r *rand.Rand, id int) ([]byte, bool) {
	b := binary.BigEndian.AppendUint32([]byte{0x92, 0xd7, 0}, uint32(when(id).Unix()))
	b = binary.BigEndian.AppendUint32(b, uint32(when(id).Nanosecond()))
	b = append(b, 0x86)
	for _, s := range []string{"level", pick(r, levels), "service", name(r), "request", marker(id),
		"message", sentence(r), "agent", pick(r, agents), "status"} {
		if len(s) < 32 {
			b = append(b, 0xa0|byte(len(s)))
		} else {
			b = append(b, 0xd9, byte(len(s)))
		}
		b = append(b, s...)
	}
	return binary.BigEndian.AppendUint16(append(b, 0xcd), uint16(pick(r, codes))), true
}
