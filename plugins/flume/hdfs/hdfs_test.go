package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// faults holds, by folder, what is to fail next there: "sync" or "close".
var faults sync.Map

type faultyFiles struct{ fileSystem }

type faultyFile struct {
	handle
	folder string
}

func (f faultyFiles) create(ctx context.Context, path string) (handle, error) {
	h, err := f.fileSystem.create(ctx, path)
	return faultyFile{h, filepath.Dir(path)}, err
}

func (f faultyFile) Sync(ctx context.Context) error {
	if faults.CompareAndDelete(f.folder, "sync") {
		return errors.New("the pipeline broke")
	}
	return f.handle.Sync(ctx)
}

func (f faultyFile) Close(ctx context.Context) error {
	if faults.CompareAndDelete(f.folder, "close") {
		return errors.New("the NameNode is silent")
	}
	return f.handle.Close(ctx)
}

func init() {
	plugin.RegisterBufferedOutput("faulty_hdfs", "", func(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
		o, err := New(env, c)
		if err == nil {
			o.(*sink).files = faultyFiles{o.(*sink).files}
		}
		return o, err
	})
}

// start runs a sink that writes beneath out/, with settings that have blanks between them.
func start(t *testing.T, settings string) *plugintest.Collector {
	keys := map[string]string{"path": "file://@DIR@/out/%{dir}", "fileType": "DataStream", "rollCount": "0", "rollSize": "0", "rollInterval": "0"}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		keys[name] = value
	}
	var text strings.Builder
	for name, value := range keys {
		fmt.Fprintf(&text, "hdfs.%s %s\n", name, value)
	}
	return plugintest.Start(t, "<source>\n@type feed\n</source>\n<match t>\n@type faulty_hdfs\n"+text.String()+"<buffer>\nflush_mode immediate\nretry_wait 0.01\n</buffer>\n</match>")
}

// send takes events as "DIR BODY", and returns once the sink has dealt with them.
func send(t *testing.T, c *plugintest.Collector, events ...string) {
	t.Helper()
	var records []string
	for _, e := range events {
		dir, body, _ := strings.Cut(e, " ")
		records = append(records, fmt.Sprintf(`{"message":%q,"headers":{"dir":%q}}`, body, dir))
	}
	if err := c.Send("t", event.Time{Sec: 1709993000}, records...); err != nil {
		t.Fatal(err)
	}
	c.Until("the buffer is empty", func() bool { return c.Status("faulty_hdfs").Buffer.Empty() })
}

// expect waits for the files, given as "PATH=CONTENT" with N for the number and | for a line feed.
func expect(t *testing.T, c *plugintest.Collector, want ...string) {
	t.Helper()
	var got []string
	defer func() {
		if t.Failed() {
			t.Logf("the files are %q", got)
		}
	}()
	out := os.DirFS(filepath.Join(c.Dir, "out"))
	c.Until(fmt.Sprintf("the files are %q", want), func() bool {
		got = nil
		_ = fs.WalkDir(out, ".", func(path string, _ fs.DirEntry, _ error) error {
			if text, err := fs.ReadFile(out, path); err == nil {
				got = append(got, regexp.MustCompile(`\d{13}`).ReplaceAllString(path, "N")+"="+strings.ReplaceAll(string(text), "\n", "|"))
			}
			return nil
		})
		return slices.Equal(got, want)
	})
}

func TestAFullFileWaitsForTheNextEvent(t *testing.T) {
	c := start(t, "rollCount=3 rollSize=6 filePrefix=log fileSuffix=.txt inUsePrefix=z_")
	send(t, c, "a 1", "a 2", "a 3", "a 44444", "a 5", "a 666666")
	expect(t, c, "a/log.N.txt=1|2|3|", "a/log.N.txt=44444|5|", "a/z_log.N.txt.tmp=666666|")
	c.Stop()
	expect(t, c, "a/log.N.txt=1|2|3|", "a/log.N.txt=44444|5|", "a/log.N.txt=666666|")
}

func TestTimersCloseFiles(t *testing.T) {
	for _, timer := range []string{"rollInterval=1", "idleTimeout=1"} {
		t.Run(timer, func(t *testing.T) {
			t.Parallel()
			c := start(t, timer)
			send(t, c, "a 1")
			expect(t, c, "a/FlumeData.N=1|")
		})
	}
}

func TestTheLeastRecentlyUsedFileIsClosed(t *testing.T) {
	c := start(t, "maxOpenFiles=2")
	send(t, c, "a 1", "b 2", "a 3", "c 4")
	expect(t, c, "a/FlumeData.N.tmp=1|3|", "b/FlumeData.N=2|", "c/FlumeData.N.tmp=4|")
}

func TestOneFailedSyncRepeatsNothing(t *testing.T) {
	c := start(t, "")
	send(t, c, "a 1", "b 2")
	faults.Store(filepath.Join(c.Dir, "out/b"), "sync")
	faults.Store(filepath.Join(c.Dir, "out/c"), "sync")
	send(t, c, "a 3", "b 4", "c 5", "a 6")
	expect(t, c, "a/FlumeData.N.tmp=1|3|6|", "b/FlumeData.N=2|", "b/FlumeData.N.tmp=4|", "c/FlumeData.N.tmp=5|")
}

func TestAFileThatFailsToCloseIsRecovered(t *testing.T) {
	c := start(t, "rollCount=2")
	send(t, c, "a 1")
	faults.Store(filepath.Join(c.Dir, "out/a"), "close")
	send(t, c, "a 2", "a 3")
	expect(t, c, "a/FlumeData.N=1|", "a/FlumeData.N.tmp=2|3|")
}

func TestATakenNameIsNotOverwritten(t *testing.T) {
	c := start(t, "")
	send(t, c, "a ours")
	open, _ := filepath.Glob(filepath.Join(c.Dir, "out/a/*"))
	if err := os.WriteFile(strings.TrimSuffix(open[0], ".tmp"), []byte("theirs"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Stop()
	expect(t, c, "a/FlumeData.N=theirs", "a/FlumeData.N-1=ours|")
}

func TestAnEventWithAnImpossiblePathFailsAlone(t *testing.T) {
	c := start(t, "")
	send(t, c, "a 1", "../up 2", "::1 3", strings.Repeat("n", 300)+" 4", "a/b 5", " 6")
	expect(t, c, "FlumeData.N.tmp=6|", "a/FlumeData.N.tmp=1|", "a/b/FlumeData.N.tmp=5|")
	if letters := c.DeadLetters(3); len(letters) != 3 || !strings.Contains(letters[0].Reason, "element ..") {
		t.Errorf("the dead letters are %+v", letters)
	}
}

func TestAnEventWithoutATimestampIsFiledByItsArrival(t *testing.T) {
	c := start(t, "path=file://@DIR@/out/%Y-%m-%d/%H%M timeZone=GMT+1 round=true roundUnit=minute roundValue=10")
	send(t, c, "a 1")
	expect(t, c, "2024-03-09/1500/FlumeData.N.tmp=1|")
}

func TestMistakesAreRefused(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	const path = "hdfs.path hdfs://host/logs\n"
	mistakes := map[string]string{
		"hdfs.path s3a://bucket/logs":                      "cannot write to s3a://",
		"hdfs.path hdfs://host/%H:%M":                      "has a colon",
		"hdfs.path hdfs://host/%[MAC]":                     "%[MAC] is none of",
		path + "hdfs.fileType Parquet":                     "none of SequenceFile",
		path + "hdfs.fileType CompressedStream":            "needs hdfs.codeC",
		path + "hdfs.fileType DataStream\nhdfs.codeC gzip": "is not compressed",
		path + "hdfs.codeC lzop":                           "none of gzip",
		path + "hdfs.writeFormat com.example.Format":       "Java classes cannot be loaded",
		path + "hdfs.round true\nhdfs.roundValue 61":       "from 1 to 60",
		path + "hdfs.kerberosPrincipal flume":              "go together",
	}
	for _, body := range slices.Sorted(maps.Keys(mistakes)) {
		if _, err := plugintest.Build[plugin.BufferedOutput](plugin.KindOutput, "@type flume_hdfs\n"+body); err == nil || !strings.Contains(err.Error(), mistakes[body]) {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func TestEncodeAllocatesNothing(t *testing.T) {
	for _, fileType := range []string{"DataStream", "SequenceFile"} {
		o := plugintest.MustBuild[plugin.BufferedOutput](t, plugin.KindOutput, "@type flume_hdfs\nhdfs.path hdfs://host/%{a}/%Y%m%d\nhdfs.fileType "+fileType)
		e, w := plugintest.Add(t, event.NewBatch(), event.Time{}, `{"message":"m","headers":{"a":"b","timestamp":"1709993000000"}}`), new(plugin.Encoder)
		if n := testing.AllocsPerRun(100, func() {
			w.Bytes = w.Bytes[:0]
			w.Begin(e)
			_ = o.Encode(w, e)
		}); n != 0 {
			t.Errorf("%s: %v allocations", fileType, n)
		}
	}
}
