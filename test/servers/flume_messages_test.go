//go:build servers && linux

package servers

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

// Flume carries the priority and the version of one message over to the next that has none, so those without come first.
func syslogSamples() string {
	today := time.Now().UTC().Format(time.Stamp)
	return strings.Join([]string{
		"no priority at all",
		"<>empty priority",
		"<1234>too long a priority, and more text",
		"<13>neither of the two forms has this",
		"<13>" + today + " web-1 app: ends in a carriage return\r",
		"<34>" + today + " web-1.example su[12]: 'su root' failed  for café",
		"<0>1 " + today + " 10.0.0.1 with a version",
		"<165>1 2024-08-24T05:14:15Z host app 1 ID47 [a b=\"c\"] structured",
		"<165>1 2024-08-24T05:14:15-07:30 host app - - - with an offset",
		"<165>1 2024-08-24T05:14:15.000003-07:00 host app - - - microseconds",
		"<165>1 2024-08-24T05:14:15.5Z host app - - - a tenth",
		"<165>1 2024-08-24T05:14:15.123+02:00 - app - - - no host",
		"<165>1 2024-08-24T05:14:15Z host ",
		"<165>1 2024-08-24T05:14:15Z host the end",
	}, "\n") + "\n"
}

// The same agent gets the same messages on Flume and on runnel, with the odd ones that show how they are parsed.
func TestSourcesParseAsFlumeDoes(t *testing.T) {
	samples := syslogSamples()
	const end = "the end"
	cases := map[string]struct{ source, text string }{
		"tcp":       {"type=syslogtcp clientIPHeader=ip", samples},
		"tcpKept":   {"type=syslogtcp keepFields=priority~version~timestamp~hostname", "<13>1 - - - - - all absent\n<13>1 2024-08-24T05:14:15 h no zone\n" + "<165>" + strings.SplitN(samples, "<165>", 2)[1]},
		"tcpAll":    {"type=syslogtcp keepFields=true", samples},
		"tcpCut":    {"type=syslogtcp eventSize=20", "<13>0123456789abcdefghijklmnopqrstuvwxyz and on\n<13>exactly twenty b\n\n<1>the end\n"},
		"udp":       {"type=syslogudp", samples},
		"multi":     {"type=multiport_syslogtcp clientIPHeader=ip", samples},
		"multiKept": {"type=multiport_syslogtcp keepFields=timestamp,hostname", samples},
		"netcat":    {"type=netcat bind=127.0.0.1 ack-every-event=false", "one\r\n\ncafé\nthe end\n"},
		"json": {"type=http bind=127.0.0.1", httpPost("/any/path", "application/json", `[{"headers":{"a":"1","n":1.50,"t":true},"body":"caf\u00e9 \ud83d\ude00\n\"x\""},
			{}, {"body":null,"other":[1,{"x":2}]}, {'body':'single'}, {headers:{k:v},body:bare}, {headers:{host:h,timestamp:1}}, {headers:{z:1,y:2,host:3,file:4}}, /* a comment */ {"body":"the end"}]`)},
		"blob": {"type=http bind=127.0.0.1 handler=org.apache.flume.source.http.BLOBHandler handler.mandatoryParameters=a",
			httpPost("/?a=1&a=2&b=x%20y+z&c", "application/x-www-form-urlencoded", "k=v\x00\xff\nthe end")},
	}
	results := map[string][]string{}
	for _, run := range []func(testing.TB, string, string, ...string) *process{startFlume, startRunnelAsFlume} {
		dir, ports := t.TempDir(), map[string]int{}
		var agent agentFile
		for name, c := range cases {
			ports[name] = freePort(t)
			agent.flow(name, fmt.Sprintf("%s host=127.0.0.1 port=%d ports=%[2]d", c.source, ports[name]), roomyChannel, rollInto(t, dir, name))
		}
		p := run(t, dir, agent.String(), "TZ=Asia/Tokyo")
		for name, c := range cases {
			network, pieces := "tcp", []string{c.text}
			if name == "udp" {
				network, pieces = "udp", strings.SplitAfter(strings.TrimSuffix(c.text, "\n"), "\n")
				p.await(t, func() error { return udpIsBound(ports[name]) })
			} else {
				p.awaitPort(t, ports[name])
			}
			conn, err := net.Dial(network, fmt.Sprint("127.0.0.1:", ports[name]))
			must(t, err)
			defer conn.Close()
			for _, piece := range pieces {
				_, err = io.WriteString(conn, piece)
				must(t, err)
			}
		}
		for name := range cases {
			results[name] = append(results[name], p.awaitRolled(t, dir, name, end))
		}
		p.kill()
	}
	for name, both := range results {
		if both[0] != both[1] {
			t.Errorf("%s: Flume gives\n%s\nrunnel gives\n%s", name, both[0], both[1])
		}
	}
}

func httpPost(target, contentType, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: h\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", target, contentType, len(body), body)
}

func udpIsBound(port int) error {
	table, err := os.ReadFile("/proc/net/udp")
	if err == nil && !strings.Contains(string(table), fmt.Sprintf(" 0100007F:%04X ", port)) {
		err = fmt.Errorf("nothing listens on UDP port %d", port)
	}
	return err
}
