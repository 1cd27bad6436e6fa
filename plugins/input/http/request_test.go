package http

import (
	"bufio"
	"errors"
	"io"
	"net"
	nethttp "net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	"github.com/runnel-log/runnel/plugin/server"
)

// The input on a Unix socket, named by bind, since fuzzing over TCP would use up the ports.
func init() {
	plugin.RegisterInput("http_unix", "", func(env plugin.Env, c Config) (plugin.Input, error) {
		in, err := New(env, c)
		if err == nil {
			in.(*input).Server, err = server.New(env, server.Options{Endpoint: server.Endpoint{Network: "unix", Address: c.Bind}})
		}
		return in, err
	})
}

// FuzzRequest checks that whatever arrives, the answers are HTTP and the connection ends.
func FuzzRequest(f *testing.F) {
	f.Add("POST /a/b?time=1.5&x=%41 HTTP/1.1\r\nVia: a\r\nVia: b\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}")
	f.Add("POST http://h/t HTTP/1.0\nConnection: keep-alive\nExpect: 100-continue\nContent-Type: application/json\nTransfer-Encoding: chunked\n\n2;x\r\n{}\r\n0\r\nA: b\r\n\r\n")
	f.Add("OPTIONS / HTTP/1.1\r\nOrigin: https://a.example\r\nAccess-Control-Request-Method: POST\r\nAccess-Control-Request-Headers: a\r\n\r\n")

	dir, err := os.MkdirTemp("", "") // a socket's path must be short
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, "socket")}
	c := plugintest.Start(f, `<source>
		@type http_unix
		@log_level error
		bind `+socket.Name+`
		dump_error_log false
		body_size_limit 1k
		add_http_headers true
		add_query_params true
		add_remote_addr true
		cors_allow_origins https://*.example
	</source>
	<match>
		@type discard
	</match>`)

	f.Fuzz(func(t *testing.T, sent string) {
		conn, err := net.DialUnix("unix", nil, socket)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		go func() {
			_, _ = io.WriteString(conn, sent)
			_ = conn.CloseWrite()
		}()
		for answers := bufio.NewReader(conn); ; {
			if _, err := answers.Peek(1); errors.Is(err, io.EOF) {
				break
			}
			answer, err := nethttp.ReadResponse(answers, nil) //nolint:bodyclose // closing would read a body that HEAD does not have
			if err != nil {
				t.Fatal(err)
			}
			if next, _ := answers.Peek(len("HTTP/")); string(next) != "HTTP/" { // after HEAD there is no body
				_, _ = io.Copy(io.Discard, answer.Body)
			}
		}
		if log := c.Log(); strings.Contains(log, "crashed") {
			t.Fatal(log)
		}
	})
}
