package kubernetesmetadata

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A mockServer is an API server with pods and namespaces. It pays no heed to field selectors.
type mockServer struct {
	*httptest.Server

	mu       sync.Mutex
	objects  map[string]string // by path
	notices  []mockNotice      // the version is their count
	oldest   int               // the first version that can be watched from
	changed  chan struct{}
	fault    http.HandlerFunc // answers instead, if it is set
	requests []string
}

type mockNotice struct{ kind, text string }

func newMockServer(t *testing.T) *mockServer {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("K8S_NODE_NAME", "node-1")
	s := &mockServer{objects: map[string]string{}, changed: make(chan struct{})}
	s.Server = httptest.NewUnstartedServer(s)
	t.Cleanup(s.Close)
	return s
}

func namespaceJSON(name string) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"uid":"ns-uid","resourceVersion":"@","creationTimestamp":"2020-01-01T00:00:00Z",
		"labels":{"team":"sales"},"annotations":{"log/keep":"7d","other":"x"}}}`, name)
}

func podJSON(name, uid, release, containerID string) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"namespace":"shop","uid":%q,"resourceVersion":"@","labels":{"release":%q},
		"annotations":{"a.io/b":"say \"hi\"","log/format":"json","secret":"x"},"ownerReferences":[{"kind":"ReplicaSet","name":"web","uid":"rs"}]},
		"spec":{"nodeName":"node-1"},"status":{"podIP":"10.1.2.3","containerStatuses":[
		{"name":"proxy","image":"proxy:2"},{"name":"app","image":"web:1","imageID":"sha256:1","containerID":"containerd://%s"}]}}`,
		name, uid, release, containerID)
}

// change applies a change of the type that a watch calls it.
func (s *mockServer) change(how, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text = strings.Replace(text, `"@"`, strconv.Quote(strconv.Itoa(len(s.notices)+1)), 1)
	var o object
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		panic(err)
	}
	s.objects[o.name().path()] = text
	if how == "DELETED" {
		delete(s.objects, o.name().path())
	}
	s.notices = append(s.notices, mockNotice{kindOf(o.name().path()), fmt.Sprintf(`{"type":%q,"object":%s}`, how, text)})
	close(s.changed)
	s.changed = make(chan struct{})
}

func kindOf(path string) string {
	if strings.Contains(path, "/pods/") {
		return "pods"
	}
	return "namespaces"
}

// fail ends all connections, and has fault answer from now on. Nil ends the trouble.
func (s *mockServer) fail(fault http.HandlerFunc) {
	s.mu.Lock()
	s.fault = fault
	s.mu.Unlock()
	s.CloseClientConnections()
}

func unavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}
func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (s *mockServer) compact() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oldest = len(s.notices)
}

// asked returns the requests that hold some text, each as its URI and Authorization.
func (s *mockServer) asked(text string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r string) bool { return !strings.Contains(r, text) })
}

func (s *mockServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/api/v1/")
	s.mu.Lock()
	s.requests = append(s.requests, r.RequestURI+" "+r.Header.Get("Authorization"))
	fault, objects, version := s.fault, maps.Clone(s.objects), len(s.notices)
	s.mu.Unlock()
	switch {
	case fault != nil:
		fault(w, r)
	case r.FormValue("watch") == "true":
		s.serveWatch(w, r, path)
	case !strings.Contains(path, "/"):
		maps.DeleteFunc(objects, func(name, _ string) bool { return kindOf(name) != path })
		items := strings.Join(slices.Collect(maps.Values(objects)), ",")
		fmt.Fprintf(w, `{"kind":"List","metadata":{"resourceVersion":"%d"},"items":[%s]}`, version, items)
	case objects[path] == "":
		http.NotFound(w, r)
	default:
		fmt.Fprint(w, objects[path])
	}
}

func (s *mockServer) serveWatch(w http.ResponseWriter, r *http.Request, kind string) {
	version, _ := strconv.Atoi(r.FormValue("resourceVersion"))
	for r.Context().Err() == nil {
		s.mu.Lock()
		news, changed, expired := s.notices[version:], s.changed, version < s.oldest
		s.mu.Unlock()
		version += len(news)
		if expired {
			news, changed = []mockNotice{{kind, `{"type":"ERROR","object":{"kind":"Status","status":"Failure","code":410}}`}}, nil
		}
		for _, n := range news {
			if n.kind == kind {
				fmt.Fprintln(w, n.text)
			}
		}
		w.(http.Flusher).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
}
