package fileroll_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/fileroll"
)

// files returns the names and the joined content of the files in the folder out.
func files(c *plugintest.Collector) (names []string, text string) {
	entries, _ := os.ReadDir(filepath.Join(c.Dir, "out"))
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(c.Dir, "out", entry.Name()))
		names = append(names, entry.Name())
		text += string(content)
	}
	return names, text
}

func start(t *testing.T, params ...string) *plugintest.Collector {
	c := plugintest.New(t)
	if err := os.Mkdir(filepath.Join(c.Dir, "out"), 0o755); err != nil {
		t.Fatal(err)
	}
	c.Start(flumetest.Sink(append(params, "@type flume_file_roll", "sink.directory @DIR@/out")...))
	return c
}

func awaitDelivered(c *plugintest.Collector, n int64) {
	c.Until("the events are delivered", func() bool { return c.Status("flume_file_roll").Delivered == n })
}

func TestNamesAndSerializers(t *testing.T) {
	for _, test := range []struct{ params, name, text string }{
		{"", `^\d{13}-1$`, "a\nb\n"},
		{"sink.serializer.appendNewline false\nsink.pathManager.prefix p-\nsink.pathManager.extension log", `^p-\d{13}-1\.log$`, "ab"},
		{"sink.serializer HEADER_AND_TEXT\nsink.pathManager rolltime", `^\d{14}-1$`, "{k=v} a\n{} b\n"},
	} {
		c := start(t, "sink.rollInterval 0", test.params)
		flumetest.Send(t, c, "a | k=v", "b")
		awaitDelivered(c, 2)
		if names, text := files(c); len(names) != 1 || !regexp.MustCompile(test.name).MatchString(names[0]) || text != test.text {
			t.Errorf("%s: got %q with %q", test.params, names, text)
		}
	}
}

func TestEachIntervalBeginsAFile(t *testing.T) {
	t.Parallel()
	c := start(t, "sink.rollInterval 1")
	c.Until("a second file is begun", func() bool {
		names, _ := files(c)
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "-2") })
	})
}

func TestAFileThatWasTakenAwayIsNotContinued(t *testing.T) {
	c := start(t, "sink.rollInterval 0", "sink.serializer avro_event")
	flumetest.Send(t, c, "first")
	awaitDelivered(c, 1)
	names, _ := files(c)
	if err := os.Remove(filepath.Join(c.Dir, "out", names[0])); err != nil {
		t.Fatal(err)
	}
	flumetest.Send(t, c, "second")
	awaitDelivered(c, 2)
	if _, text := files(c); !strings.HasPrefix(text, "Obj\x01") || !strings.Contains(text, "second") {
		t.Errorf("got %q", text)
	}
}

func TestEventsWaitForTheFolder(t *testing.T) {
	c := plugintest.Start(t, flumetest.Sink("@type flume_file_roll", "sink.directory @DIR@/out", "sink.rollInterval 0"))
	flumetest.Send(t, c, "a")
	c.Until("a write fails", func() bool { return c.Status("flume_file_roll").Buffer.Retries > 0 })
	if err := os.Mkdir(filepath.Join(c.Dir, "out"), 0o755); err != nil {
		t.Fatal(err)
	}
	awaitDelivered(c, 1)
	if _, text := files(c); text != "a\n" {
		t.Errorf("got %q", text)
	}
}
