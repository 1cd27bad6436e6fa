package syslog

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/message"
	"github.com/runnel-log/runnel/plugin/plugintest"
	"github.com/runnel-log/runnel/plugin/server/servertest"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
	_ "github.com/runnel-log/runnel/plugins/parser/syslog"
)

const (
	overTCP = "<transport tcp>\n</transport>\n"
	counted = overTCP + "frame_type octet_count\n"
	asText  = "<parse>\n@type none\n</parse>\n"
)

func start(t *testing.T, settings string) *plugintest.Collector {
	return plugintest.Start(t, servertest.Config("syslog", "tag s\n"+settings))
}

func line(text string) string { return "<13>Mar  5 07:08:09 gate app: " + text }
func parsed(text string) string {
	return `s.user.notice {"host":"gate","ident":"app","message":"` + text + `"}`
}
func frame(text string) string { return fmt.Sprint(len(text), " ", text) }

func TestBothFramingsSurviveEveryCut(t *testing.T) {
	for settings, stream := range map[string]string{
		overTCP: line("one") + "\n" + line("two"),
		counted: frame(line("one")) + frame(line("two")),
	} {
		c := start(t, settings)
		var want []string
		for cut := range len(stream) {
			servertest.Dial(t, c, "tcp").Send(stream[:cut], stream[cut:]).Finish()
			want = append(want, parsed("one"), parsed("two"))
		}
		servertest.WantEvents(t, c, want...)
	}
}

func TestBrokenFramesCloseOnlyTheirConnectionAndAreKept(t *testing.T) {
	c := start(t, counted)
	good := servertest.Dial(t, c, "tcp")
	servertest.Dial(t, c, "tcp").Send(frame(line("before")) + "<13>no count").Finish()
	servertest.Dial(t, c, "tcp").Send("90 <13>half").Finish()
	good.Send(frame(line("after")))
	servertest.WantEvents(t, c, parsed("before"), parsed("after"))
	if got := fmt.Sprint(plugintest.Records(c.DeadLetters(2))); got != `[{"unmatched_line":"<13>no count"} {"unmatched_line":"90 <13>half"}]` {
		t.Errorf("the dead letters are %s", got)
	}
	if warnings := strings.Count(c.Log(), "closing a connection"); warnings != 1 {
		t.Errorf("%d warnings name a connection", warnings)
	}
}

func TestMessages(t *testing.T) {
	long := strings.Repeat("x", 9000)
	const keys = "facility_key f\npriority_key p\n"
	for name, c := range map[string]struct{ network, settings, sent, want string }{
		"a long datagram is not cut":   {"udp", "", line(long) + "\r\n", parsed(long)},
		"a stated limit cuts":          {"udp", "message_length_limit 33", line(long), parsed("xxx")},
		"but not on a connection":      {"tcp", overTCP + "message_length_limit 33", line(long) + "\n", parsed(long)},
		"the old way to choose TCP":    {"tcp", "protocol_type tcp\ndelimiter ;", line("a") + ";", parsed("a")},
		"the input reads the priority": {"udp", "<parse>\nwith_priority false\n</parse>", line("a"), parsed("a")},
		"for any other parser too":     {"udp", asText + keys, "<30>a\nb", `s.daemon.info {"message":"a\nb","p":"info","f":"daemon"}`},
		"a facility without a name":    {"udp", asText + keys, "<999>a", `s..debug {"message":"a","p":"debug","f":null}`},
		"the old way to add the peer":  {"udp", asText + "include_source_host true", "<0>a", `s.kern.emerg {"message":"a","source_host":"127.0.0.1"}`},
		"an unmatched line":            {"udp", asText + "emit_unmatched_lines true\nsource_address_key peer", "<>a", `s.unmatched {"unmatched_line":"<>a","peer":"127.0.0.1"}`},
	} {
		t.Run(name, func(t *testing.T) {
			collector := start(t, c.settings)
			servertest.Dial(t, collector, c.network).Send(c.sent)
			servertest.WantEvents(t, collector, c.want)
		})
	}
}

func TestUnparsedMessageIsADeadLetter(t *testing.T) {
	c := start(t, "")
	servertest.Dial(t, c, "udp").Send("plain words", line("next"))
	servertest.WantEvents(t, c, parsed("next"))
	if dead := c.DeadLetters(1); dead[0].Record != `{"unmatched_line":"plain words"}` {
		t.Errorf("the dead letters are %v", dead)
	}
}

func TestRefusedSettings(t *testing.T) {
	for settings, complaint := range map[string]string{
		"include_source_host true\nsource_address_key a":                    "remove one",
		"source_hostname_key h\nresolve_hostname false":                     "must be true",
		"protocol_type udp\n<transport tls>\ninsecure true\n</transport>\n": "TLS does not work over UDP",
	} {
		if _, err := plugintest.Build[plugin.Input](plugin.KindInput, "@type syslog\ntag s\n"+settings); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%q gives %v, want %q", settings, err, complaint)
		}
	}
}

// decodeOne returns a function that decodes a typical message.
func decodeOne(t testing.TB) func() {
	d := newDecoder(Config{
		Tag:         "s",
		Parser:      plugintest.MustBuild[plugin.Parser](t, plugin.KindParser, "@type syslog\nwith_priority true\nmessage_format rfc5424"),
		SeverityKey: new(event.NewKey("level")),
		SenderKeys:  message.SenderKeys{AddressKey: new(event.NewKey("peer"))},
	})
	b, from := event.NewBatch(), message.Sender{Address: netip.MustParseAddr("192.0.2.1")}
	text := []byte(`<165>1 2022-02-03T04:05:06.123456+01:00 web-1 shop 42 ORDER [meta@1 id="7"] placed an order`)
	return func() {
		b.Reset()
		d.decode(b, text, &from)
		if b.Events[0].Tag != "s.local4.notice" {
			t.Fatal(plugintest.Copy(&b.Events[0]))
		}
	}
}

func TestDecodingAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(100, decodeOne(t)); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkDecode(b *testing.B) {
	for decode := decodeOne(b); b.Loop(); {
		decode()
	}
}
