// Package servertest connects tests to the listening input of a collector.
package servertest

import (
	"io"
	"net"
	"regexp"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

// Config returns a configuration that captures the events of one input, which listens on a free loopback port.
func Config(input, settings string) string {
	return "<source>\n@type " + input + "\nbind 127.0.0.1\nport 0\n" + settings + "\n</source>\n<match **>\n@type capture\n</match>\n"
}

// A Conn is a test's connection to an input.
type Conn struct {
	net.Conn
	tb testing.TB
}

// Dial connects to the input that was the last to start listening, until the test ends.
func Dial(tb testing.TB, c *plugintest.Collector, network string) *Conn {
	tb.Helper()
	found := regexp.MustCompile(`listening .*address="?([\d.:]+)`).FindAllStringSubmatch(c.Log(), -1)
	if found == nil {
		tb.Fatal("no input is listening")
	}
	conn, err := net.Dial(network, found[len(found)-1][1])
	if err == nil {
		tb.Cleanup(func() { conn.Close() })
		err = conn.SetDeadline(time.Now().Add(time.Minute))
	}
	if err != nil {
		tb.Fatal(err)
	}
	return &Conn{conn, tb}
}

// Send writes each piece by itself.
func (c *Conn) Send(pieces ...string) *Conn {
	c.tb.Helper()
	for _, piece := range pieces {
		if _, err := io.WriteString(c.Conn, piece); err != nil {
			c.tb.Fatal(err)
		}
	}
	return c
}

// Finish ends the sending on a TCP connection, and returns all that the input answers before it closes in order.
func (c *Conn) Finish() string {
	c.tb.Helper()
	if err := c.Conn.(*net.TCPConn).CloseWrite(); err != nil {
		c.tb.Fatal(err)
	}
	answer, err := io.ReadAll(c.Conn)
	if err != nil {
		c.tb.Fatal(err)
	}
	return string(answer)
}

// WantEvents waits for the given events, each written as its tag, a space and its record, and for no others.
func WantEvents(tb testing.TB, c *plugintest.Collector, want ...string) {
	tb.Helper()
	for i, e := range c.Await(len(want)) {
		if got := e.Tag + " " + e.Record; i >= len(want) {
			tb.Fatalf("event %d is one too many: %.200s", i, got)
		} else if got != want[i] {
			tb.Fatalf("event %d is\n%.200s, want\n%.200s", i, got, want[i])
		}
	}
}
