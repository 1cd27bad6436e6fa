package netcat_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/netcat"
)

func netcat(port int, more ...string) []string {
	return append(more, "@type flume_netcat", "bind 127.0.0.1", fmt.Sprint("port ", port))
}

func expectAnswers(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	_ = conn.(*net.TCPConn).CloseWrite()
	if got, _ := io.ReadAll(conn); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachLineIsAnswered(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(netcat(port)...))
	expectAnswers(t, flumetest.Dial(t, "tcp", port, "one\r\n\ntwo\nunfinished"), "OK\nOK\nOK\n")
	flumetest.Expect(t, c, "one\r", "", "two")
	if letter := c.DeadLetters(1)[0]; !strings.Contains(letter.Record, "unfinished") {
		t.Errorf("the dead letter is %v", letter)
	}
}

func TestALineThatIsNotStoredIsNotOK(t *testing.T) {
	port := plugintest.FreePort(t)
	gate, config := flumetest.NewGate(t, netcat(port)...)
	c := plugintest.Start(t, config)
	conn := flumetest.Dial(t, "tcp", port, "one\n")
	c.Await(1)
	gate.Open(errors.New("the disk is full"))
	expectAnswers(t, conn, "FAILED: the event could not be stored\n")
}

func TestTheLimitCountsCharacters(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(netcat(port, "max-line-length 4")...))
	expectAnswers(t, flumetest.Dial(t, "tcp", port, "ééé\nabcd\n"), "OK\nFAILED: Event exceeds the maximum length (4 chars, including newline)\n")
	flumetest.Expect(t, c, "ééé")
}

func TestAWideEncoding(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(netcat(port, "encoding UTF-16BE")...))
	expectAnswers(t, flumetest.Dial(t, "tcp", port, "\x01\x00\x0a\x15\x00\n"), "\x00O\x00K\x00\n")
	flumetest.Expect(t, c, "\u0100\u0a15")
}

func TestADatagramGivesItsFirstLine(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source("@type flume_netcatudp", "bind 127.0.0.1", fmt.Sprint("port ", port), "remoteAddress from"))
	conn := flumetest.Dial(t, "udp", port, "one\ntwo\n")
	flumetest.Expect(t, c, "one | from=/"+conn.LocalAddr().String())
	c.DeadLetters(1)
}
