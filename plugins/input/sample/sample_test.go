package sample

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

func config(params string) string {
	return strings.ReplaceAll("<source>;@type sample;tag t;rate 20;"+params+";</source>;<match **>;@type capture;</match>", ";", "\n")
}

func TestRecordsTakeTurnsAndAreNumbered(t *testing.T) {
	c := plugintest.Start(t, config(`size 300;auto_increment_key n;dummy [{"a":[1]},{"n":"mine","b":2}]`))
	got := plugintest.Records(c.Await(600))
	if !slices.Equal(got[:3], []string{`{"a":[1],"n":0}`, `{"n":1,"b":2}`, `{"a":[1],"n":2}`}) || got[599] != `{"n":599,"b":2}` {
		t.Errorf("got %q ... %s", got[:3], got[599])
	}
}

func TestASecondHasExactlyRateGroups(t *testing.T) {
	for _, rate := range []int{0, 1, 7, 10, 12345} {
		if in := (&input{Config: Config{Rate: rate}}); in.groupsBefore(0) != 0 || in.groupsBefore(ticksPerSecond) != rate {
			t.Errorf("rate %d gives %d", rate, in.groupsBefore(ticksPerSecond))
		}
	}
}

func TestOnlyStorageCarriesTheNumberOverARestart(t *testing.T) {
	for storage, continues := range map[string]bool{"": false, "<storage>;</storage>": true, "<storage>;path @DIR@/kept;persistent;</storage>": true} {
		c, text := plugintest.New(t), config("auto_increment_key n;"+storage)
		c.Start(text)
		c.Await(1)
		c.Stop()
		before := len(c.Captured())
		c.Start(text)
		want := `{"message":"sample","n":0}`
		if continues {
			want = strings.Replace(want, "0", strconv.Itoa(before), 1)
		}
		if got := c.Await(before + 1)[before].Record; got != want {
			t.Errorf("%q: got %s, want %s", storage, got, want)
		}
	}
}

func startOnStorage(t *testing.T, content, params string) (*plugintest.Collector, error) {
	c := plugintest.New(t)
	if err := os.WriteFile(c.Dir+"/kept.json", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return c, c.TryStart(config("auto_increment_key n;<storage>;path @DIR@/kept.json;" + params + ";</storage>"))
}

func TestFluentdsStorageIsResumedAndSavedWhileRunning(t *testing.T) {
	c, err := startOnStorage(t, `{"dummy_index":0,"auto_increment_value":41}`, "autosave_interval 0.01;pretty_print")
	if err != nil {
		t.Fatal(err)
	}
	if got := c.Await(1)[0].Record; got != `{"message":"sample","n":42}` {
		t.Error(got)
	}
	c.Until("the file is saved", func() bool {
		text, _ := os.ReadFile(c.Dir + "/kept.json")
		return strings.HasPrefix(string(text), "{\n  \"dummy_index\": 0,\n  \"auto_increment_value\": ")
	})
}

func TestDamagedStorageStopsTheStart(t *testing.T) {
	for _, content := range []string{`{"auto_incr`, `[]`} {
		if _, err := startOnStorage(t, content, ""); err == nil || !strings.Contains(err.Error(), "kept.json is damaged") {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func TestMistakesAreRefusedAtLoad(t *testing.T) {
	for params, want := range map[string]string{"sample []": "at least one", "sample [{},1]": "record 2", "rate -1": "between 0 and"} {
		if err := plugintest.New(t).Check(config(params)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", params, err, want)
		}
	}
}
