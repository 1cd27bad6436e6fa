package avro_test

import (
	"cmp"
	"compress/zlib"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/avro"
)

func source(port int, more ...string) []string {
	return append(more, "@type flume_avro", "bind 127.0.0.1", fmt.Sprint("port ", port))
}

func sink(port int, more ...string) string {
	return flumetest.Sink(append(more, "@type flume_avro", "hostname 127.0.0.1", fmt.Sprint("port ", port))...)
}

func call(serial uint32, bodies ...string) string {
	var events []byte
	for _, body := range bodies {
		events = avro.AppendEvent(events, nil, nil, []byte(body))
	}
	return string(avro.AppendBatch(nil, serial, serial == 1, len(bodies), events))
}

func answer(conn io.Reader, first bool) error {
	frames := avro.FrameReader{From: conn, Limit: 1 << 20}
	if _, err := frames.Next(); err != nil {
		return err
	}
	message, err := io.ReadAll(&frames)
	return cmp.Or(err, avro.ReadAnswer(message, first))
}

// keystore writes a PKCS #12 file with a new key, whose password is "secret".
func keystore(t *testing.T) string {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	cert := &x509.Certificate{Subject: pkix.Name{CommonName: "elsewhere"}, NotAfter: time.Now().Add(time.Hour)}
	der, _ := x509.CreateCertificate(rand.Reader, cert, cert, key.Public(), key)
	cert, _ = x509.ParseCertificate(der)
	data, err := pkcs12.Modern2023.Encode(key, cert, nil, "secret")
	path := filepath.Join(t.TempDir(), "key.p12")
	if err := errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSinkToSource(t *testing.T) {
	store := keystore(t)
	serving, trusting := "ssl true\nkeystore-password secret\nkeystore "+store, "ssl true\ntruststore-password secret\ntruststore "+store
	const deflate = "\ncompression-type DEFLATE"
	for _, way := range [][2]string{{}, {deflate, deflate}, {serving, trusting}, {serving + deflate, trusting + deflate}} {
		port := plugintest.FreePort(t)
		receiver := plugintest.Start(t, flumetest.Source(source(port, way[0])...))
		events := []string{"a | k=v x=", "", strings.Repeat("long", 100_000)}
		flumetest.Send(t, plugintest.Start(t, sink(port, way[1], "batch-size 2")), events...)
		flumetest.Expect(t, receiver, events...)
	}
}

func TestAnUntrustedServerGetsNothing(t *testing.T) {
	port := plugintest.FreePort(t)
	receiver := plugintest.Start(t, flumetest.Source(source(port, "ssl true", "keystore-password secret", "keystore "+keystore(t))...))
	for _, trust := range []string{"", "truststore-password secret\ntruststore " + keystore(t)} {
		c := plugintest.Start(t, sink(port, "ssl true", trust))
		flumetest.Send(t, c, "a")
		c.Until("the certificate is refused", func() bool { return strings.Contains(c.Log(), "x509: ") })
		c.Stop()
	}
	flumetest.Expect(t, receiver)
}

func TestAWrongPasswordStopsTheStart(t *testing.T) {
	err := plugintest.New(t).TryStart(flumetest.Source(source(0, "ssl true", "keystore-password hunter2", "keystore "+keystore(t))...))
	if err == nil || !strings.Contains(err.Error(), "password") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestCompressionInsideTLSAsOlderFlumeHasIt(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(source(port, "ssl true", "keystore-password secret", "keystore "+keystore(t), "compression-type deflate")...))
	w := zlib.NewWriter(tls.Client(flumetest.Dial(t, "tcp", port, ""), &tls.Config{InsecureSkipVerify: true}))
	if _, err := io.WriteString(w, call(1, "a")); errors.Join(err, w.Flush()) != nil {
		t.Fatal("cannot send")
	}
	flumetest.Expect(t, c, "a")
}

func TestOnlySafeEventsAreOK(t *testing.T) {
	port := plugintest.FreePort(t)
	gate, config := flumetest.NewGate(t, source(port)...)
	c := plugintest.Start(t, config)
	conn := flumetest.Dial(t, "tcp", port, call(1, "a")+call(2, "b"))
	c.Await(1)
	gate.Open(errors.New("the disk is full"))
	if first, second := answer(conn, true), answer(conn, false); !errors.Is(first, avro.ErrRefused) || second != nil {
		t.Errorf("the answers are %v and %v", first, second)
	}
}

func TestBadInputEndsOnlyItsOwnConnection(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(source(port)...))
	good, damaged := flumetest.Dial(t, "tcp", port, ""), []byte(call(1, "sound", "x"))
	damaged[len(damaged)-3] = 0x7e // the last body claims more than there is
	for _, text := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x00\x00\x01\x00\x00\x00\x01\x7f\xff\xff\xff", string(damaged)} {
		if rest, err := io.ReadAll(flumetest.Dial(t, "tcp", port, text)); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%.20q got %q, %v", text, rest, err)
		}
	}
	fmt.Fprint(good, call(1, "good"))
	flumetest.Expect(t, c, "good")
}

func TestIPFilter(t *testing.T) {
	for rules, admitted := range map[string]bool{
		"allow:ip:127.*,deny:ip:*": true, "allow:name:localhost, deny:ip:*": true, "deny:ip:10.*": true,
		"deny:ip:127.0.0.?,allow:ip:*": false, "allow:ip:127.0.0,deny:name:*": false,
	} {
		port := plugintest.FreePort(t)
		plugintest.Start(t, flumetest.Source(source(port, "ipFilter true", "ipFilterRules "+rules)...))
		conn := flumetest.Dial(t, "tcp", port, "")
		fmt.Fprint(conn, call(1, "a"))
		if err := answer(conn, true); (err == nil) != admitted {
			t.Errorf("%s: %v", rules, err)
		}
	}
}

// The server takes one call, refuses one, leaves one unanswered, and takes the rest.
func TestOnlyUnacknowledgedBatchesAreSentAgain(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	c := plugintest.Start(t, sink(listener.Addr().(*net.TCPAddr).Port, "batch-size 2"))
	flumetest.Send(t, c, "a", "b", "c", "d", "e")
	var got []string
	for _, fates := range [][]string{{"ok", "refuse"}, {"close"}, {"ok", "ok"}} {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		frames := avro.FrameReader{From: conn, Limit: 1 << 20}
		for i, fate := range fates {
			serial, _ := frames.Next()
			message, _ := io.ReadAll(&frames)
			request, _ := avro.ReadCall(message, i == 0)
			got = append(got, "")
			for _, body := range request.Events(event.NewBatch()) {
				got[len(got)-1] += string(body)
			}
			if fate != "close" {
				_, _ = conn.Write(request.AppendAnswer(nil, serial, fate == "ok"))
			}
		}
		conn.Close()
	}
	c.Until("all are delivered", func() bool { return c.Status("flume_avro").Delivered == 5 })
	if want := []string{"ab", "cd", "cd", "cd", "e"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAConnectionThatClosedWhileIdleIsNoFailure(t *testing.T) {
	port := plugintest.FreePort(t)
	config := flumetest.Source(source(port)...)
	receiver, c := plugintest.Start(t, config), plugintest.Start(t, sink(port))
	flumetest.Send(t, c, "a")
	c.Until("it is delivered", func() bool { return c.Status("flume_avro").Delivered == 1 })
	receiver.Stop()
	receiver.Start(config)
	flumetest.Send(t, c, "b")
	flumetest.Expect(t, receiver, "a", "b")
	if c.Status("flume_avro").Buffer.Retries > 0 {
		t.Error("the write failed")
	}
}
