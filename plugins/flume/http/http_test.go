package http_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/http"
)

func source(port int, more ...string) []string {
	return append(more, "@type flume_http", "bind 127.0.0.1", fmt.Sprint("port ", port))
}

func request(t *testing.T, port int, method, target, contentType, body string) int {
	r, _ := http.NewRequest(method, fmt.Sprint("http://127.0.0.1:", port, target), strings.NewReader(body))
	r.Header.Set("Content-Type", contentType)
	answer, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Error(err)
		return 0
	}
	defer answer.Body.Close()
	return answer.StatusCode
}

func TestARequestGivesAllItsEventsOrNone(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(source(port, "handler.maxBlobLength 10000")...))
	for _, test := range []struct {
		method, charset, body string
		status                int
	}{
		{"POST", "", "[" + strings.Repeat(`{"body":"x"},`, 500) + `{"body":[]}]`, 400},
		{"POST", "", `{"body":"not in an array"}`, 400},
		{"POST", "", `[{"body":"x"}] more`, 400},
		{"POST", "", `[{"body":"\x"}]`, 400},
		{"POST", "", `[{"other":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}]`, 400},
		{"POST", "", "", 500},
		{"POST", "", `[{"body":"x"},null]`, 500},
		{"POST", "; charset=ISO-8859-1", `[{}]`, 500},
		{"POST", "", "[" + strings.Repeat(" ", 10000) + "]", 413},
		{"PUT", "", `[{}]`, 405},
		{"POST", "", "[]", 200},
		{"POST", "; charset=UTF-8", "\ufeff" + `[{"headers":{"a":1.50,"none":null},"b\u006fdy":"\u00e9\ud83d\ude00\t"}]`, 200},
		{"GET", "", `[{body:'lenient'}]`, 200},
		{"POST", "; charset=utf-32", "\xff\xfe\x00\x00" + strings.Join(strings.Split("[{body:a}]", ""), "\x00\x00\x00") + "\x00\x00\x00", 200},
	} {
		if got := request(t, port, test.method, "/", "application/json"+test.charset, test.body); got != test.status {
			t.Errorf("%s %.40q got %d, want %d", test.method, test.body, got, test.status)
		}
	}
	flumetest.Expect(t, c, "é😀\t | a=1.50", "lenient", "\x00\x00\x00a")
}

func TestBlobHandlers(t *testing.T) {
	port := plugintest.FreePort(t)
	c := plugintest.Start(t, flumetest.Source(source(port, "handler org.apache.flume.source.http.BLOBHandler", "handler.mandatoryParameters a")...))
	if without, with := request(t, port, "POST", "/?b=1", "text/csv", "no"), request(t, port, "POST", "/?a=x%2By&a=2", "text/csv", "1,2\n"); without != 500 || with != 200 {
		t.Errorf("got %d and %d", without, with)
	}
	port = plugintest.FreePort(t)
	if err := c.Reload(flumetest.Source(source(port, "handler org.apache.flume.sink.solr.morphline.BlobHandler")...)); err != nil {
		t.Fatal(err)
	}
	request(t, port, "POST", "/", "text/csv", "3")
	flumetest.Expect(t, c, "1,2\n | a=x+y", "3 | Content-Type=text/csv")
}

func TestEventsThatAreNotStoredGet503(t *testing.T) {
	port, status := plugintest.FreePort(t), make(chan int)
	gate, config := flumetest.NewGate(t, source(port)...)
	c := plugintest.Start(t, config)
	go func() { status <- request(t, port, "POST", "/", "application/json", "[{}]") }()
	c.Await(1)
	gate.Open(errors.New("the disk is full"))
	if <-status != 503 {
		t.Error("the request was not refused")
	}
}

// Each body lists the statuses that its attempts get.
func TestTheSinkRollsBackAsItIsTold(t *testing.T) {
	var mu sync.Mutex
	var got []string
	attempts := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		status, _ := strconv.Atoi(strings.Fields(string(body))[attempts[string(body)]])
		if user, password, _ := r.BasicAuth(); r.Header.Get("Content-Type") != "a/b" || user != "me" || password != "pw" {
			t.Errorf("the headers are %v", r.Header)
		}
		got = append(got, strconv.Itoa(status))
		attempts[string(body)]++
		w.WriteHeader(status)
	}))
	defer server.Close()
	c := plugintest.Start(t, flumetest.Sink("@type flume_http", "endpoint "+strings.Replace(server.URL, "//", "//me:pw@", 1),
		"contentTypeHeader a/b", "rollback.4XX false", "rollback.429 true", "rollback.202 true"))
	flumetest.Send(t, c, "200", "", "404", "503 429 202 204", "201")
	c.Until("three are delivered", func() bool { return c.Status("flume_http").Delivered == 3 })
	if letters := flumetest.Texts(c.DeadLetters(1)); !slices.Equal(letters, []string{"404"}) {
		t.Errorf("the dead letters are %q", letters)
	}
	mu.Lock()
	defer mu.Unlock()
	if want := "200 404 503 429 202 204 201"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
