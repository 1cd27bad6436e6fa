package hdfs

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A mock is a NameNode that is its own DataNode. The server tests have the real ones.
type mock struct {
	*httptest.Server
	mu    sync.Mutex
	files map[string]string
	// fault, if set, replaces the next upload: it returns what is added to the file before the connection breaks.
	fault func(data string) string
	down  bool
}

func newMock(t *testing.T) *mock {
	m := &mock{files: map[string]string{}}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *mock) address() string { return m.Listener.Addr().String() }

func (m *mock) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *mock) contents() (files map[string]string) {
	m.locked(func() { files = maps.Clone(m.files) })
	return files
}

func refuse(w http.ResponseWriter, status int, class string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"RemoteException":{"exception":%q,"javaClassName":"a.%[1]s","message":"it is \"so\"\n%s"}}`, class, strings.Repeat(`\tat a.B`, 500))
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	path, query := strings.TrimPrefix(r.URL.Path, "/webhdfs/v1"), r.URL.Query()
	number := func(name string) int { n, _ := strconv.Atoi(query.Get(name)); return n }
	file, exists := m.files[path]
	switch op := query.Get("op"); {
	case m.down:
		refuse(w, http.StatusForbidden, "StandbyException")
	case !exists && op != "CREATE":
		refuse(w, http.StatusNotFound, "FileNotFoundException")
	case op == "GETFILESTATUS":
		fmt.Fprintf(w, `{"FileStatus":{"length":%d}}`, len(file))
	case op == "TRUNCATE":
		m.files[path] = file[:number("newlength")]
		fmt.Fprint(w, `{"boolean":true}`)
	case op == "DELETE":
		delete(m.files, path)
	case !query.Has("node"):
		http.Redirect(w, r, m.URL+r.URL.RequestURI()+"&node", http.StatusTemporaryRedirect)
	case op == "OPEN":
		fmt.Fprint(w, file[number("offset"):][:number("length")])
	case m.fault != nil && len(body) > 0:
		fault := m.fault
		m.fault = nil
		m.files[path] += fault(string(body))
		panic(http.ErrAbortHandler)
	case op == "CREATE":
		m.files[path] = string(body)
	default:
		m.files[path] += string(body)
	}
}
