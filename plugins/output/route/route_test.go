package route_test

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/output/route"
)

func TestNoEventVanishes(t *testing.T) {
	c := plugintest.Start(t, `<source>
		@type feed
	</source>
	<match in.**>
		@type route
		match_cache_size 1
		<route in.loop>
		</route>
		<route in.good>
			remove_tag_prefix in
		</route>
	</match>
	<match good>
		@type capture
	</match>`)
	for _, tag := range []string{"in.good", "in.other", "in.loop", "in.good"} {
		if err := c.Send(tag, event.Time{Sec: 1}, `{}`); err != nil {
			t.Fatal(err)
		}
	}
	c.Await(2)
	for _, letter := range c.DeadLetters(2) {
		if unmatched := strings.Contains(letter.Reason, "no <route> matches"); unmatched != (letter.Tag == "in.other") {
			t.Errorf("got %+v", letter)
		}
	}
}

func TestUnknownLabelIsRefused(t *testing.T) {
	err := plugintest.New(t).Check("<match>\n@type route\n<route>\n@label @NOWHERE\n</route>\n</match>")
	if err == nil || !strings.Contains(err.Error(), "@NOWHERE") {
		t.Errorf("got %v", err)
	}
}
