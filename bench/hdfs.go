//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/test/hadoop"
)

func init() {
	agentWorkloads = append(agentWorkloads, agentWorkload{
		workload{name: "tail-hdfs", events: 1_000_000, make: unfiltered(nginxLine), feed: files(1), want: wants(wholeLine)}, startHDFS,
	})
}

func wholeLine(_ int, event []byte) string { return strings.TrimSuffix(string(event), "\n") }

// hdfsCluster is a NameNode and a DataNode.
type hdfsCluster struct {
	*hadoop.Cluster
	user    string
	servers []*exec.Cmd
}

func startHDFS(servers string) (destination, error) {
	me, err := user.Current()
	check(err)
	dir, err := os.MkdirTemp("", "bench-hdfs")
	check(err)
	h := &hdfsCluster{user: me.Username}
	h.Cluster, err = hadoop.New(servers, dir, 1, 1)
	check(err)
	if err := h.start(); err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *hdfsCluster) start() error {
	if err := h.Format(); err != nil {
		return err
	}
	for _, server := range []*exec.Cmd{h.NameNode(0), h.DataNode(0)} {
		server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := server.Start(); err != nil {
			return err
		}
		h.servers = append(h.servers, server)
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		err := h.call(http.MethodPut, "/ready", "CREATE", nil) // which needs a DataNode
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (h *hdfsCluster) classPath() string { return h.ClassPath() }

func (h *hdfsCluster) close() {
	for _, server := range h.servers {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	os.RemoveAll(h.Dir)
}

// call makes a request of WebHDFS, and hands the answer to read, which may be nil.
func (h *hdfsCluster) call(method, file, op string, read func(io.Reader) error) error {
	request, err := http.NewRequest(method, fmt.Sprintf("http://%s/webhdfs/v1%s?op=%s&user.name=%s", h.NameNodes[0].Web, file, op, h.user), nil)
	check(err)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	switch {
	case answer.StatusCode/100 != 2:
		return errors.New(answer.Status)
	case read == nil:
		return nil
	}
	return read(answer.Body)
}

// watch reads each file once it has its final name.
func (h *hdfsCluster) watch(r *rig) ([]string, func()) {
	root, seen := "/"+filepath.Base(r.dir), map[string]bool{}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				return
			case <-time.After(200 * time.Millisecond):
				h.tally(r.tally, root, seen)
			}
		}
	}()
	return []string{"@HDFS@", "hdfs://" + h.NameNodes[0].RPC + root}, func() {
		close(quit)
		<-done
		check(h.call(http.MethodDelete, root, "DELETE&recursive=true", nil))
	}
}

func (h *hdfsCluster) tally(t *tally, dir string, seen map[string]bool) {
	var listing struct {
		FileStatuses struct {
			FileStatus []struct{ PathSuffix, Type string }
		}
	}
	_ = h.call(http.MethodGet, dir, "LISTSTATUS", func(r io.Reader) error { return json.NewDecoder(r).Decode(&listing) }) // it need not exist yet
	for _, entry := range listing.FileStatuses.FileStatus {
		switch file := dir + "/" + entry.PathSuffix; {
		case entry.Type == "DIRECTORY":
			h.tally(t, file, seen)
		case !seen[file] && path.Ext(file) != ".tmp":
			seen[file] = true
			check(h.call(http.MethodGet, file, "OPEN", func(r io.Reader) error {
				_, err := io.Copy(&stream{tally: t}, r)
				return err
			}))
		}
	}
}
