package redact_test

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"

	_ "example.com/myrunnel/redact"
)

// The real engine runs the configuration, between the test kit's input and output.
func TestHides(t *testing.T) {
	c := plugintest.Start(t, `
		<source>
			@type feed
		</source>
		<filter pay.**>
			@type redact
			keys card, $.user.name
		</filter>
		<match>
			@type capture
		</match>`)
	if err := c.Send("pay.ok", event.NoTime, `{"card":4111111111111111,"user":{"name":"Zoë Smith"},"sum":12}`); err != nil {
		t.Fatal(err)
	}
	const want = `{"card":"************1111","user":{"name":"*****mith"},"sum":12}`
	if got := c.Await(1)[0].Record; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRefusesNegativeKeep(t *testing.T) {
	_, err := plugintest.Build[plugin.Filter](plugin.KindFilter, "@type redact\nkeys card\nkeep -1")
	if err == nil || !strings.Contains(err.Error(), "must not be negative") {
		t.Errorf("got %v", err)
	}
}
