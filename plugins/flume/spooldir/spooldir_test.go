package spooldir_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/spooldir"
)

func spooldir(more ...string) []string {
	return append(more, "@type flume_spooldir", "spoolDir @DIR@/in", "pollDelay 10")
}

// spool moves a file into the folder, as old as so many minutes.
func spool(t *testing.T, c *plugintest.Collector, name, text string, age int) string {
	t.Helper()
	draft, path := flumetest.Write(t, c, "draft", text), filepath.Join(c.Dir, "in", name)
	at := time.Unix(1700000000, 0).Add(-time.Duration(age) * time.Minute)
	if err := errors.Join(os.Chtimes(draft, at, at), os.MkdirAll(filepath.Dir(path), 0o755), os.Rename(draft, path)); err != nil {
		t.Fatal(err)
	}
	return path
}

func awaitFiles(c *plugintest.Collector, want ...string) {
	c.Until(fmt.Sprint("the folder holds ", want), func() bool {
		var got []string
		_ = fs.WalkDir(os.DirFS(filepath.Join(c.Dir, "in")), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				got = append(got, name)
			}
			return nil
		})
		return slices.Equal(got, want)
	})
}

func TestWhichFilesAreReadAndInWhatOrder(t *testing.T) {
	for order, want := range map[string][]string{"OLDEST": {"c", "a", "b", "d"}, "youngest": {"d", "a", "b", "c"}} {
		c := plugintest.New(t)
		for name, age := range map[string]int{"a": 2, "b": 2, "c": 3, "sub/d": 1, ".e": 1, "f.COMPLETED": 1, "x": 1, "x1/a": 1, "long": 1} {
			spool(t, c, name, filepath.Base(name), age)
		}
		c.Start(flumetest.Source(spooldir("consumeOrder "+order, "recursiveDirectorySearch true", "ignorePattern x.?", "includePattern .")...))
		awaitFiles(c, ".e", "a.COMPLETED", "b.COMPLETED", "c.COMPLETED", "f.COMPLETED", "long", "sub/d.COMPLETED", "x", "x1/a")
		flumetest.Expect(t, c, want...)
	}
}

func TestDeserializers(t *testing.T) {
	long := strings.Repeat("é", 300_000)
	for _, test := range []struct {
		params, text string
		want         []string
	}{
		{"", "\ufeffcr\r\n\nlast", []string{"cr\r", "", "last"}},
		{"", "", []string{""}},
		{"", "a\n" + long + "\nb\n", []string{"a", long, "b"}},
		{"deserializer.maxLineLength 3", "abcdéfg\nabc\n😀ab\nxyz", []string{"abc", "déf", "g", "abc", "", "😀a", "b", "xyz"}},
		{"decodeErrorPolicy replace", "a\xffb\n", []string{"a\ufffdb"}},
		{"decodeErrorPolicy IGNORE", "a\xffb\n", []string{"ab"}},
		{"inputCharset ISO-8859-1", "caf\xe9\n", []string{"café"}},
		{"inputCharset UTF-16", "\xff\xfea\x00\n\x00\x15\x0a", []string{"a", "\u0a15"}},
		{"deserializer.outputCharset UTF-16BE", "a\n", []string{"\x00a"}},
		{"basenameHeader true", "a\n", []string{"a | basename=file"}},
		{"deserializer org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder\ndeserializer.maxBlobLength 4", "a\nb\nc\n", []string{"a\nb\n", "c\n"}},
	} {
		c := plugintest.New(t)
		spool(t, c, "file", test.text, 1)
		c.Start(flumetest.Source(spooldir(test.params, "deletePolicy immediate")...))
		awaitFiles(c)
		flumetest.Expect(t, c, test.want...)
	}
}

func TestAnUndecodableFileIsSetAsideUntilItChanges(t *testing.T) {
	c := plugintest.New(t)
	spool(t, c, "bad", strings.Repeat("good\n", 100_000)+"\xff\n", 2)
	spool(t, c, "next", "next\n", 1)
	c.Start(flumetest.Source(spooldir()...))
	awaitFiles(c, "bad", "next.COMPLETED")
	if troubles := c.Status("flume_spooldir").Troubles; len(troubles) != 1 || !strings.Contains(c.Log(), "set inputCharset") {
		t.Errorf("the troubles are %v", troubles)
	}
	spool(t, c, "bad", "mended\n", 1)
	flumetest.Expect(t, c, "next", "mended")
	c.Until("the trouble is over", func() bool { return len(c.Status("flume_spooldir").Troubles) == 0 })
}

func TestANameThatIsUsedAgainOverwritesNothing(t *testing.T) {
	c := plugintest.New(t)
	spool(t, c, "a.done", "earlier\n", 2)
	spool(t, c, "a", "later\n", 1)
	c.Start(flumetest.Source(spooldir("fileSuffix .done")...))
	awaitFiles(c, "a.1.done", "a.done")
	flumetest.Expect(t, c, "later")
}

func TestTrackerDirLeavesTheFilesAlone(t *testing.T) {
	c := plugintest.New(t)
	config := flumetest.Source(spooldir("trackingPolicy tracker_dir", "recursiveDirectorySearch true")...)
	spool(t, c, "sub/a", "a\n", 2)
	c.Start(config)
	awaitFiles(c, ".flumespool/sub/a.COMPLETED", "sub/a")
	c.Stop()
	spool(t, c, "b", "b\n", 1)
	c.Start(config)
	flumetest.Expect(t, c, "a", "b")
}

func TestAFileStaysUntilItsEventsAreSafe(t *testing.T) {
	c := plugintest.New(t)
	spool(t, c, "a", "a\n", 1)
	gate, config := flumetest.NewGate(t, spooldir("deletePolicy immediate")...)
	c.Start(config)
	c.Await(1)
	gate.Open(errors.New("the disk is full"))
	awaitFiles(c)
	flumetest.Expect(t, c, "a", "a")
}

func TestAFileThatChangesIsNotRetiredUnread(t *testing.T) {
	t.Parallel()
	c := plugintest.New(t)
	spool(t, c, "a", "one\n", 1)
	gate, config := flumetest.NewGate(t, spooldir()...)
	c.Start(config)
	c.Await(1)
	flumetest.Write(t, c, "in/a", "two\n")
	gate.Open(nil)
	awaitFiles(c, "a.COMPLETED")
	flumetest.Expect(t, c, "one", "one", "two")
}

func TestAPositionCountsOnlyForItsOwnFile(t *testing.T) {
	const schema = `{"type":"record","name":"TransferStateFileMeta","fields":[{"name":"offset","type":"long"}]}`
	for name, test := range map[string]struct {
		meta []string
		want []string
	}{
		"Flume's":        {nil, []string{"two"}},
		"another file's": {[]string{"runnel.identity.v1", "{1 8 1}"}, []string{"one", "two"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := plugintest.New(t)
			container := avro.NewContainer(avro.Uncompressed)
			text := container.AppendHeaderFor(nil, schema, append(test.meta, "file", spool(t, c, "a", "one\ntwo\n", 1))...)
			text = container.AppendBlock(text, 1, binary.AppendVarint(nil, 4))
			flumetest.Write(t, c, "in/.flumespool/.flumespool-main.meta", string(text)+"\x02 torn")
			c.Start(flumetest.Source(spooldir()...))
			awaitFiles(c, "a.COMPLETED")
			flumetest.Expect(t, c, test.want...)
		})
	}
}
