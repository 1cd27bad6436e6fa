package null_test

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/null"
)

func TestEventsCountAsDelivered(t *testing.T) {
	c := plugintest.Start(t, flumetest.Sink("@type flume_null"))
	flumetest.Send(t, c, "a", "")
	c.Until("both are delivered", func() bool { return c.Status("flume_null").Delivered == 2 })
}
