package gelf_test

import (
	"bytes"
	"compress/zlib"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	"github.com/runnel-log/runnel/plugin/tlsconf/tlstest"
	_ "github.com/runnel-log/runnel/plugins/output/gelf"
)

var noon = event.Time{Sec: 1700000000, Nsec: 123_600_000}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T, address net.Addr, settings string, records ...string) *plugintest.Collector {
	_, port, _ := net.SplitHostPort(address.String())
	c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<match>\n@type gelf\nhost 127.0.0.1\nport "+port+"\n"+settings+
		"\n<buffer>\nflush_mode immediate\nretry_wait 0.01\n</buffer>\n</match>")
	if err := c.Send("app", noon, records...); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestMessages(t *testing.T) {
	const stamp = `"_tag":"app","timestamp":1700000000.124,`
	own := `"host":"` + must(os.Hostname()) + `",`
	for _, test := range []struct{ settings, record, want string }{
		{"", `{"message":"hi","level":"Warning","host":"h","_x":1,"none":null,"file":"a.go"}`, own + `"level":4,` + stamp + `"_host":"h","_x":1,"file":"a.go","short_message":"hi"`},
		{"use_record_host true", `{"host":"h","level":"fatal","message":"","log":"x"}`, `"host":"h","level":1,` + stamp + `"_level":"fatal","_message":"","short_message":"x"`},
		{"use_record_host true", `{"host":"","level":3,"a":{"b":[1]}}`, own + `"level":3,` + stamp + `"_host":"","_a":{"b":[1]},"short_message":"(no message)"`},
		{"add_msec_time true", `{"msec":"050","level":"emerg","short_message":"s"}`, own + `"level":1,"_tag":"app","timestamp":1700000000.05,"short_message":"s"`},
	} {
		encode := plugintest.EncodeLoop(t, plugintest.MustBuild[plugin.BufferedOutput](t, plugin.KindOutput, "@type gelf\nhost 127.0.0.1\n"+test.settings), "app", noon, test.record)
		if got, want := string(encode()), `{"facility":"fluentd","protocol":0,"version":"1.0",`+test.want+"}\x00"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if n := testing.AllocsPerRun(100, func() { encode() }); n > 0 {
			t.Errorf("%s: %v allocations", test.record, n)
		}
	}
}

func noise(n int) string {
	raw := make([]byte, n/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw)
	return hex.EncodeToString(raw)
}

func TestUDPSendsPiecesAndRejectsWhatCannotFit(t *testing.T) {
	server := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer server.Close()
	long := noise(9000)
	c := start(t, server.LocalAddr(), "", `{"log":"`+noise(400_000)+`"}`, `{"log":"`+long+`"}`)

	_ = server.SetDeadline(time.Now().Add(time.Minute))
	var packed []byte
	for i, count, datagram := 0, 1, make([]byte, 2000); i < count; i++ {
		n, _, err := server.ReadFrom(datagram)
		count = int(datagram[11])
		if err != nil || n > 1432 || !bytes.HasPrefix(datagram, []byte{0x1e, 0x0f}) || int(datagram[10]) != i {
			t.Fatalf("piece %d: % x (%v)", i, datagram[:12], err)
		}
		packed = append(packed, datagram[12:n]...)
	}
	if message := must(io.ReadAll(must(zlib.NewReader(bytes.NewReader(packed))))); !bytes.HasSuffix(message, []byte(`"short_message":"`+long+`"}`)) {
		t.Errorf("got %.200s", message)
	}
	if reason := c.DeadLetters(1)[0].Reason; !strings.Contains(reason, "use protocol tcp") {
		t.Error(reason)
	}
}

func TestTCPSendsAgainAfterAReset(t *testing.T) {
	server := must(net.Listen("tcp", "127.0.0.1:0"))
	defer server.Close()
	start(t, server.Addr(), "protocol tcp", `{"log":"a"}`, `{"log":"b"}`)

	first := must(server.Accept()).(*net.TCPConn)
	_ = first.SetLinger(0)
	first.Close()
	wantMessages(t, server, 2)
}

func TestTLS(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	pair := authority.Issue(t, "127.0.0.1")
	server := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(pair.CertPath, pair.KeyPath))}}))
	defer server.Close()
	start(t, server.Addr(), fmt.Sprintf("protocol tcp\ntls true\ntls_options {\"ca\":%q}", authority.CertPath), `{"log":"a"}`)
	wantMessages(t, server, 1)
}

func wantMessages(t *testing.T, server net.Listener, n int) {
	conn := must(server.Accept())
	defer conn.Close()
	if got := string(must(io.ReadAll(conn))); strings.Count(got, "}\x00") != n || strings.Count(got, `"protocol":1`) != n {
		t.Errorf("got %q", got)
	}
}

func TestTLSOverUDPIsRefused(t *testing.T) {
	if _, err := plugintest.Build[plugin.BufferedOutput](plugin.KindOutput, "@type gelf\nhost 127.0.0.1\ntls true"); err == nil || !strings.Contains(err.Error(), "unencrypted") {
		t.Errorf("got %v", err)
	}
}
