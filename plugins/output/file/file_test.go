package file

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/outfile"
)

// evening is 2023-11-14T22:13:20Z.
var evening = event.Time{Sec: 1700000000}

// match returns a file output that writes JSON at once. Semicolons part the parameters.
func match(pattern, params, keys, buffer string) string {
	return strings.ReplaceAll(fmt.Sprintf("<match %s>;@type file;format json;%s;<buffer %s>;flush_mode immediate;timekey_use_utc true;%s;</buffer>;</match>;",
		pattern, params, keys, buffer), ";", "\n")
}

const feed = "<source>\n@type feed\n</source>\n"

// write sends records and waits until they have been written or given up.
func write(t *testing.T, c *plugintest.Collector, tag string, at event.Time, records ...string) {
	t.Helper()
	if err := c.Send(tag, at, records...); err != nil {
		t.Fatal(err)
	}
	c.Until("the buffer is empty", func() bool { return c.Status("file").Buffer.Empty() })
}

// files returns the regular files under out, with their content.
func files(t *testing.T, c *plugintest.Collector) map[string]string {
	t.Helper()
	found, out := map[string]string{}, os.DirFS(filepath.Join(c.Dir, "out"))
	if err := fs.WalkDir(out, ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			var content []byte
			content, err = fs.ReadFile(out, path)
			found[path] = string(content)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestNames(t *testing.T) {
	for _, n := range []struct{ params, keys, buffer, want string }{
		{"app", "time", "", "app.20231114_0.log"},
		{"app;append true", "time", "timekey 10m", "app.202311142210.log"},
		{"app;add_path_suffix false;compress gz", "[]", "", "app_0.gz"},
		{"app;path_suffix .txt;time_slice_format %y-%j", "time", "", "app.23-318_0.txt"},
		{"*/app-*.txt;compress zstd", "time", "timekey 1h", "2023111422_0/app-2023111422.txt.zstd"},
		{"%Y/%m%d/${tag[1]}-${user}", "time,tag,user", "", "2023/1114/web-a_**_0.log"},
		{"app", "time", "timekey_use_utc false;timekey_zone Asia/Tokyo", "app.20231115_0.log"},
	} {
		c := plugintest.Start(t, feed+match("**", "path @DIR@/out/"+n.params, n.keys, n.buffer))
		write(t, c, "shop.web", evening, `{"user":"a_**"}`)
		if got := slices.Collect(maps.Keys(files(t, c))); !slices.Equal(got, []string{n.want}) {
			t.Errorf("%s: got %q, want %s", n.params, got, n.want)
		}
	}
}

func TestDailyFilesFollowSummerTime(t *testing.T) {
	c := plugintest.Start(t, feed+match("**", "path @DIR@/out/day;append true", "time", "timekey_use_utc false;timekey_zone Europe/Berlin"))
	const march26, march27, october29, october30 = 1679785200, 1679868000, 1698530400, 1698620400 // local midnights
	for n, sec := range []int64{march26 - 1, march26, march27 - 1, march27, october29, october30 - 1, october30} {
		write(t, c, "app", event.Time{Sec: sec}, fmt.Sprintf(`{"n":%d}`, n))
	}
	want := map[string]string{
		"day.20230325.log": "{\"n\":0}\n", "day.20230326.log": "{\"n\":1}\n{\"n\":2}\n", "day.20230327.log": "{\"n\":3}\n",
		"day.20231029.log": "{\"n\":4}\n{\"n\":5}\n", "day.20231030.log": "{\"n\":6}\n",
	}
	if got := files(t, c); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPathsThatCannotTellChunksApartAreRefusedAtLoad(t *testing.T) {
	for _, n := range []struct{ path, keys, want string }{
		{"app.*.log", "tag", "time must be a chunk key"},
		{"app.%Y%m", "time", "add %d"},
		{"${tag}", "time", "tag must be a chunk key"},
		{"app", "user", "needs ${user}"},
	} {
		if err := plugintest.New(t).Check(match("**", "path "+n.path, n.keys, "")); err == nil || !strings.Contains(err.Error(), n.want) {
			t.Errorf("%s: got %v, want %s", n.path, err, n.want)
		}
	}
}

func TestAnImpossiblePathStopsTheStart(t *testing.T) {
	err := plugintest.New(t).TryStart(match("**", "path @DIR@/fluent.conf/app", "[]", ""))
	if err == nil || !strings.Contains(err.Error(), "not a directory") {
		t.Errorf("got %v", err)
	}
}

func TestAValueThatCannotBeAFileNameFailsAlone(t *testing.T) {
	c := plugintest.Start(t, feed+match("**", "path @DIR@/out/${user}/events;append true", "user", ""))
	write(t, c, "app", evening, `{"user":"ann"}`)
	var bad []string
	for _, user := range []string{"..", "../up", "/top", `two\nlines`, `\u0000`, "ann/events.log", strings.Repeat("x", 300)} {
		bad = append(bad, `{"user":"`+user+`"}`)
	}
	write(t, c, "app", evening, append(bad, `{"user":"bo"}`)...)
	if got := plugintest.Records(c.DeadLetters(len(bad))); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(bad))) {
		t.Errorf("dead letters: %q", got)
	}
	if got := slices.Sorted(maps.Keys(files(t, c))); !slices.Equal(got, []string{"ann/events.log", "bo/events.log"}) {
		t.Errorf("files: %q", got)
	}
	if outside, _ := filepath.Glob(c.Dir + "/[eu]*"); outside != nil {
		t.Errorf("written outside: %q", outside)
	}
}

func TestInvalidTextAndNaNAreRepaired(t *testing.T) {
	out := plugintest.MustBuild[plugin.BufferedOutput](t, plugin.KindOutput, "@type file\npath out\nformat json")
	w, e := new(plugin.Encoder), plugintest.Add(t, event.NewBatch(), evening, `{"s":1}`)
	e.Set(event.NewKey("s"), event.Bytes([]byte("a\xffb")))
	e.Set(event.NewKey("f"), event.Float(math.NaN()))
	w.Begin(e)
	if err := out.Encode(w, e); err != nil || string(w.Bytes) != "{\"s\":\"a\ufffdb\",\"f\":\"NaN\"}\n" {
		t.Errorf("got %q, %v", w.Bytes, err)
	}
}

func TestNumbersCountUpAndStartOverOnceFilesAreTakenAway(t *testing.T) {
	c := plugintest.Start(t, feed+match("**", "path @DIR@/out/app", "[]", ""))
	for range 2 {
		write(t, c, "app", evening, `{"n":0}`)
		write(t, c, "app", evening, `{"n":1}`)
		if got := files(t, c); !maps.Equal(got, map[string]string{"app_0.log": "{\"n\":0}\n", "app_1.log": "{\"n\":1}\n"}) {
			t.Errorf("got %q", got)
		}
		if err := os.RemoveAll(c.Dir + "/out"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestThreadsAndOutputsThatShareAPathLoseAndMixNothing(t *testing.T) {
	for _, params := range []string{"path @DIR@/out/app", "path @DIR@/out/app;append true"} {
		const buffer = "@type memory;flush_thread_count 4;chunk_limit_records 2"
		c := plugintest.Start(t, feed+match("a", params, "[]", buffer)+match("b", params, "[]", buffer))
		var want, got []string
		for n := range 20 {
			want = append(want, fmt.Sprintf(`{"n":"%02d%s"}`, n, strings.Repeat("x", 200<<10)))
			if err := c.Send([]string{"a", "b"}[n%2], evening, want[n]); err != nil {
				t.Fatal(err)
			}
		}
		c.Stop()
		for _, content := range files(t, c) {
			got = append(got, strings.Fields(content)...)
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("%s: the %d lines are not the %d sent", params, len(got), len(want))
		}
	}
}

func TestAppendedChunksUnpackAsOneText(t *testing.T) {
	for name, unpack := range map[string]func(io.Reader) (io.Reader, error){
		"gzip": func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"zstd": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
	} {
		c := plugintest.Start(t, feed+match("**", "path @DIR@/out/app;append true;compress "+name, "[]", "compress gzip"))
		write(t, c, "app", evening, `{"n":0}`)
		write(t, c, "app", evening, `{"n":1}`)
		var text bytes.Buffer
		for _, content := range files(t, c) {
			r, err := unpack(strings.NewReader(content))
			if err == nil {
				_, err = text.ReadFrom(r)
			}
			if err != nil {
				t.Error(err)
			}
		}
		if text.String() != "{\"n\":0}\n{\"n\":1}\n" {
			t.Errorf("%s: got %q", name, &text)
		}
	}
}

func TestTheLinkFollowsTheNewestFile(t *testing.T) {
	const params = "path @DIR@/out/${tag};symlink_path @DIR@/links/${tag};symlink_path_use_relative "
	for relative, dir := range map[string]string{"true": "../out/", "false": "@DIR@/out/"} {
		c := plugintest.Start(t, feed+match("**", params+relative, "tag,time", ""))
		for _, sec := range []int64{0, evening.Sec, evening.Sec, 0} {
			write(t, c, "app", event.Time{Sec: sec}, `{"n":1}`)
		}
		if got, err := os.Readlink(c.Dir + "/links/app"); got != strings.Replace(dir, "@DIR@", c.Dir, 1)+"app.20231114_1.log" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestTheLinkNeverReplacesAFile(t *testing.T) {
	c := plugintest.Start(t, feed+match("**", "path @DIR@/out/app;append true;symlink_path @DIR@/out/app.log", "[]", ""))
	write(t, c, "app", evening, `{"n":1}`)
	if got := files(t, c); got["app.log"] != "{\"n\":1}\n" || !strings.Contains(c.Log(), "left alone") {
		t.Errorf("got %q", got)
	}
}
