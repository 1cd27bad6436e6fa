package cli

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseStartupMemory gives back what only the start needed: the garbage of loading, which a steady
// pipeline may never cause to be collected, and the pages of all the plugins that are not in use.
func releaseStartupMemory() {
	debug.FreeOSMemory()
	program, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, the pages stay until the system wants them
	for _, m := range unchangedPages(string(mappings), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED) // those in use come back from the cache
	}
}

type mapping struct{ start, end uintptr }

// unchangedPages lists the read-only mappings of a file that still hold just what the file does.
func unchangedPages(smaps, file string) (found []mapping) {
	var current mapping
	for line := range strings.Lines(smaps) {
		var m mapping
		var access string
		if n, _ := fmt.Sscanf(line, "%x-%x %s", &m.start, &m.end, &access); n == 3 {
			current = mapping{}
			if strings.HasPrefix(access, "r-") && strings.HasSuffix(line, " "+file+"\n") {
				current = m
			}
			continue
		}
		switch line := strings.Join(strings.Fields(line), " "); {
		case strings.HasPrefix(line, "Anonymous:") && line != "Anonymous: 0 kB":
			current = mapping{}
		case line == "Swap: 0 kB" && current.end > 0:
			found = append(found, current)
		}
	}
	return found
}
