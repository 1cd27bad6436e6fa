//go:build linux

package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/runnel-log/runnel/lib/compress"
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
	return func(r *rig, events [][]byte) func() error {
		var bodies [][]byte
		for batch := range slices.Chunk(events, 100) {
			body := fmt.Appendf(nil, "[%s]", bytes.Join(batch, []byte(",")))
			if gzip {
				body = compress.Append(nil, compress.Gzip, body)
			}
			bodies = append(bodies, body)
		}
		return func() error {
			for _, body := range bodies {
				request := must(http.NewRequest(http.MethodPost, "http://127.0.0.1:"+r.port+path, bytes.NewReader(body)))
				if request.Header.Set("Content-Type", "application/json"); gzip {
					request.Header.Set("Content-Encoding", "gzip")
				}
				answer, err := http.DefaultClient.Do(request)
				if err != nil {
					return err
				}
				if answer.Body.Close(); answer.StatusCode/100 != 2 {
					return errors.New(answer.Status)
				}
			}
			return nil
		}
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
	for i, event := range events {
		if _, err := write(event); err != nil {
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
