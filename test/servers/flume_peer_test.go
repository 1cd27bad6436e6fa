//go:build servers && linux

package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// An agentFile builds the configuration of an agent a1 out of flows: a source, a channel and a sink of one name.
type agentFile struct {
	names, sinks []string
	keys         strings.Builder
}

// flow adds one. Each part is keys with blanks between them, in which ~ stands for a blank. The sink may be empty.
func (a *agentFile) flow(name, source, channel, sink string) {
	a.names = append(a.names, name)
	parts := map[string]string{"sources": source + " channels=" + name, "channels": channel}
	if sink != "" {
		a.sinks = append(a.sinks, name)
		parts["sinks"] = sink + " channel=" + name
	}
	for kind, keys := range parts {
		for key := range strings.FieldsSeq(keys) {
			fmt.Fprintf(&a.keys, "a1.%s.%s.%s\n", kind, name, strings.ReplaceAll(key, "~", " "))
		}
	}
}

func (a *agentFile) String() string {
	names := strings.Join(a.names, " ")
	return fmt.Sprintf("a1.sources=%s\na1.channels=%[1]s\na1.sinks=%s\n%s", names, strings.Join(a.sinks, " "), &a.keys)
}

const roomyChannel = "type=memory capacity=100000 transactionCapacity=100 keep-alive=1"

// rollInto returns the keys of a sink that writes headers and bodies into a folder, which it makes.
func rollInto(t testing.TB, dir, name string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
	return "type=file_roll sink.rollInterval=0 sink.serializer=header_and_text sink.directory=" + filepath.Join(dir, name)
}

// rolledText returns all that the files in a folder hold.
func rolledText(dir, name string) string {
	var all strings.Builder
	paths, _ := filepath.Glob(filepath.Join(dir, name, "[0-9]*"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		all.Write(text)
	}
	return all.String()
}

// awaitRolled returns rolledText once that holds end.
func (p *process) awaitRolled(t testing.TB, dir, name, end string) (text string) {
	t.Helper()
	p.await(t, func() error {
		text = rolledText(dir, name)
		if !strings.Contains(text, end) {
			return fmt.Errorf("%s lacks %q, and ends in %q", name, end, text[max(0, len(text)-200):])
		}
		return nil
	})
	return text
}

// countedLines returns the lines from one number up to another, each after a prefix.
func countedLines(prefix string, from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, "%sline %07d of a log that is long enough to fill several blocks\n", prefix, n)
	}
	return text.String()
}
