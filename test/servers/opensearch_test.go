//go:build servers && linux

package servers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// An openSearch is a cluster of one node.
type openSearch struct {
	*process
	home, java string
	port       int
}

var openSearches = map[int]*openSearch{}

// sharedOpenSearch returns a node of the given major version. Starting one is
// slow, so it serves all tests, which must keep to indices of their own.
func sharedOpenSearch(t testing.TB, major int) *openSearch {
	t.Helper()
	s := openSearches[major]
	if s == nil {
		s = installOpenSearch(t, major)
		openSearches[major] = s
	}
	if s.process == nil || !s.running() {
		s.start(t)
	}
	return s
}

// installOpenSearch lays out a home with only the modules that the tests need.
func installOpenSearch(t testing.TB, major int) *openSearch {
	t.Helper()
	if os.Getenv("RUNNEL_SERVERS") == "" {
		t.Fatal("run these tests with test/servers/run, which installs OpenSearch")
	}
	prefix := filepath.Join(os.Getenv("RUNNEL_SERVERS"), fmt.Sprint("opensearch-", major))
	from := filepath.Join(prefix, "libexec/opensearch")
	s := &openSearch{home: sharedDir(t), java: filepath.Join(prefix, "lib/jvm"), port: freePort(t)}
	for _, dir := range []string{"bin", "config", "modules/transport-netty4", "modules/ingest-common", "modules/lang-painless"} {
		must(t, os.CopyFS(filepath.Join(s.home, dir), os.DirFS(filepath.Join(from, dir))))
	}
	for _, dir := range []string{"lib", "agent"} {
		must(t, os.Symlink(filepath.Join(from, dir), filepath.Join(s.home, dir)))
	}
	for _, dir := range []string{"logs", "plugins", "tmp"} {
		must(t, os.Mkdir(filepath.Join(s.home, dir), 0o755))
	}
	writeFile(t, s.home, "config/opensearch.yml", fmt.Sprintf(`
discovery.type: single-node
network.host: 127.0.0.1
http.port: %d
transport.port: %d
http.max_content_length: 1mb
cluster.routing.allocation.disk.threshold_enabled: false
`, s.port, freePort(t)))
	atExit = append(atExit, func() {
		if s.process != nil {
			s.kill()
		}
	})
	return s
}

// start runs s, with the data that it has, and returns once it serves.
func (s *openSearch) start(t testing.TB) {
	t.Helper()
	cmd := exec.Command(filepath.Join(s.home, "bin/opensearch"))
	cmd.Dir = s.home
	cmd.Env = append(os.Environ(), "OPENSEARCH_JAVA_HOME="+s.java, "OPENSEARCH_TMPDIR="+filepath.Join(s.home, "tmp"),
		"OPENSEARCH_JAVA_OPTS=-Xms384m -Xmx384m -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch")
	unprivileged(t, cmd, s.home)
	s.process = launch(t, cmd)
	s.await(t, func() error {
		return s.call(http.MethodGet, "/_cluster/health?wait_for_status=yellow&timeout=5s", "", nil)
	})
}

// call makes a request, and decodes its answer into result unless that is nil.
func (s *openSearch) call(method, path, body string, result any) error {
	req, err := http.NewRequest(method, fmt.Sprintf("http://127.0.0.1:%d%s", s.port, path), strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	answer, err := (&http.Client{Timeout: patience}).Do(req)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	switch {
	case answer.StatusCode/100 != 2:
		return fmt.Errorf("%s %s: %s %s", method, path, answer.Status, text)
	case err != nil || result == nil:
		return err
	}
	return json.Unmarshal(text, result)
}

type document struct {
	Index  string         `json:"_index"`
	ID     string         `json:"_id"`
	Source map[string]any `json:"_source"`
}

// documents returns all that the matching indices hold.
func (s *openSearch) documents(indices string) ([]document, error) {
	if err := s.call(http.MethodPost, "/"+indices+"/_refresh", "", nil); err != nil {
		return nil, err
	}
	var found struct{ Hits struct{ Hits []document } }
	err := s.call(http.MethodGet, "/"+indices+"/_search?size=10000", "", &found)
	return found.Hits.Hits, err
}

// awaitDocuments waits until the matching indices hold at least n documents, and returns them.
func (s *openSearch) awaitDocuments(t testing.TB, indices string, n int) (found []document) {
	t.Helper()
	s.await(t, func() (err error) {
		if found, err = s.documents(indices); err == nil && len(found) < n {
			return fmt.Errorf("%s holds %d of %d documents", indices, len(found), n)
		}
		return err
	})
	return found
}
