package compat

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

var (
	stdoutEvent = regexp.MustCompile(`(?m)^\d{4,}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{9} [+-]\d{4} (.*)\n`)
	timestamp   = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?( ?(Z|UTC|[+-]\d\d:?\d\d))?`)
)

// observe gathers everything a case may compare, keyed by its name under want/.
func (r *run) observe() (map[string]string, error) {
	got, err := r.outFiles()
	if err != nil {
		return nil, err
	}
	if r.isAgent() {
		got = r.steadyFiles(got)
	}
	events := r.events()
	got["events"] = strings.Join(events, "")
	got["sink"], _ = r.sink.received()
	got["steps"] = r.steps.String()
	for name, text := range got {
		if text == "" {
			delete(got, name)
			continue
		}
		got[name] = r.normalize(r.applyMasks(printable(text)))
		if r.unordered && name != "steps" {
			got[name] = strings.Join(slices.Sorted(strings.Lines(got[name])), "")
		}
	}
	return got, nil
}

// events are the lines that stdout plugins printed, less the collector's own log events; or what logger sinks logged.
func (r *run) events() []string {
	if r.isAgent() {
		return loggedEvent.FindAllString(r.output.String(), -1)
	}
	var lines []string
	for _, m := range stdoutEvent.FindAllStringSubmatch(r.output.String(), -1) {
		if !strings.HasPrefix(m[1], "fluent.") {
			lines = append(lines, m[0])
		}
	}
	return lines
}

func (r *run) outFiles() (map[string]string, error) {
	files := map[string]string{}
	err := filepath.WalkDir(r.path("out"), func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.HasSuffix(path, ".gz") {
			data = gunzip(data)
		}
		files[strings.TrimPrefix(path, r.dir+"/")] = string(data)
		return err
	})
	return files, err
}

func (r *run) countLines() int {
	_, n := r.sink.received()
	files, _ := r.outFiles() // a file may vanish mid-walk; the next poll sees the rest
	for _, text := range files {
		n += strings.Count(text, "\n")
	}
	return n + len(r.events())
}

// normalize replaces what differs from run to run by a fixed word.
func (r *run) normalize(text string) string {
	text = strings.ReplaceAll(text, r.dir, "@DIR@")
	for _, name := range []string{"PORT", "PORT2", "PORT3", "SINK"} {
		text = strings.ReplaceAll(text, "127.0.0.1:"+r.vars[name], "127.0.0.1:@"+name+"@")
	}
	if host, err := os.Hostname(); err == nil {
		text = regexp.MustCompile(`\b`+regexp.QuoteMeta(host)+`\b`).ReplaceAllString(text, "@HOST@")
	}
	return timestamp.ReplaceAllStringFunc(text, func(s string) string {
		t, err := time.Parse(time.DateTime, s[:10]+" "+s[11:19])
		switch {
		case err == nil && time.Since(t).Abs() < 15*time.Hour && nearZoneOffset(time.Since(t)):
			return "@NOW@"
		case err == nil && time.Since(t).Abs() < 366*24*time.Hour: // a guessed year; cases name only years long past
			return "@YEAR@" + s[4:]
		}
		return s
	})
}

// nearZoneOffset reports whether d is within three minutes after a whole or half hour.
func nearZoneOffset(d time.Duration) bool {
	const step = 30 * time.Minute
	return (d%step+step+time.Second)%step < 3*time.Minute
}

// printable escapes bytes that a text file should not hold and marks a missing last newline.
func printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if c == utf8.RuneError && size == 1 || c < ' ' && c != '\n' && c != '\t' || c == 0x7f {
			fmt.Fprintf(&out, "‹%02s›", strconv.FormatUint(uint64(text[0]), 16))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	if s := out.String(); s != "" && !strings.HasSuffix(s, "\n") {
		out.WriteString("‹no newline›\n")
	}
	return out.String()
}
