package hdfs

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/outfile"
	_ "github.com/runnel-log/runnel/plugins/format/singlevalue"
)

var when = event.Time{Sec: 1709993000} // 2024-03-09 14:03:20 UTC

// config returns a webhdfs output whose further lines have semicolons between them.
func config(address, lines string) string {
	return "<source>\n@type feed\n</source>\n<match web.**>\n@type webhdfs\n@id out\nnamenode " + address + "\n" + strings.ReplaceAll(lines, "; ", "\n") + "\n</match>"
}

// atOnce writes each record's message without delay.
const atOnce = "; <format>; @type single_value; </format>; <buffer tag>; flush_mode immediate; retry_wait 0.01; retry_max_interval 0.01; </buffer>"

// deliver sends messages, and returns once they have left the buffer.
func deliver(t *testing.T, c *plugintest.Collector, tag string, messages ...string) {
	t.Helper()
	for i, message := range messages {
		messages[i] = `{"message":"` + message + `"}`
	}
	if err := c.Send(tag, when, messages...); err != nil {
		t.Fatal(err)
	}
	c.Until("the buffer is empty", func() bool { return c.Status("out").Buffer.Empty() })
}

func TestNamesAndFormats(t *testing.T) {
	const record, json = `{"a":"x\ty","n":null}`, `{"a":"x\ty","n":"NULL"}`
	for lines, want := range map[string]string{
		"path /a.%Y%m%d_%H%M; <buffer>; timekey_zone +0900; </buffer>":                                                       "/a.20240309_2303=2024-03-09T14:03:20Z\tweb.access\t" + record + "\n",
		"path /${tag[1]}/%H; <buffer time,tag>; timekey 3h; timekey_use_utc true; </buffer>":                                 "/access/12=2024-03-09T14:03:20Z\tweb.access\t" + record + "\n",
		"path /%H; time_slice_format %Y%m%d; utc; <format>; timezone +0100; </format>; remove_prefix web":                    "/14=2024-03-09T15:03:20+01:00\taccess\t" + record + "\n",
		"path /${hostname}; hostname h; extension .%d; output_data_type json; field_separator SOH":                           "/h.%d=2024-03-09T14:03:20Z\x01web.access\x01" + json + "\n",
		"path /a; output_data_type ltsv; output_include_time false; null_value -; remove_prefix web.access":                  "/a=tag_missing\ta:x y\tn:-\n",
		"path /a; output_data_type attr:n,b,a; field_separator COMMA; time_format %s; output_include_tag no":                 "/a=1709993000,NULL,NULL,x\ty\n",
		"path /a; <format>; @type single_value; message_key t; add_newline false; </format>; <inject>; tag_key t; </inject>": "/a=web.access\n",
		"path /a; end_with_newline false; <format>; @type single_value; message_key a; add_newline false; </format>":         "/a=x\ty",
	} {
		m := newMock(t)
		c := plugintest.Start(t, config(m.address(), lines))
		if err := c.Send("web.access", when, record); err != nil {
			t.Fatal(err)
		}
		c.Stop()
		if name, text, _ := strings.Cut(want, "="); !maps.Equal(m.contents(), map[string]string{name: text}) {
			t.Errorf("%s:\ngot  %q\nwant %q", lines, m.contents(), want)
		}
	}
}

// The server tests have Hadoop read the other methods.
func TestCompressionThatHadoopCannotRead(t *testing.T) {
	m, long := newMock(t), strings.Repeat("text ", 50)
	for _, method := range []string{"zstd", "snappy; block_size 100"} {
		deliver(t, plugintest.Start(t, config(m.address(), "path /a; compress "+method+atOnce)), "web", long)
	}
	if text, err := zstd.DecodeTo(nil, []byte(m.contents()["/a.zst"])); string(text) != long+"\n" {
		t.Errorf("zstd gives %q, %v", text, err)
	}
	var blocks []string
	rest, _ := bytes.CutPrefix([]byte(m.contents()["/a.sz"]), []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"))
	for len(rest) > 0 {
		end := 4 + binary.BigEndian.Uint32(rest)
		block, _ := snappy.DecodeStrict(nil, rest[4:end])
		blocks = append(blocks, string(block))
		rest = rest[end:]
	}
	if len(blocks) != 3 || strings.Join(blocks, "") != long+"\n" {
		t.Errorf("snappy gives %q", blocks)
	}
}

func TestAFailedAppendIsNeitherTornNorRepeated(t *testing.T) {
	for want, fault := range map[string]func(string) string{
		"none":  func(string) string { return "" },
		"half":  func(data string) string { return data[:len(data)/2] },
		"whole": func(data string) string { return data },
	} {
		m := newMock(t)
		c := plugintest.Start(t, config(m.address(), "path /a"+atOnce))
		for range 2 { // the file is created, then appended to
			m.locked(func() { m.fault = fault })
			deliver(t, c, "web", "same")
		}
		if got := m.contents()["/a"]; got != "same\nsame\n" {
			t.Errorf("with %s of each arriving, the file holds %q", want, got)
		}
	}
}

func TestAnotherWritersBytesAreNotCutOff(t *testing.T) {
	m := newMock(t)
	m.fault = func(data string) string { return data[:200] + "theirs\n" }
	ours := strings.Repeat("o", 300)
	deliver(t, plugintest.Start(t, config(m.address(), "path /a"+atOnce)), "web", ours)
	if got := m.contents()["/a"]; got != ours[:200]+"theirs\n"+ours+"\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestATornFileIsRepairedThoughItsChunkIsGone(t *testing.T) {
	m := newMock(t)
	text := config(m.address(), "path /a"+strings.Replace(atOnce, "retry_wait", "retry_max_times 0; retry_wait", 1))
	c := plugintest.Start(t, text)
	deliver(t, c, "web", "whole")
	m.locked(func() { m.fault = func(data string) string { return data[:3] } })
	deliver(t, c, "web", "given up")
	c.Stop()
	c.Start(text)
	c.Until("the part is cut off", func() bool { return strings.Contains(c.Log(), "cut off") })
	kept, _ := os.ReadFile(filepath.Clean(regexp.MustCompile(`copy="?([^"\s]*)`).FindStringSubmatch(c.Log())[1]))
	if got := m.contents()["/a"]; got != "whole\n" || string(kept) != "giv" {
		t.Errorf("the file holds %q, and the copy %q", got, kept)
	}
}

func TestARetryKeepsItsUUID(t *testing.T) {
	m := newMock(t)
	m.fault = func(data string) string { return data }
	c := plugintest.Start(t, config(m.address(), "path /%{uuid}.log"+atOnce))
	deliver(t, c, "web", "1")
	deliver(t, c, "web", "2")
	files := m.contents()
	for name := range files {
		if !regexp.MustCompile(`^/[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}\.log$`).MatchString(name) {
			t.Errorf("%s has no UUID", name)
		}
	}
	if !slices.Equal(slices.Sorted(maps.Values(files)), []string{"1\n", "2\n"}) {
		t.Errorf("the files are %q", files)
	}
}

func TestTheStandbyIsAskedAtOnce(t *testing.T) {
	first, second := newMock(t), newMock(t)
	first.down = true
	c := plugintest.Start(t, config(first.address(), "standby_namenode "+second.address()+"; path /a"+atOnce))
	deliver(t, c, "web", "1")
	second.Close()
	first.locked(func() { first.down = false })
	deliver(t, c, "web", "2")
	if second.contents()["/a"] != "1\n" || first.contents()["/a"] != "2\n" || c.Status("out").Buffer.Retries > 0 {
		t.Errorf("got %q and %q\n%s", second.contents(), first.contents(), c.Log())
	}
}

func TestATagThatMakesNoPathFailsAlone(t *testing.T) {
	m := newMock(t)
	c := plugintest.Start(t, config(m.address(), "path /logs/${tag}"+atOnce))
	for _, tag := range []string{"web.a:b", "web./../../up", "web.?op=DELETE#"} {
		deliver(t, c, tag, "1")
	}
	if letters := c.DeadLetters(2); len(letters) != 2 || !maps.Equal(m.contents(), map[string]string{"/logs/web.?op=DELETE#": "1\n"}) {
		t.Errorf("got %q and the dead letters %+v", m.contents(), letters)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	const web = "@type webhdfs; host h; "
	for body, want := range map[string]string{
		"@type webhdfs; path /a":                                       "it or namenode must be given",
		"@type webhdfs; path /a; namenode http://h:1":                  "not a host and a port",
		web + "path a":                                                 "must start with a slash",
		web + "path /%H:%M":                                            "has a colon",
		web + "path /${uuid:hostname}":                                 "the only UUID",
		web + "path /a; append false":                                  "${chunk_id}",
		web + "path /a; httpfs true; standby_namenode h:1":             "does not go with httpfs",
		web + "path /a; output_data_type xml":                          "none of json",
		web + "path /a; ssl true; ssl_ca_file absent.pem":              "absent.pem",
		web + "path /a; compress snappy; block_size 0":                 "must be from",
		web + "path /a; renew_kerberos_delegation_token true":          "needs username",
		"@type hdfs; path file:///a":                                   "names no NameNode",
		"@type hdfs; path hdfs://${host}/a":                            "must be the same",
		"@type hdfs; path hdfs://h/a; kerberos_principal runnel/_HOST": "needs kerberos_keytab",
	} {
		if _, err := plugintest.Build[plugin.BufferedOutput](plugin.KindOutput, strings.ReplaceAll(body, "; ", "\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestEncodeAllocatesNothing(t *testing.T) {
	for _, lines := range []string{"", "output_data_type json\nremove_prefix web"} {
		o := plugintest.MustBuild[plugin.BufferedOutput](t, plugin.KindOutput, "@type webhdfs\nhost h\npath /a\n"+lines)
		batch, w := event.NewBatch(), new(plugin.Encoder)
		record := event.Record{{Key: event.NewKey("a"), Value: event.String("b")}, {Key: event.NewKey("n")}}
		if n := testing.AllocsPerRun(100, func() {
			batch.Reset()
			batch.Tag, w.Bytes = "web.access", w.Bytes[:0]
			e := batch.Add(when, record)
			w.Begin(e)
			_ = o.Encode(w, e)
		}); n != 0 {
			t.Errorf("%q: %v allocations", lines, n)
		}
	}
}

func FuzzMember(f *testing.F) {
	f.Add(`File "/a\b" exists`, 20)
	f.Add("first\n\tat a.B", 200)
	f.Fuzz(func(t *testing.T, message string, cut int) {
		text, _ := json.Marshal(map[string]string{"message": message})
		member(string(text[:uint(cut)%uint(len(text))]), "message")
		want, _, _ := strings.Cut(message, "\n")
		if plain := !strings.ContainsFunc(want, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune("<>&", r) }); plain && member(string(text), "message") != want {
			t.Errorf("%s yields %q", text, member(string(text), "message"))
		}
	})
}
