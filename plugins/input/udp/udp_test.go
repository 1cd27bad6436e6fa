package udp_test

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
	"github.com/runnel-log/runnel/plugin/server/servertest"
	_ "github.com/runnel-log/runnel/plugins/input/udp"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
)

func TestDatagrams(t *testing.T) {
	long := strings.Repeat("x", 9000)
	for name, c := range map[string]struct{ settings, sent, want string }{
		"one line end is removed":    {"", "a\nb\n\r\n", `a\nb\n"`},
		"or kept":                    {"remove_newline false", "a\n", `a\n"`},
		"a long one is not cut":      {"", long, long + `"`},
		"a stated limit cuts":        {"message_length_limit 4", "123456", `1234"`},
		"as does its old name":       {"body_size_limit 3\nreceive_buffer_size 64k", "123456", `123"`},
		"the sender can be recorded": {"source_address_key peer\nsource_hostname_key name", "a", `a","peer":"127.0.0.1","name":"localhost"`},
	} {
		t.Run(name, func(t *testing.T) {
			collector := plugintest.Start(t, servertest.Config("udp", "tag u\n<parse>\n@type none\n</parse>\n"+c.settings))
			servertest.Dial(t, collector, "udp").Send(c.sent, c.sent)
			want := `u {"message":"` + c.want + "}"
			servertest.WantEvents(t, collector, want, want)
		})
	}
}

func TestDatagramsWaitForTheInputThatAReloadBrings(t *testing.T) {
	config := func(tag string) string { return servertest.Config("udp", "tag "+tag+"\n<parse>\n@type none\n</parse>") }
	c := plugintest.Start(t, config("first"))
	conn := servertest.Dial(t, c, "udp")
	reloaded := make(chan error)
	for _, tag := range []string{"a", "b", "c", "d", "e"} {
		go func() { reloaded <- c.Reload(config(tag)) }()
		for range 40 {
			conn.Send("hello")
		}
		if err := <-reloaded; err != nil {
			t.Fatal(err)
		}
	}
	c.Stop()
	if len(c.Captured()) != 200 {
		t.Errorf("%d of 200 events arrived", len(c.Captured()))
	}
}
