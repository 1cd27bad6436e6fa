package rubystats

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

func TestBothLoadWithOneWarning(t *testing.T) {
	for _, params := range []string{"@type gc_stat\nuse_symbol_keys false", "@type object_space\ntop 5"} {
		c := plugintest.New(t)
		if err := c.Check("<source>\n" + params + "\ntag ruby\nemit_interval 1m\n</source>"); err != nil {
			t.Fatal(err)
		}
		if log := c.Log(); !strings.Contains(log, "emits nothing") || strings.Contains(log, "no parameter") {
			t.Error(log)
		}
	}
}
