//go:build servers && linux

package servers

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// awaitLines waits until the files beneath a folder are finished and hold the first n of [hdfsLines], undamaged and in any order.
func (h *hdfsCluster) awaitLines(t testing.TB, dir string, n int, once bool) (files []hdfsFile) {
	t.Helper()
	eventually(t, func() (err error) {
		var texts []string
		if files, texts, err = h.settled(dir); err != nil {
			return err
		}
		seen := map[int]bool{}
		for i, text := range texts {
			for line := range strings.Lines(text) {
				var number int
				if _, err := fmt.Sscanf(strings.Replace(line, "line ", "1", 1), "%d", &number); err != nil || line != hdfsLines(number%1e7, number%1e7+1) {
					return fmt.Errorf("%s has the damaged line %.300q", files[i].path, line)
				}
				if seen[number] && once {
					t.Fatalf("%s repeats %q", files[i].path, line)
				}
				seen[number] = true
			}
		}
		if len(seen) != n {
			return fmt.Errorf("%s holds %d of %d lines", dir, len(seen), n)
		}
		return nil
	})
	return files
}

// A steadyLog is in.log, which grows until it is stopped.
type steadyLog struct {
	mu    sync.Mutex
	lines int
	stop  func() // may be called again
}

func startSteadyLog(t testing.TB, dir string) *steadyLog {
	quit, done := make(chan struct{}), make(chan struct{})
	l := &steadyLog{stop: sync.OnceFunc(func() { close(quit); <-done })}
	t.Cleanup(l.stop)
	go func() {
		defer close(done)
		for tick := time.Tick(10 * time.Millisecond); ; {
			l.mu.Lock()
			if err := extendLog(dir, hdfsLines(l.lines, l.lines+5)); err != nil {
				t.Error(err)
			}
			l.lines += 5
			l.mu.Unlock()
			select {
			case <-quit:
				return
			case <-tick:
			}
		}
	}()
	return l
}

// next returns a line that has not been written yet.
func (l *steadyLog) next() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return hdfsLines(l.lines, l.lines+1)
}

// testKills kills runnel, a DataNode and the NameNode while lines are flowing.
func (h *hdfsCluster) testKills(t *testing.T) {
	// run starts a Flume agent and a Fluentd configuration on one log, and returns once they deliver.
	run := func(t *testing.T, root string, once bool) (flowing, restart, finish func()) {
		dir := h.agentDir(t)
		log := startSteadyLog(t, dir)
		config := hdfsAgent(dir,
			"hdfs.fileType=DataStream hdfs.minBlockReplicas=1 hdfs.idleTimeout=1 hdfs.path="+root+"/text",
			"hdfs.fileType=CompressedStream hdfs.codeC=gzip hdfs.rollCount=500 hdfs.idleTimeout=1 hdfs.path="+root+"/gzip")
		agent := startRunnelAsFlume(t, dir, config)
		collector := startRunnel(t, hdfsFluentConf(dir, h.outputs()["hdfs"]+"; path "+root+"/output/log"))
		flowing = func() {
			line := log.next()
			h.awaitVisible(t, root+"/text", line)
			h.awaitVisible(t, root+"/output", line)
		}
		restart = func() {
			agent.kill()
			collector.kill()
			agent = startRunnelAsFlume(t, dir, config)
			collector.start(t)
		}
		finish = func() {
			log.stop()
			for _, sub := range []string{"/text", "/gzip", "/output"} {
				h.awaitLines(t, root+sub, log.lines, once)
			}
		}
		flowing()
		return flowing, restart, finish
	}

	t.Run("runnel", func(t *testing.T) {
		flowing, restart, finish := run(t, "/kill/runnel", false)
		for range 3 {
			restart()
			flowing()
		}
		finish()
	})
	t.Run("NameNode", func(t *testing.T) {
		flowing, _, finish := run(t, "/kill/namenode", true)
		h.nameNodes[0].kill()
		h.revive(t)
		h.awaitNodes(t)
		flowing()
		finish()
	})
	// The NameNode goes on offering the dead node, and all files are finished without it.
	t.Run("DataNode", func(t *testing.T) {
		// WebHDFS is idle at the kill: it would have to wait a minute for the lease of a dead gateway.
		dir := t.TempDir()
		must(t, extendLog(dir, hdfsLines(0, 1)))
		startRunnel(t, hdfsFluentConf(dir, h.outputs()["webhdfs"]+"; path /kill/web/log"))
		h.awaitLines(t, "/kill/web", 1, true)

		flowing, _, finish := run(t, "/kill/datanode", true)
		h.dataNodes[1].kill()
		flowing()
		finish()
		for n := 1; n < 5; n++ {
			must(t, extendLog(dir, hdfsLines(n, n+1)))
			h.awaitLines(t, "/kill/web", n+1, true)
		}
	})
}
