package httpclient

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/quickio"
	"github.com/runnel-log/runnel/plugin"
)

func serve(t *testing.T, handle http.HandlerFunc) *url.URL {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	u, _ := url.Parse(server.URL + "/secret-path?token=secret")
	return u
}

func post(t *testing.T, o Options, r Request) error {
	t.Helper()
	c := New(o)
	defer c.CloseIdle()
	r.Method = http.MethodPost
	return c.Do(t.Context(), r, nil)
}

// A spy is a body that notes how it is read.
type spy struct {
	*bytes.Reader
	copied int
	target io.Writer
}

type spyBody struct{ *spy }

func (b spyBody) Reader() io.Reader { return b.spy }

func (s *spy) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	s.copied += n
	return n, err
}

func (s *spy) WriteTo(w io.Writer) (int64, error) {
	s.target = w
	return s.Reader.WriteTo(w)
}

func TestBodyWritesItselfToTheSocket(t *testing.T) {
	want := bytes.Repeat([]byte("0123456789"), 100_000)
	u := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if got, _ := io.ReadAll(r.Body); !bytes.Equal(got, want) || r.ContentLength != int64(len(want)) {
			t.Errorf("got %d bytes, announced as %d", len(got), r.ContentLength)
		}
	})
	body := spyBody{&spy{Reader: bytes.NewReader(want)}}
	if err := post(t, Options{}, Request{URL: u, Body: body}); err != nil {
		t.Fatal(err)
	}
	if _, direct := body.target.(*quickio.Conn); !direct || body.copied > 0 {
		t.Errorf("%d bytes were copied, and the rest went to a %T", body.copied, body.target)
	}
}

// The race detector sees it if the transport still reads the body when Do has returned.
func TestBodyIsFreeAfterAnEarlyAnswer(t *testing.T) {
	release := make(chan struct{})
	u := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "0")
		w.WriteHeader(http.StatusRequestEntityTooLarge)
		w.(http.Flusher).Flush()
		<-release
	})
	defer close(release)
	body := spyBody{&spy{Reader: bytes.NewReader(make([]byte, 32<<20))}}
	err := post(t, Options{KeepAlive: true}, Request{URL: u, Body: body})
	body.Reset(nil)
	if !errors.Is(Verdict(err, Transient), plugin.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestGzip(t *testing.T) {
	u := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		z, err := gzip.NewReader(r.Body)
		if err != nil {
			t.Error(err)
			return
		}
		if got, _ := io.ReadAll(z); string(got) != "text" || r.Header.Get("Content-Encoding") != "gzip" {
			t.Errorf("got %q with %v", got, r.Header)
		}
	})
	if err := post(t, Options{}, Request{URL: u, Body: Bytes("text"), Gzip: new(compress.GzipFastest)}); err != nil {
		t.Fatal(err)
	}
}

func TestRedirectIsNotFollowedAndErrorsHoldNoSecret(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	u := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.String(), http.StatusTemporaryRedirect)
	})
	u.User = url.UserPassword("ann", "secret")
	err := post(t, Options{}, Request{URL: u, Header: http.Header{"Authorization": {"secret"}}, Body: Bytes("x")})
	if Status(err) != http.StatusTemporaryRedirect || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestSilentServerTimesOut(t *testing.T) {
	u := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	err := post(t, Options{AnswerTimeout: 20 * time.Millisecond}, Request{URL: u})
	if err == nil || plugin.IsPermanent(Verdict(err, Transient)) {
		t.Errorf("got %v", err)
	}
}

func TestHugeTimeoutDoesNotOverflow(t *testing.T) {
	u := serve(t, func(http.ResponseWriter, *http.Request) {})
	if err := post(t, Options{AnswerTimeout: math.MaxInt64 / 2}, Request{URL: u}); err != nil {
		t.Error(err)
	}
}

func TestKeepAliveSurvivesAnUnreadAnswer(t *testing.T) {
	for keepAlive, want := range map[bool]int32{true: 1, false: 3} {
		var connections atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(make([]byte, 500_000))
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.Start()
		u, _ := url.Parse(server.URL)
		c := New(Options{KeepAlive: keepAlive})
		for range 3 {
			if err := c.Do(t.Context(), Request{Method: http.MethodGet, URL: u}, nil); err != nil {
				t.Error(err)
			}
		}
		server.Close()
		if got := connections.Load(); got != want {
			t.Errorf("keep-alive %v: %d connections, want %d", keepAlive, got, want)
		}
	}
}

func TestVerdict(t *testing.T) {
	for code, permanent := range map[int]bool{301: true, 400: true, 401: true, 408: false, 429: false, 500: false, 504: false} {
		if got := plugin.IsPermanent(Verdict(&StatusError{Code: code}, Transient)); got != permanent {
			t.Errorf("%d: permanent is %v", code, got)
		}
	}
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "99999": maxRetryAfter, "Fri, 01 Jan 2100 00:00:00 GMT": maxRetryAfter,
		"Thu, 01 Jan 1998 00:00:00 GMT": 0, "-1": 0, "soon": 0,
	} {
		var got time.Duration
		err := Verdict(&StatusError{Code: 429, RetryAfter: retryAfter(header)}, Transient)
		if delayed, ok := errors.AsType[*plugin.Delayed](err); ok {
			got = delayed.Wait
		}
		if got != want {
			t.Errorf("Retry-After %s: waits %v, want %v", header, got, want)
		}
	}
}

func TestSetHeaderRefusesWhatCannotBeSent(t *testing.T) {
	for name, value := range map[string]string{"": "secret", "a b": "secret", "X": "secret\r\nY: 1"} {
		if err := SetHeader(http.Header{}, name, value); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", name, err)
		}
	}
}
