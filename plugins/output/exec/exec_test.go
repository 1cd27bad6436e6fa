package exec

import (
	"os"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/tsv"
)

// deliver has a script, which runs in the scratch folder, take one event.
func deliver(t *testing.T, script, params string) *plugintest.Collector {
	t.Helper()
	c := plugintest.New(t)
	if err := os.WriteFile(c.Dir+"/script", []byte("cd "+c.Dir+"\n"+script), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Start(strings.ReplaceAll("<source>;@type feed;</source>;<match **>;@type exec;command sh @DIR@/script;keys at,n;time_key at;add_newline false;"+
		params+";<buffer>;flush_mode immediate;retry_wait 0.01;</buffer>;</match>", ";", "\n"))
	if err := c.Send("app", event.Time{Sec: 1700000000}, `{"n":"$(false)"}`); err != nil {
		t.Fatal(err)
	}
	c.Until("the event is delivered", func() bool { return c.Status("exec").Delivered == 1 })
	if got, err := os.ReadFile(c.Dir + "/got"); string(got) != "2023-11-14T22:13:20Z\t$(false)\n" {
		t.Errorf("got %q, %v", got, err)
	}
	return c
}

func TestTheCommandGetsAFileThatIsRemovedAfterwards(t *testing.T) {
	temporary := t.TempDir() + "/it's here"
	if err := os.Mkdir(temporary, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", temporary)
	deliver(t, `cat "$1" >>got`, "")
	if left, err := os.ReadDir(temporary); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestAChunkIsTriedAgainAfterAFailureOrATimeout(t *testing.T) {
	for failure, want := range map[string]string{"echo no such table >&2; exit 1": "no such table", "sleep 600": "command_timeout"} {
		c := deliver(t, `[ -e tried ] || { : >tried; `+failure+`; }; cat "$1" >got`, "command_timeout 1")
		if !strings.Contains(c.Log(), want) {
			t.Errorf("the log lacks %q", want)
		}
	}
}
