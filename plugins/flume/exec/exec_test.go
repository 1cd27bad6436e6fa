package exec_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/exec"
)

func TestLinesEndAsInJava(t *testing.T) {
	c := plugintest.New(t)
	flumetest.Write(t, c, "text", "lf\ncrlf\r\ncr\r\n\nbad \xff\rlast")
	c.Start(flumetest.Source("@type flume_exec", "command cat @DIR@/text"))
	flumetest.Expect(t, c, "lf", "crlf", "cr", "", "bad \ufffd", "last")
}

func TestOnlyAShellGivesTheCommandASyntax(t *testing.T) {
	const command = `command echo 'a  b' $0 | tr a-z A-Z`
	flumetest.Expect(t, plugintest.Start(t, flumetest.Source("@type flume_exec", command)), "'a b' $0 | tr a-z A-Z")
	flumetest.Expect(t, plugintest.Start(t, flumetest.Source("@type flume_exec", command, "shell /bin/sh -c")), "A  B /BIN/SH")
}

func TestRestart(t *testing.T) {
	c := plugintest.Start(t, flumetest.Source("@type flume_exec", "command echo again", "restart true", "restartThrottle 1"))
	if got := flumetest.Texts(c.Await(3)); got[2] != "again" {
		t.Errorf("got %q", got)
	}
}

func TestADeadCommandIsReportedWithItsStandardError(t *testing.T) {
	c := plugintest.Start(t, flumetest.Source("@type flume_exec", "command ls @DIR@/missing"))
	c.Until("the source is unhealthy", func() bool {
		troubles := c.Status("flume_exec").Troubles
		return len(troubles) == 1 && troubles[0].Effect == plugin.Halted && strings.Contains(troubles[0].Text, "/missing")
	})
}

func TestAStopEndsAPipeline(t *testing.T) {
	c := plugintest.Start(t, flumetest.Source("@type flume_exec", "shell /bin/sh -c", "command echo $$; sleep 600 | cat"))
	pid, _ := strconv.Atoi(flumetest.Texts(c.Await(1))[0])
	c.Stop()
	if syscall.Kill(pid, 0) == nil {
		t.Error("the shell still runs")
	}
}
