package tcp_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/message"
	"github.com/runnel-log/runnel/plugin/plugintest"
	"github.com/runnel-log/runnel/plugin/server/servertest"
	_ "github.com/runnel-log/runnel/plugins/input/tcp"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
)

const (
	asJSON = "tag t\n<parse>\n@type json\n</parse>\n"
	asText = "tag t\n<parse>\n@type none\n</parse>\n"
)

func start(t *testing.T, settings string) (*plugintest.Collector, *servertest.Conn) {
	c := plugintest.Start(t, servertest.Config("tcp", settings))
	return c, servertest.Dial(t, c, "tcp")
}

func numbered(count int, padding string) (lines string, events []string) {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, "%d%s\n", n, padding)
		events = append(events, fmt.Sprintf(`t {"message":"%d%s"}`, n, padding))
	}
	return text.String(), events
}

func TestBusyConnectionKeepsItsOrder(t *testing.T) {
	for _, padding := range []string{"", strings.Repeat("x", 70)} {
		c, conn := start(t, asText)
		lines, events := numbered(30_000, padding)
		conn.Send(lines).Finish()
		servertest.WantEvents(t, c, events...)
	}
}

func TestStopKeepsWhatWasAlreadySent(t *testing.T) {
	c, conn := start(t, asText)
	lines, events := numbered(1000, "")
	conn.Send(lines)
	c.Stop()
	servertest.WantEvents(t, c, events...)
}

func TestUnparsedLineIsADeadLetterAndBlankOnesAreSkipped(t *testing.T) {
	c, conn := start(t, asJSON)
	conn.Send("{\"n\":1}\r\n\r\n\nnot json\n{\"n\":2}").Finish()
	servertest.WantEvents(t, c, `t {"n":1}`, `t {"n":2}`)
	if dead := c.DeadLetters(1); len(dead) != 1 || dead[0].Record != `{"unmatched_line":"not json"}` {
		t.Errorf("the dead letters are %v", dead)
	}
}

func TestFragmentAtAStopIsADeadLetter(t *testing.T) {
	t.Parallel()
	c, conn := start(t, asText)
	conn.Send("whole\nhal")
	c.Stop()
	servertest.WantEvents(t, c, `t {"message":"whole"}`)
	if dead := c.DeadLetters(1); dead[0].Record != `{"unmatched_line":"hal"}` {
		t.Errorf("the dead letters are %v", dead)
	}
}

func TestLongMessageIsDroppedAndCounted(t *testing.T) {
	for settings, limit := range map[string]int{"message_length_limit 100k": 100 << 10, "": message.DefaultLimit} {
		c, conn := start(t, asText+settings)
		longest := strings.Repeat("x", min(limit, 1<<20))
		conn.Send(longest+"\n", strings.Repeat("y", limit+1)+"\n", "after\n").Finish()
		servertest.WantEvents(t, c, `t {"message":"`+longest+`"}`, `t {"message":"after"}`)
		if dropped := c.Status("tcp").Dropped; dropped != 1 {
			t.Errorf("%d drops were counted", dropped)
		}
	}
}

func TestExtractAndSenderKeys(t *testing.T) {
	c, conn := start(t, `tag t
		source_address_key peer
		source_host_key name
		<parse>
			@type json
			estimate_current_event false
		</parse>
		<extract>
			tag_key service
			time_key at
		</extract>`)
	conn.Send(`[{"service":"mail","at":1700000000},{"n":2}]`).Finish()
	const sender = `"peer":"127.0.0.1","name":"localhost"}`
	servertest.WantEvents(t, c, `mail {`+sender, `t {"n":2,`+sender)
	if got := c.Captured()[0].Time.Sec; got != 1700000000 {
		t.Errorf("the time is %d", got)
	}
}

func TestSecurityAdmitsOnlyListedClients(t *testing.T) {
	for network, events := range map[string]int{"127.0.0.0/8": 1, "192.0.2.0/24": 0} {
		c, conn := start(t, asText+"<security>\n<client>\nnetwork "+network+"\n</client>\n</security>")
		conn.Send("hello\n").Finish()
		if got := len(c.Captured()); got != events {
			t.Errorf("with %s, %d events arrived", network, got)
		}
	}
}

func TestTLS(t *testing.T) {
	c, conn := start(t, asText+"<transport tls>\ninsecure true\ngenerate_private_key_length 1024\n</transport>")
	lines, events := numbered(30_000, "")
	secure := tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
	if _, err := io.WriteString(secure, lines); err != nil {
		t.Fatal(err)
	}
	secure.Close()
	servertest.WantEvents(t, c, events...)
}

func TestReloadsLoseNothing(t *testing.T) {
	c, conn := start(t, asText)
	lines, events := numbered(20_000, "")
	for ; lines != ""; lines = lines[min(len(lines), 9973):] {
		conn.Send(lines[:min(len(lines), 9973)])
		changed := fmt.Sprint(asText, "message_length_limit ", 100+len(lines)) // so that the input is replaced
		if err := c.Reload(servertest.Config("tcp", changed)); err != nil {
			t.Fatal(err)
		}
	}
	servertest.WantEvents(t, c, events...)
}

func TestRefusedSettings(t *testing.T) {
	for settings, complaint := range map[string]string{
		"tag t":                                  "<parse>",
		asText + `delimiter ""`:                  "must not be empty",
		asText + "message_length_limit 0":        "at least 1",
		asText + "port 70000":                    "65535",
		asText + "<security>\n</security>":       "<client>",
		asText + "<transport udp>\n</transport>": "not udp",
		asText + "<transport tls>\n</transport>": "needs a certificate",
	} {
		if _, err := plugintest.Build[plugin.Input](plugin.KindInput, "@type tcp\n"+settings); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%q gives %v, want %q", settings, err, complaint)
		}
	}
}
