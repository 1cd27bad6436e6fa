package stdout

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/stdout"
)

func TestOnlyWhatIsPrintedHasTheInjectedFields(t *testing.T) {
	c := plugintest.Start(t, `
		<source>
		  @type feed
		</source>
		<filter **>
		  @type stdout
		  <inject>
		    tag_key from
		  </inject>
		</filter>
		<match **>
		  @type capture
		</match>`)
	const record = `{"from":"mine","n":1}`
	if err := c.Send("app", event.Time{Sec: 1700000000}, record); err != nil {
		t.Fatal(err)
	}
	if got := c.Await(1)[0].Record; got != record {
		t.Errorf("passed on %s", got)
	}
	if !strings.Contains(c.Log(), ` app: {"from":"app","n":1}`+"\n") {
		t.Error("the event was not printed")
	}
}
