package syslog_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/channel"
	_ "github.com/runnel-log/runnel/plugins/flume/fileroll"
	_ "github.com/runnel-log/runnel/plugins/flume/syslog"
)

func listen(kind string, port int, more ...string) []string {
	return append(more, "@type flume_"+kind, "host 127.0.0.1", fmt.Sprint("port ", port))
}

func TestSyslogTCP(t *testing.T) {
	port, long := plugintest.FreePort(t), strings.Repeat("x", 100_000)
	c := plugintest.Start(t, flumetest.Source(listen("syslogtcp", port)...))
	flumetest.Dial(t, "tcp", port, "<165>1 2024-08-24T05:14:15-07:00 web app - - - text\n\n<13>no form\nno priority\n<13>1 - - "+long+"\n<1>unended").Close()
	flumetest.Expect(t, c,
		"app - - - text | Facility=20 Severity=5 host=web priority=165 timestamp=1724501655000 version=1",
		"<13>no form | Facility=1 Severity=5",
		"no priority | Facility=0 Severity=0 flume.syslog.status=Invalid",
		long+" | Facility=1 Severity=5 priority=13 version=1",
		"<1>unended | Facility=0 Severity=1")
}

func TestAStatedEventSizeCutsLines(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(listen("syslogtcp", port, "eventSize 10")...))
	flumetest.Dial(t, "tcp", port, "<1>0123456789\n")
	flumetest.Expect(t, c, "<1>0123456 | Facility=0 Severity=1 flume.syslog.status=Incomplete", "789 | Facility=0 Severity=0 flume.syslog.status=Invalid")
}

func TestSyslogUDP(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(listen("syslogudp", port, "keepFields hostname priority", "clientIPHeader ip")...))
	flumetest.Dial(t, "udp", port, "<13>1 - web first\nsecond")
	flumetest.Expect(t, c, "<13>web first | Facility=1 Severity=5 host=web ip=127.0.0.1 priority=13 version=1")
	c.DeadLetters(1)
}

func TestMultiport(t *testing.T) {
	first, second := plugintest.FreePort(t), plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source("@type flume_multiport_syslogtcp", "host 127.0.0.1", "portHeader port",
		fmt.Sprint("ports ", first, " ", second), fmt.Sprint("charset.port.", second, " ISO-8859-1")))
	flumetest.Dial(t, "tcp", first, "<13>1 2024-08-24T05:14:15.5+01:00 caf\xe9 text\n")
	c.Await(1)
	flumetest.Dial(t, "tcp", second, "<13>1 2024-08-24T05:14:15.5+01:00 caf\xe9 text\n")
	flumetest.Expect(t, c,
		fmt.Sprint("<13>1 2024-08-24T05:14:15.5+01:00 caf\ufffd text | flume.syslog.status=Invalid port=", first),
		fmt.Sprint("text | Facility=1 Priority=13 Severity=5 Version=1 host=café port=", second, " timestamp=1724472855500"))
}

func TestAMissingYearPutsATimeAtMostAMonthAhead(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source("@type flume_multiport_syslogtcp", "host 127.0.0.1", fmt.Sprint("ports ", port)))
	conn := flumetest.Dial(t, "tcp", port, "")
	for i, days := range []int{-300, -45, 0, 20} {
		at := time.Now().UTC().AddDate(0, 0, days)
		fmt.Fprintf(conn, "<13>%s web text\n", at.Format(time.Stamp))
		if got := c.Await(i + 1)[i].Time.Sec; got != at.Unix() {
			t.Errorf("%v was read as %v", at, time.Unix(got, 0).UTC())
		}
	}
}

func TestAFullChannelHoldsTheSenderBack(t *testing.T) {
	const count = 2000
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, "<source>\n"+strings.Join(listen("syslogtcp", port), "\n")+`
		</source>
		<match **>
			@type flume_memory
			capacity 10
			<group>
				<sink k>
					@type flume_file_roll
					sink.directory @DIR@/out
				</sink>
			</group>
		</match>`)
	conn := flumetest.Dial(t, "tcp", port, "")
	go fmt.Fprint(conn, strings.Repeat("<13>1 - web text\n", count))
	c.Until("the channel is full", func() bool { return strings.Contains(c.Log(), "the buffer is full") })
	flumetest.Write(t, c, "out/.keep", "")
	c.Flush()
	c.Until("all are delivered", func() bool { return c.Status("flume_memory").Delivered == count })
}
