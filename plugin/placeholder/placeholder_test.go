package placeholder_test

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// buffer returns a <buffer> with the given chunk keys and hourly slices in UTC.
func buffer(t testing.TB, keys string) *plugin.Buffering {
	b := &plugin.Buffering{Timekey: time.Hour, TimekeyUseUTC: true}
	for key := range strings.FieldsSeq(keys) {
		path, err := event.ParsePath(key)
		switch {
		case err != nil:
			t.Fatal(err)
		case key == "tag":
			b.ByTag = true
		case key == "time":
			b.ByTime = true
		default:
			b.ByFields = append(b.ByFields, path)
		}
	}
	return b
}

func keyOf(a, b string) *plugin.ChunkKey {
	return &plugin.ChunkKey{Tag: "shop.web.access", Time: 1700000000, Fields: []plugin.Pair{{Name: "a", Value: a}, {Name: "$.b[0]", Value: b}}}
}

func TestExpand(t *testing.T) {
	for _, c := range []struct{ keys, text, want string }{
		{"tag", "${tag}/${tag[0]}/${tag[-1]}/${tag[-3]}", "shop.web.access/shop/access/shop"},
		{"tag", "<${tag[3]}|${tag[-4]}>", "<|>"},
		{"time", "%Y-%m-%d_%H%Z 100%%", "2023-11-14_22 100%"},
		{"time a $.b[0]", "${a}%d${$.b[0]}", "%Y14${tag}"},
		{"", "${chunk_id}", "0f"},
		{"a", "[${other}]", "[]"},
		{"a", "${x ${a} ${a", "${x %Y ${a"},
		{"", "%Y ${tag} ${tag[0]} ${a}", "%Y ${tag} ${tag[0]} ${a}"},
	} {
		got, err := placeholder.Compile(c.text, buffer(t, c.keys), placeholder.Text).Expand(keyOf("%Y", "${tag}"), "0f")
		if got != c.want || err != nil {
			t.Errorf("%s with keys %q: got %q, %v; want %q", c.text, c.keys, got, err, c.want)
		}
	}
}

func TestSlicesAreNamedByTheOffsetOfTheirOwnInstant(t *testing.T) {
	b := &plugin.Buffering{ByTime: true}
	if err := b.TimekeyZone.UnmarshalText([]byte("Europe/Berlin")); err != nil {
		t.Fatal(err)
	}
	template := placeholder.Compile("%Y%m%d-%H", b, placeholder.Path)
	for midnight, want := range map[int64]string{1679785200: "20230326-00", 1679868000: "20230327-00", 1698620400: "20231030-00"} {
		if got, _ := template.Expand(&plugin.ChunkKey{Time: midnight}, ""); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestGuards(t *testing.T) {
	const refused = "refused"
	for _, c := range []struct {
		guard             placeholder.Guard
		text, value, want string
	}{
		{placeholder.Path, "/out/${a}/f", "sub/folder", "/out/sub/folder/f"},
		{placeholder.Path, "../out/${a}", "a..b", "../out/a..b"},
		{placeholder.Path, "/out/${a}/f", "", "/out//f"},
		{placeholder.Path, "/out/${a}/f", "..", refused},
		{placeholder.Path, "/out/${a}", "x/../../y", refused},
		{placeholder.Path, "/out/.${a}/f", ".", refused},
		{placeholder.Path, "/out/.${a}./f", "", refused},
		{placeholder.Path, "/out/${a}${a}/f", ".", refused},
		{placeholder.Path, "/out/${a}", "/abs", refused},
		{placeholder.Path, "${a}/f", "", refused},
		{placeholder.Path, "/out/${a}", "x\ny", refused},
		{placeholder.Path, "/out/${a}", "x\x00", refused},
		{placeholder.URL, "http://h.test/${a}?q=${a}", "a b/c?d&é@#", "http://h.test/a%20b%2Fc%3Fd%26%C3%A9%40%23?q=a%20b%2Fc%3Fd%26%C3%A9%40%23"},
		{placeholder.URL, "http://h.test/?q=/${a}", "..", "http://h.test/?q=/.."},
		{placeholder.URL, "http://h.test/in/${a}/x", "..", refused},
		{placeholder.Index, "logs-${a}", "Web_1.x", "logs-Web_1.x"},
		{placeholder.Index, "logs-${a}", "a,b", refused},
		{placeholder.Index, "logs-${a}", `"`, refused},
		{placeholder.Text, "v=${a}", "a\r\nb: c", refused},
	} {
		got, err := placeholder.Compile(c.text, buffer(t, "a"), c.guard).Expand(keyOf(c.value, ""), "")
		if plugin.IsPermanent(err) && got == "" {
			got = refused
		}
		if got != c.want {
			t.Errorf("%s with %q: got %q, %v; want %q", c.text, c.value, got, err, c.want)
		}
	}
}

func TestChecksNameWhatIsMissing(t *testing.T) {
	for _, c := range []struct{ keys, text, strict, filled string }{
		{"time tag a", "%H/${tag[1]}/${a}/${chunk_id}", "", ""},
		{"time", "plain", "needs time placeholders", ""},
		{"time", "%Y%m%d", "add %H", ""},
		{"", "%d", "time must be a chunk key", "time must be a chunk key"},
		{"tag", "plain", "needs ${tag}", ""},
		{"", "${tag[0]}", "tag must be a chunk key", "tag must be a chunk key"},
		{"a", "plain", "needs ${a}", ""},
		{"a", "${a}${b}", "b must be a chunk key", "b must be a chunk key"},
	} {
		template := placeholder.Compile(c.text, buffer(t, c.keys), placeholder.Path)
		expect := func(err error, want string) {
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s with keys %q: got %v, want %q", c.text, c.keys, err, want)
			}
		}
		expect(template.Check(), c.strict)
		expect(template.CheckFilled(), c.filled)
	}
}

func TestAppendAllocatesNothing(t *testing.T) {
	template := placeholder.Compile("/out/${tag[1]}/${a}/%Y%m%d", buffer(t, "time tag a"), placeholder.Path)
	dst, key := make([]byte, 0, 100), keyOf("x", "")
	if n := testing.AllocsPerRun(100, func() { _, _ = template.Append(dst, key, "") }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

// confined checks that whatever the values and the text between them, the fixed start of a path or URL holds.
func confined(t *testing.T, between, a, b string) {
	keys, text := buffer(t, "a $.b[0]"), "${a}"+between+"${$.b[0]}"
	if path, err := placeholder.Compile("/out/"+text, keys, placeholder.Path).Expand(keyOf(a, b), ""); err == nil && !strings.HasPrefix(filepath.Clean(path)+"/", "/out/") {
		t.Errorf("%q leaves /out", path)
	}
	if address, err := placeholder.Compile("http://h.test/in/${a}?b=${$.b[0]}", keys, placeholder.URL).Expand(keyOf(a, b), ""); err == nil {
		if u, err := url.Parse(address); err != nil || u.Host != "h.test" || u.Path != "/in/"+a || u.Query().Get("b") != b {
			t.Errorf("%q does not hold %q and %q: %v", address, a, b, err)
		}
	}
}

func TestValuesNeverLeaveTheFixedPrefix(t *testing.T) {
	pieces := []string{"", ".", "..", "/", "./", "/.", "../", "/..", "x", "x/..", "?", "%2e", "#"}
	for _, between := range pieces {
		for _, a := range pieces {
			for _, b := range pieces {
				confined(t, between, a, b)
			}
		}
	}
}

func FuzzConfined(f *testing.F) {
	f.Add("/${tag[1]}.", "x/..", ".")
	f.Fuzz(confined)
}
