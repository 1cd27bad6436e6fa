//go:build servers && linux

package servers

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"testing"
	"time"
)

// startNginx runs nginx in dir with one server, which listens on port.
func startNginx(t testing.TB, dir string, port int, server string) {
	t.Helper()
	config := writeFile(t, dir, "nginx.conf", fmt.Sprintf(`
daemon off;
pid nginx.pid;
error_log stderr;
events {}
http {
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  server { %s }
}`, server))
	start(t, exec.Command("nginx", "-p", dir, "-c", config, "-e", "stderr")).awaitPort(t, port)
}

func TestNginxRequestsAreIndexedOnceAcrossLogrotate(t *testing.T) {
	const requests = 900
	search, dir, port := sharedOpenSearch(t, 2), sharedDir(t), freePort(t)
	startNginx(t, dir, port, fmt.Sprintf(`
    listen 127.0.0.1:%d;
    access_log access.log combined;
    location / { return 200 "hello"; }`, port))
	runnel := startRunnel(t, fmt.Sprintf(`
<source>
  @type tail
  path %[1]s/access.log
  pos_file %[1]s/access.pos
  read_from_head true
  tag nginx.access
  <parse>
    @type nginx
  </parse>
</source>
<filter nginx.**>
  @type grep
  <exclude>
    key path
    pattern /^\/healthz/
  </exclude>
</filter>
<filter nginx.**>
  @type record_transformer
  <record>
    service shop
    stream ${tag_parts[1]}
  </record>
</filter>
<match nginx.**>
  @type elasticsearch
  host 127.0.0.1
  port %[2]d
  logstash_format true
  logstash_prefix nginx
  <buffer>
    flush_interval 0.2
  </buffer>
</match>`, dir, search.port))

	var rotation *process
	sent := map[string][2]time.Time{}
	for i := range requests {
		path, before := fmt.Sprintf("/item/%d?q=a+b", i), time.Now()
		get(t, port, path)
		sent[path] = [2]time.Time{before.Truncate(time.Second), time.Now()}
		get(t, port, "/healthz")
		switch i {
		case requests / 3: // requests go on while it runs
			rotation = start(t, exec.Command("logrotate", "--force", "--state", dir+"/logrotate.state", writeFile(t, dir, "logrotate.conf", fmt.Sprintf(`
%[1]s/access.log {
  rotate 3
  create
  postrotate
    kill -USR1 $(cat %[1]s/nginx.pid)
  endscript
}`, dir))))
		case 2 * requests / 3:
			<-rotation.exited
			if !rotation.cmd.ProcessState.Success() {
				t.Fatalf("logrotate: %s", rotation.log())
			}
		}
	}
	for _, name := range []string{"access.log", "access.log.1"} {
		output(t, exec.Command("grep", "-q", "/item/", dir+"/"+name))
	}

	search.awaitDocuments(t, "nginx-*", requests)
	runnel.stop(t) // so that any double has arrived
	for _, d := range search.awaitDocuments(t, "nginx-*", requests) {
		path := fmt.Sprint(d.Source["path"])
		between, expected := sent[path]
		delete(sent, path)
		at, err := time.Parse(time.RFC3339Nano, fmt.Sprint(d.Source["@timestamp"]))
		if !expected || err != nil || at.Before(between[0]) || at.After(between[1]) || d.Index != at.UTC().Format("nginx-2006.01.02") {
			t.Fatalf("doubled, filtered out, or of another time than %v: %v", between, d)
		}
		if want := (map[string]any{
			"remote": "127.0.0.1", "host": "-", "user": "-", "method": "GET", "path": path, "code": "200", "size": "5",
			"referer": "-", "agent": "Go-http-client/1.1", "service": "shop", "stream": "access", "@timestamp": d.Source["@timestamp"],
		}); !maps.Equal(d.Source, want) {
			t.Fatalf("got %v, want %v", d.Source, want)
		}
	}
	if len(sent) > 0 {
		t.Errorf("%d requests are missing", len(sent))
	}
}

func get(t testing.TB, port int, path string) {
	t.Helper()
	answer, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d%s", port, path))
	must(t, err)
	defer answer.Body.Close()
	_, err = io.Copy(io.Discard, answer.Body)
	must(t, err)
}
