package seq_test

import (
	"strconv"
	"testing"

	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/seq"
)

func TestItCountsToTheTotal(t *testing.T) {
	c := plugintest.Start(t, flumetest.Source("@type flume_seq", "totalEvents 300"))
	var want []string
	for n := range 300 {
		want = append(want, strconv.Itoa(n))
	}
	c.Await(300)
	c.Stop()
	flumetest.Expect(t, c, want...)
}
