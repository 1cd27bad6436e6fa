//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func init() {
	agentWorkloads = append(agentWorkloads, agentWorkload{
		workload{name: "tail-kafka", events: 3_000_000, make: unfiltered(nginxLine), feed: files(1), want: wants(field(`^[^\n]+`, `$0`))}, serveKafka,
	})
}

// A kafkaBroker is a cluster of one, whose topics have six partitions.
type kafkaBroker struct {
	process      *exec.Cmd
	dir, address string
	topics       int
}

func serveKafka(servers string) (_ destination, err error) {
	clients, controller := listen(), listen()
	k := &kafkaBroker{address: "127.0.0.1:" + portOf(clients)}
	if k.dir, err = os.MkdirTemp("", "bench-kafka"); err != nil {
		return nil, err
	}
	check(os.WriteFile(filepath.Join(k.dir, "more.properties"), []byte("num.partitions=6\n"), 0o644))
	k.process = exec.Command(filepath.Join(servers, "kafka", "broker"), k.dir, portOf(clients), portOf(controller))
	k.process.Stderr, k.process.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return k, errors.Join(clients.Close(), controller.Close(), k.process.Start())
}

func (k *kafkaBroker) watch(r *rig) (replacements []string, stop func()) {
	k.topics++
	topic := fmt.Sprint("run-", k.topics)
	client, err := kgo.NewClient(kgo.SeedBrokers(k.address), kgo.AllowAutoTopicCreation(), kgo.ConsumeTopics(topic),
		kgo.MetadataMinAge(100*time.Millisecond), kgo.UnknownTopicRetries(-1), kgo.RecordDeliveryTimeout(2*time.Minute))
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	check(client.ProduceSync(ctx, &kgo.Record{Topic: topic}).FirstErr()) // makes the topic, once the broker is up
	go func() {
		var lines []byte
		for arrivals := (stream{tally: r.tally}); ctx.Err() == nil; lines = lines[:0] {
			client.PollFetches(ctx).EachRecord(func(record *kgo.Record) { lines = append(append(lines, record.Value...), '\n') })
			_, _ = arrivals.Write(lines)
		}
	}()
	return []string{"@BROKER@", k.address, "@TOPIC@", topic}, func() {
		cancel()
		client.Close()
	}
}

func (*kafkaBroker) classPath() string { return "" }

func (k *kafkaBroker) close() {
	_ = syscall.Kill(-k.process.Process.Pid, syscall.SIGKILL)
	_ = k.process.Wait()
	os.RemoveAll(k.dir)
}
