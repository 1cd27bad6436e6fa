package logger_test

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/logger"
)

func TestTheDumpIsFlumes(t *testing.T) {
	c := plugintest.Start(t, flumetest.Sink("@type flume_logger", "maxBytesToLog 18"))
	flumetest.Send(t, c, "Hello world!\r", " | timestamp=1 host=h file=\x1b[2J", "0123456789abcdefghij")
	c.Until("all are logged", func() bool { return strings.Count(c.Log(), "Event: ") == 3 })
	for _, want := range []string{
		"Event: { headers:{} body: 48 65 6C 6C 6F 20 77 6F 72 6C 64 21 0D          Hello world!. }\n",
		"Event: { headers:{file=.[2J, host=h, timestamp=1} body: }\n",
		" 0123456789abcdef\n00000010 67 68                                           gh }\n",
	} {
		if !strings.Contains(c.Log(), want) {
			t.Errorf("the log lacks %q", want)
		}
	}
}
