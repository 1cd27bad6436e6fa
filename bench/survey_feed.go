//go:build linux

package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/otlp"
)

// certificateFiles returns a certificate for loopback and its key, as PEM.
var certificateFiles = sync.OnceValues(func() (certificate, key []byte) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair := server.TLS.Certificates[0]
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})
})

type sender = func(conn net.Conn, events [][]byte) error

func overTLS(send sender) sender {
	return func(conn net.Conn, events [][]byte) error {
		certificate, _ := certificateFiles()
		trusted := x509.NewCertPool()
		trusted.AppendCertsFromPEM(certificate)
		secure := tls.Client(conn, &tls.Config{RootCAs: trusted, ServerName: "127.0.0.1"})
		return send(secure, events)
	}
}

// arrays posts JSON events a hundred at a time.
func arrays(path string, gzip bool) feeder {
	header := http.Header{"Content-Type": {"application/json"}}
	if gzip {
		header.Set("Content-Encoding", "gzip")
	}
	return posts(path, header, 100, func(batch [][]byte) []byte {
		body := fmt.Appendf(nil, "[%s]", bytes.Join(batch, []byte(",")))
		if gzip {
			return compress.Append(nil, compress.Gzip, body)
		}
		return body
	})
}

// exports posts log records as OpenTelemetry's SDKs do, 512 at a time.
var exports = posts(otlp.LogsPath, http.Header{"Content-Type": {otlp.Protobuf}}, 512, func(batch [][]byte) []byte {
	records := bytes.Join(batch, nil)
	return append(otlp.AppendRequestHead(nil, nil, len(records)), records...)
})

// logRecord is a JSON line's fields in OTLP.
func logRecord(r *rand.Rand, id int) ([]byte, bool) {
	line, _ := jsonLine(r, id)
	a := new(event.Arena)
	fields := must(event.ParseJSON(a, line)).Map(a)
	body, _ := fields.Get(event.NewKey("message"))
	record := otlp.LogRecord{Time: event.TimeOf(when(id)), Body: body, Attributes: fields.Without(a, event.NewKey("message"))}
	return record.Append(nil, a), true
}

// packedRecord is a JSON line's fields in MessagePack.
func packedRecord(r *rand.Rand, id int) ([]byte, bool) {
	line, _ := jsonLine(r, id)
	a := new(event.Arena)
	return must(event.ParseJSON(a, line)).AppendMessagePack(nil, a), true
}

// posts sends the events in requests of so many, one after the other.
func posts(path string, header http.Header, size int, pack func(batch [][]byte) []byte) feeder {
	return func(r *rig, events [][]byte) func() error {
		var bodies [][]byte
		for batch := range slices.Chunk(events, size) {
			bodies = append(bodies, pack(batch))
		}
		return func() error {
			for _, body := range bodies {
				request := must(http.NewRequest(http.MethodPost, "http://127.0.0.1:"+r.port+path, bytes.NewReader(body)))
				request.Header = header
				answer, err := http.DefaultClient.Do(request)
				if err != nil {
					return err
				}
				answer.Body.Close()
				if answer.StatusCode/100 != 2 {
					return errors.New(answer.Status)
				}
			}
			return nil
		}
	}
}

// journalFiles has systemd-journal-remote store the entries, and moves its files into the followed folder.
func journalFiles(r *rig, entries [][]byte) func() error {
	var export bytes.Buffer
	for id, entry := range entries {
		fmt.Fprintf(&export, "__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n%s", when(id).UnixMicro(), id+1, entry)
	}
	store := exec.Command("/lib/systemd/systemd-journal-remote", "--output", r.path("staged", "bench.journal"), "-")
	store.Stdin = &export
	err := store.Run()
	return func() error {
		for _, file := range must(os.ReadDir(r.path("staged"))) {
			err = errors.Join(err, os.Rename(r.path("staged", file.Name()), r.path("in", file.Name())))
		}
		return err
	}
}

// datagrams sends slowly enough that the system's buffer drops none.
func datagrams(r *rig, events [][]byte) func() error {
	return func() error {
		conn, err := net.Dial("udp", "127.0.0.1:"+r.port)
		if err != nil {
			return err
		}
		defer conn.Close()
		return paced(events, 20, 2*time.Millisecond, conn.Write)
	}
}

// trickle appends a hundred lines a second to a file.
func trickle(r *rig, events [][]byte) func() error {
	file := must(os.Create(r.path("in", "app.log")))
	return func() error {
		defer file.Close()
		return paced(events, 1, 10*time.Millisecond, file.Write)
	}
}

func paced(events [][]byte, burst int, pause time.Duration, write func([]byte) (int, error)) error {
	for i, e := range events {
		if _, err := write(e); err != nil {
			return err
		}
		if i%burst == 0 {
			time.Sleep(pause)
		}
	}
	return nil
}

func overUnix(r *rig, events [][]byte) func() error {
	return func() error {
		conn, err := net.Dial("unix", r.path("socket"))
		if err != nil {
			return err
		}
		defer conn.Close()
		return sendMessages(conn, events)
	}
}
