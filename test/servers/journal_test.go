//go:build servers && linux

package servers

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"
)

// exported returns entry number n, of fields given as NAME=value, in the journal's export format.
func exported(n int, fields ...string) string {
	text := fmt.Appendf(nil, "__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n_BOOT_ID=%032d\n", 1750000000000000+n*1001, n*1001, 1)
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		text = binary.LittleEndian.AppendUint64(fmt.Appendln(text, name), uint64(len(value)))
		text = fmt.Appendln(text, value)
	}
	return string(text) + "\n"
}

// variedEntries returns every step-th entry in a range, with fields that are long, repeated, empty and of several lines.
func variedEntries(first, step, end int) string {
	var text strings.Builder
	random := rand.New(rand.NewPCG(uint64(first), 0))
	for n := first; n < end; n += step {
		fields := []string{fmt.Sprintf("MESSAGE=a=b \"café\"\n\tline %d", n), fmt.Sprintf("_SYSTEMD_UNIT=u%d.service", random.IntN(4)), fmt.Sprint("PRIORITY=", random.IntN(8)), "EMPTY="}
		if random.IntN(20) == 0 {
			fields = append(fields, "TWICE=first", "TWICE=second", "LONG="+strings.Repeat(fmt.Sprint(n, " "), 300+random.IntN(2)*30_000))
		}
		text.WriteString(exported(n, fields...))
	}
	return text.String()
}

func journalWriter(path string, env []string, options ...string) *exec.Cmd {
	cmd := exec.Command("/lib/systemd/systemd-journal-remote", append(options, "--output", path, "-")...)
	cmd.Env = append([]string{}, env...)
	return cmd
}

func writeJournal(t *testing.T, path string, env []string, entries string, options ...string) {
	cmd := journalWriter(path, env, options...)
	cmd.Stdin = strings.NewReader(entries)
	output(t, cmd)
}

// compressInPlace packs the long fields of a regular, uncompressed file. This systemd reads xz and LZ4 but writes neither.
func compressInPlace(t *testing.T, path string, flag byte, pack func([]byte) []byte) {
	const atFeatures, atHeaderSize, atLastObject, atSize, typeData, dataHead = 12, 88, 136, 8, 1, 64
	content, err := os.ReadFile(path)
	must(t, err)
	content[atFeatures] |= flag
	packed, number := 0, binary.LittleEndian.Uint64
	for at := number(content[atHeaderSize:]); at <= number(content[atLastObject:]); {
		object := content[at:][:number(content[at+atSize:])]
		at += uint64(len(object)+7) &^ 7
		if object[0] == typeData && len(object) > 1000 {
			object[1], packed = flag, packed+1
			binary.LittleEndian.PutUint64(object[atSize:], uint64(dataHead+copy(object[dataHead:], pack(object[dataHead:]))))
		}
	}
	must(t, os.WriteFile(path, content, 0o644))
	if packed == 0 {
		t.Fatal("no field was long enough")
	}
}

// A journalLine is an entry as both readers can show it.
type journalLine map[string]any

// journalctl returns what that program finds, with its last cursor. Of a repeated field it keeps the last, as Fluentd does.
func journalctl(t *testing.T, dir string, args ...string) (lines []journalLine, cursor string) {
	for text := range strings.Lines(output(t, exec.Command("journalctl", append([]string{"--directory", dir, "--all", "--output", "json"}, args...)...))) {
		var line journalLine
		must(t, json.Unmarshal([]byte(text), &line))
		cursor, line["time"] = line["__CURSOR"].(string), line["__REALTIME_TIMESTAMP"]
		for name, value := range line {
			if values, repeated := value.([]any); repeated {
				line[name] = values[len(values)-1]
			} else if strings.HasPrefix(name, "__") {
				delete(line, name)
			}
		}
		lines = append(lines, line)
	}
	return lines, cursor
}

func journalConfig(dir, matches string) string {
	return fmt.Sprintf(`
		<source>
		  @type systemd
		  tag journal
		  path %s
		  matches %s
		  read_from_head true
		  <storage>
		    path cursor.json
		    persistent true
		  </storage>
		</source>
		<match journal>
		  @type stdout
		  <format>
		    @type json
		  </format>
		  <inject>
		    time_key time
		    time_type string
		    time_format %%s%%6N
		  </inject>
		</match>`, dir, matches)
}

// expectJournal stops c once it has printed as many entries as journalctl, and compares them and the cursors.
func (c *collector) expectJournal(t *testing.T, dir string, args ...string) {
	t.Helper()
	want, cursor := journalctl(t, dir, args...)
	c.awaitLog(t, fmt.Sprintf(`"time":"%s"`, want[len(want)-1]["time"]))
	c.stop(t)
	count := 0
	for text := range strings.Lines(c.log()) {
		var line journalLine
		if json.Unmarshal([]byte(text), &line) != nil {
			continue
		}
		count++
		if count > len(want) || !reflect.DeepEqual(line, want[count-1]) {
			t.Fatalf("entry %d of %d is %.500s\nnot %.500v", count, len(want), text, want[min(count, len(want))-1])
		}
	}
	saved, err := os.ReadFile(filepath.Join(c.dir, "cursor.json"))
	must(t, err)
	must(t, checkMatch(string(saved), `"journal":"`+cursor+`"`))
	if count != len(want) || strings.Contains(c.log(), "[warn]") {
		t.Fatalf("%d of %d entries", count, len(want))
	}
}

func TestJournalFormats(t *testing.T) {
	dir, regular := t.TempDir(), []string{"SYSTEMD_JOURNAL_COMPACT=0"}
	path := func(name string) string { return filepath.Join(dir, name+".journal") }
	writeJournal(t, path("compact"), []string{"SYSTEMD_JOURNAL_COMPACT=1"}, variedEntries(1, 4, 2000))
	writeJournal(t, path("regular"), append(regular, "SYSTEMD_JOURNAL_KEYED_HASH=0"), variedEntries(2, 4, 2000))
	writeJournal(t, path("xz"), regular, variedEntries(3, 4, 2000), "--compress=no")
	writeJournal(t, path("lz4"), regular, variedEntries(4, 4, 2000), "--compress=no")
	compressInPlace(t, path("xz"), 1, func(field []byte) []byte {
		cmd := exec.Command("xz", "-0", "--check=none", "--threads=1")
		cmd.Stdin = bytes.NewReader(field)
		return []byte(output(t, cmd))
	})
	compressInPlace(t, path("lz4"), 2, func(field []byte) []byte {
		block := make([]byte, len(field))
		n, err := lz4.CompressBlock(field, block, nil)
		must(t, err)
		return append(binary.LittleEndian.AppendUint64(nil, uint64(len(field))), block[:n]...)
	})

	startRunnel(t, journalConfig(dir, "[]")).expectJournal(t, dir)
	startRunnel(t, journalConfig(dir, `[{"_SYSTEMD_UNIT":["u1.service","u2.service"],"PRIORITY":3},{"TWICE":"first"}]`)).
		expectJournal(t, dir, "_SYSTEMD_UNIT=u1.service", "_SYSTEMD_UNIT=u2.service", "PRIORITY=3", "+", "TWICE=first")

	_, cursor := journalctl(t, dir, "--until", "@1750000001")
	c := &collector{dir: t.TempDir()}
	writeFile(t, c.dir, "fluent.conf", journalConfig(dir, "[]"))
	writeFile(t, c.dir, "cursor.json", `{"journal":"`+cursor+`"}`)
	c.start(t)
	c.expectJournal(t, dir, "--after-cursor", cursor)
}

// The writer rotates a file whose hash table is nearly full, which takes some 175,000 distinct fields.
func TestJournalIsFollowedThroughRotationAndACrashOfItsWriter(t *testing.T) {
	dir := t.TempDir()
	c, writer := startRunnel(t, journalConfig(dir, "[]")), journalWriter(filepath.Join(dir, "system.journal"), nil)
	feed, err := writer.StdinPipe()
	must(t, err)
	running := start(t, writer)
	const entries, fieldsEach = 4000, 60
	for n := 1; n <= entries; n++ {
		fields := make([]string, fieldsEach)
		for i := range fields {
			fields[i] = fmt.Sprintf("F%d=%d", i, n)
		}
		_, err := io.WriteString(feed, exported(n, fields...))
		must(t, err)
		if n%1000 == 500 { // so that runnel reads a file which is being written
			c.awaitLog(t, fmt.Sprintf(`"F0":"%d"`, n-100))
		}
	}
	c.awaitLog(t, fmt.Sprintf(`"F0":"%d"`, entries))
	running.kill()
	writeJournal(t, filepath.Join(dir, "system.journal"), nil, variedEntries(entries+1, 1, entries+100))
	c.expectJournal(t, dir)

	for _, pattern := range []string{"system@*.journal", "system@*.journal~"} {
		if found, _ := filepath.Glob(filepath.Join(dir, pattern)); len(found) == 0 {
			t.Errorf("the writer left no %s", pattern)
		}
	}
}
