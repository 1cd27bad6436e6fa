//go:build servers && linux

package servers

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A numberedFeed appends numbered lines to a file until it is stopped, and follows their arrival in a topic.
type numberedFeed struct {
	written  atomic.Int64
	stopping atomic.Bool
	stopped  chan error
	arrived  func() []*kgo.Record
}

const numberedFill = " the rest of the line, which must arrive whole"

func startNumberedFeed(t *testing.T, dir string, arrived func() []*kgo.Record) *numberedFeed {
	file, err := os.Create(filepath.Join(dir, "in.log"))
	must(t, err)
	f := &numberedFeed{stopped: make(chan error, 1), arrived: arrived}
	go func() {
		defer file.Close()
		var err error
		for ; err == nil && !f.stopping.Load() && t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			var lines []byte
			for range 50 {
				lines = fmt.Appendf(lines, "%d%s\n", f.written.Add(1)-1, numberedFill)
			}
			_, err = file.Write(lines)
		}
		f.stopped <- err
	}()
	return f
}

// awaitFlow returns once a line that has yet to be written has arrived.
func (f *numberedFeed) awaitFlow(t *testing.T) {
	t.Helper()
	next := int(f.written.Load())
	eventually(t, func() error {
		if seen, _ := f.count(t); len(seen) <= next {
			return fmt.Errorf("the newest line is %d, want %d", len(seen)-1, next)
		}
		return nil
	})
}

func (f *numberedFeed) count(t *testing.T) (seen []bool, distinct int) {
	for _, r := range f.arrived() {
		digits, whole := bytes.CutSuffix(r.Value, []byte(numberedFill))
		n, err := strconv.Atoi(string(digits))
		if !whole || err != nil {
			t.Fatalf("a damaged line arrived: %q", r.Value)
		}
		seen = append(seen, make([]bool, max(0, n+1-len(seen)))...)
		if !seen[n] {
			seen[n], distinct = true, distinct+1
		}
	}
	return seen, distinct
}

// finish stops writing, and returns how many lines there were once every one has arrived.
func (f *numberedFeed) finish(t *testing.T) int64 {
	t.Helper()
	f.stopping.Store(true)
	must(t, <-f.stopped)
	total := int(f.written.Load())
	eventually(t, func() error {
		if _, distinct := f.count(t); distinct < total {
			return fmt.Errorf("%d of %d lines are lost", total-distinct, total)
		}
		return nil
	})
	t.Logf("%d lines: none lost, %d doubled", total, len(f.arrived())-total)
	return int64(total)
}

func (k *kafkaBroker) tailToKafka(dir, topic string) string {
	return k.agent(taildirKeys(dir, "c1") + "c1.type=memory; c1.capacity=10000; k1.type=@SINK@; k1.channel=c1; k1.kafka.bootstrap.servers=@BROKER@; k1.kafka.topic=" + topic)
}

// testKills has TAILDIR feed one topic, and a consumer relay that into another.
func (k *kafkaBroker) testKills(t *testing.T) {
	k.createTopic(t, "kills", 3)
	k.createTopic(t, "kills.out", 1)
	dir := t.TempDir()
	feed := startNumberedFeed(t, dir, k.follow(t, "kills.out"))
	startRunnel(t, k.relay("kills"))
	agent := startRunnelAsFlume(t, dir, k.tailToKafka(dir, "kills"))
	for range 2 {
		feed.awaitFlow(t)
		agent.kill()
		agent = startRunnelAsFlume(t, dir, k.tailToKafka(dir, "kills"))
	}
	feed.awaitFlow(t)
	k.kill()
	(&collector{process: agent}).awaitLog(t, "topic kills: ")
	agent.kill() // with its channel full of what the broker never took
	startRunnelAsFlume(t, dir, k.tailToKafka(dir, "kills"))
	k.start(t)
	feed.awaitFlow(t)
	feed.finish(t)
}

// relay copies a topic into TOPIC.out. Its buffer is in memory, so a kill loses whatever was committed too early.
func (k *kafkaBroker) relay(topic string) string {
	return k.input("kafka_group", fmt.Sprintf("consumer_group %s;topics %[1]s;format text;session_timeout 4;add_suffix out", topic)) +
		k.output("*.out", "kafka2", "<format>;@type single_value;add_newline false;</format>;<buffer>;@type memory;flush_interval 1;retry_max_interval 1;</buffer>")
}

func (k *kafkaBroker) testGroup(t *testing.T) {
	k.createTopic(t, "shared", 6)
	k.createTopic(t, "shared.out", 1)
	var members []*collector
	for range 3 {
		members = append(members, startRunnel(t, k.relay("shared")))
	}
	dir := t.TempDir()
	feed := startNumberedFeed(t, dir, k.follow(t, "shared.out"))
	startRunnelAsFlume(t, dir, k.tailToKafka(dir, "shared"))
	k.awaitMembers(t, "shared", 3)
	feed.awaitFlow(t)

	members[0].kill()
	newcomer := startRunnel(t, k.relay("shared"))
	newcomer.awaitLog(t, "reading partitions")
	k.awaitMembers(t, "shared", 3)
	feed.awaitFlow(t)
	members[1].stop(t)
	k.awaitMembers(t, "shared", 2)
	feed.awaitFlow(t)
	k.awaitCommitted(t, "shared", feed.finish(t))
	if !strings.Contains(members[0].log(), "reading partitions") {
		t.Error("the member that was killed had no partitions")
	}
}
