//go:build servers && linux

package servers

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/runnel-log/runnel/test/hadoop"
)

// An hdfsCluster is real Hadoop, with Hadoop's own client to look at it.
type hdfsCluster struct {
	*hadoop.Cluster
	nameNodes, dataNodes []*process
	env                  []string // for the client

	mu       sync.Mutex // one command at a time
	client   *exec.Cmd
	commands io.Writer
	answers  *bufio.Reader
}

// planHDFS returns a cluster whose site may still be changed.
func planHDFS(t testing.TB, nameNodes, dataNodes int) *hdfsCluster {
	t.Helper()
	if os.Getenv("RUNNEL_SERVERS") == "" {
		t.Fatal("run these tests with test/servers/run, which installs Hadoop")
	}
	plan, err := hadoop.New(os.Getenv("RUNNEL_SERVERS"), sharedDir(t), nameNodes, dataNodes)
	must(t, err)
	return &hdfsCluster{Cluster: plan, nameNodes: make([]*process, nameNodes), dataNodes: make([]*process, dataNodes)}
}

// start runs the cluster until the test ends.
func (h *hdfsCluster) start(t testing.TB) {
	t.Helper()
	t.Cleanup(func() {
		for _, p := range append(h.nameNodes, h.dataNodes...) {
			if p == nil {
				continue
			}
			p.kill()
			if t.Failed() {
				t.Logf("a server of the cluster printed:\n%s", p.lastWords())
			}
		}
	})
	must(t, h.Format())
	h.revive(t)
	h.startClient(t)
	if len(h.nameNodes) > 1 {
		h.activate(t, 0)
	}
	h.awaitNodes(t)
}

// revive starts the servers that are not running.
func (h *hdfsCluster) revive(t testing.TB) {
	t.Helper()
	for i, p := range h.nameNodes {
		if p == nil || !p.running() {
			h.nameNodes[i] = launch(t, h.NameNode(i))
		}
	}
	for i, p := range h.dataNodes {
		if p == nil || !p.running() {
			h.dataNodes[i] = launch(t, h.DataNode(i))
		}
	}
}

func (h *hdfsCluster) activate(t testing.TB, i int) {
	t.Helper()
	h.nameNodes[i].await(t, func() error {
		_, err := h.try("haadmin", "-transitionToActive", "--forceactive", fmt.Sprint("nn", i))
		return err
	})
}

func (h *hdfsCluster) awaitNodes(t testing.TB) {
	t.Helper()
	h.dataNodes[0].await(t, func() error {
		if live, err := h.try("nodes"); live != strconv.Itoa(len(h.dataNodes)) {
			return errors.Join(err, fmt.Errorf("%q DataNodes are ready", live))
		}
		return nil
	})
}

func (h *hdfsCluster) startClient(t testing.TB) {
	t.Helper()
	h.client = h.Java("testdata/hadoop/Client.java")
	h.client.Env = append(os.Environ(), h.env...)
	h.client.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	commands, err := h.client.StdinPipe()
	must(t, err)
	answers, err := h.client.StdoutPipe()
	must(t, err)
	must(t, h.client.Start())
	h.commands, h.answers = commands, bufio.NewReader(answers)
	t.Cleanup(func() {
		_ = h.client.Process.Kill()
		_ = h.client.Wait()
	})
}

// try has the client carry out a command of testdata/hadoop/Client.java.
func (h *hdfsCluster) try(words ...string) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer time.AfterFunc(patience, func() { _ = h.client.Process.Kill() }).Stop()
	_, err := fmt.Fprintln(h.commands, strings.Join(words, "\t"))
	var status, size int
	if err == nil {
		_, err = fmt.Fscanln(h.answers, &status, &size)
	}
	answer := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(h.answers, answer)
	}
	if err == nil && status != 0 {
		err = fmt.Errorf("%v: %.2000s", words, answer)
	}
	return string(answer), err
}

func (h *hdfsCluster) do(t testing.TB, words ...string) string {
	t.Helper()
	answer, err := h.try(words...)
	must(t, err)
	return answer
}

type hdfsFile struct {
	path, owner string
	open        bool
}

// list returns the files beneath a folder, by name.
func (h *hdfsCluster) list(dir string) (files []hdfsFile, err error) {
	answer, err := h.try("list", dir)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(answer) {
		fields := strings.Split(line, "\t")
		files = append(files, hdfsFile{fields[0], fields[1], fields[2] == "open\n"})
	}
	return files, nil
}

// settled returns the files beneath a folder and what "hdfs dfs -text" makes of each,
// or an error if one is still open or has its in-use name.
func (h *hdfsCluster) settled(dir string) (files []hdfsFile, texts []string, err error) {
	if files, err = h.list(dir); err != nil {
		return nil, nil, err
	}
	for _, f := range files {
		if f.open || filepath.Ext(f.path) == ".tmp" {
			return nil, nil, fmt.Errorf("%+v is not finished", f)
		}
	}
	for _, f := range files {
		text, err := h.try("dfs", "-text", f.path)
		if err != nil {
			return nil, nil, err
		}
		texts = append(texts, text)
	}
	return files, texts, nil
}

// awaitText waits until the files beneath a folder are finished and hold the text given, in the order of their names.
func (h *hdfsCluster) awaitText(t testing.TB, dir, want string) (files []hdfsFile) {
	t.Helper()
	eventually(t, func() (err error) {
		var texts []string
		files, texts, err = h.settled(dir)
		if got := strings.Join(texts, ""); err == nil && got != want {
			err = fmt.Errorf("%s holds %d bytes, %.300q; want %d, %.300q", dir, len(got), got, len(want), want)
		}
		return err
	})
	return files
}

// awaitVisible waits until readers see a line in a folder, whether or not its file is finished.
func (h *hdfsCluster) awaitVisible(t testing.TB, dir, line string) {
	t.Helper()
	eventually(t, func() error {
		text, err := h.try("dfs", "-cat", dir+"/*")
		if strings.Contains(text, line) {
			return nil
		}
		return errors.Join(err, fmt.Errorf("%s does not hold %q", dir, line))
	})
}
