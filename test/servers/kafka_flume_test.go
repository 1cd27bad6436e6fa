//go:build servers && linux

package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// testBesideFlume runs one agent on runnel and on Flume. Both read the topic f.in, and each writes it through a sink to
// f.SELF.sink, and through a channel to f.SELF.channel. Each then takes the other's channel into files,
// and so the topic f.bare, whose events have so few headers that Flume prints them in another order.
func (k *kafkaBroker) testBesideFlume(t *testing.T) {
	const events = 20
	for _, topic := range []string{"f.runnel.sink", "f.flume.sink", "f.runnel.channel", "f.flume.channel"} {
		k.createTopic(t, topic, 7)
	}
	k.createTopic(t, "f.in", 1)
	for n := range events {
		k.produce(t, &kgo.Record{Topic: "f.in", Key: fmt.Append(nil, "user-", n*n), Value: fmt.Append(nil, "línea ", n),
			Headers: []kgo.RecordHeader{{Key: "trace-id", Value: fmt.Append(nil, n)}, {Key: "to", Value: []byte("sink")}}, Timestamp: time.UnixMilli(1700000000000 + int64(n))})
	}
	k.createTopic(t, "f.bare", 1)
	k.produce(t, &kgo.Record{Topic: "f.bare", Value: []byte("few headers")}, &kgo.Record{Topic: "f.bare", Key: []byte("k"), Value: []byte("the end")})
	const keys = `r1.type=@SOURCE@; r1.channels=c1 c2; r1.kafka.bootstrap.servers=@BROKER@; r1.kafka.topics.regex=f[.]i.; r1.topicHeader=origin; r1.batchDurationMillis=100; r1.batchSize=100
		r1.kafka.consumer.group.id=source-SELF; r1.kafka.consumer.auto.offset.reset=earliest; r1.header.trace=trace-id; r1.header.to=to
		c1.type=memory; k1.type=@SINK@; k1.channel=c1; k1.kafka.bootstrap.servers=@BROKER@; k1.kafka.topic=f.SELF.%{to}
		k1.timestampHeader=timestamp; k1.header.trace=traced; k1.kafka.producer.compression.type=snappy
		c2.type=@CHANNEL@; c2.kafka.bootstrap.servers=@BROKER@; c2.kafka.topic=f.SELF.channel
		c3.type=@CHANNEL@; c3.kafka.bootstrap.servers=@BROKER@; c3.kafka.topic=f.OTHER.channel; c3.kafka.consumer.group.id=channel-SELF
		k3.type=file_roll; k3.channel=c3; k3.sink.directory=out; k3.sink.rollInterval=0; k3.sink.serializer=header_and_text
		r4.type=@SOURCE@; r4.channels=c4; r4.kafka.bootstrap.servers=@BROKER@; r4.kafka.topics=f.bare; r4.batchDurationMillis=100; r4.batchSize=100
		r4.kafka.consumer.group.id=bare-SELF; r4.kafka.consumer.auto.offset.reset=earliest; c4.type=memory
		k4.type=file_roll; k4.channel=c4; k4.sink.directory=bare; k4.sink.rollInterval=0; k4.sink.serializer=header_and_text`
	ours, theirs := t.TempDir(), t.TempDir()
	for _, folder := range []string{"out", "bare"} {
		must(t, os.Mkdir(filepath.Join(ours, folder), 0o755))
		must(t, os.Mkdir(filepath.Join(theirs, folder), 0o755))
	}
	runnel := startRunnelAsFlume(t, ours, k.agent(strings.NewReplacer("SELF", "runnel", "OTHER", "flume").Replace(keys)))
	flume := startFlume(t, theirs, k.agent(strings.NewReplacer("SELF", "flume", "OTHER", "runnel").Replace(keys)))

	sent := func(topic string) (records []string) {
		for _, r := range k.read(t, topic, events) {
			records = append(records, fmt.Sprint(r.Timestamp.UnixMilli(), " ", describeRecord(r)))
		}
		return records
	}
	if got, want := sent("f.runnel.sink"), sent("f.flume.sink"); !slices.Equal(got, want) {
		t.Errorf("runnel's sink sent\n%q, and Flume's\n%q", got, want)
	}
	flume.await(t, func() error {
		got, want := slices.Sorted(strings.Lines(textIn(t, filepath.Join(ours, "out")))), slices.Sorted(strings.Lines(textIn(t, filepath.Join(theirs, "out"))))
		if len(got) != events || !slices.Equal(got, want) || !strings.Contains(got[0], "origin=f.in") {
			return fmt.Errorf("runnel took from Flume's channel\n%q, and Flume from runnel's\n%q", got, want)
		}
		return nil
	})

	if got, want := runnel.awaitRolled(t, ours, "bare", "the end\n"), flume.awaitRolled(t, theirs, "bare", "the end\n"); got != want {
		t.Errorf("runnel's source gave\n%s and Flume's\n%s", got, want)
	}

	// A runnel can join a group that Flume is in.
	startRunnel(t, k.input("kafka_group", "consumer_group channel-flume;topics f.runnel.channel;format text")+"<match **>\n@type null\n</match>")
	k.awaitMembers(t, "channel-flume", 2)
}
