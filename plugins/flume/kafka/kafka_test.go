package kafka

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/kafka"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// build takes keys with bars between them.
func build[P any](kind plugin.Kind, keys string) (P, error) {
	return plugintest.Build[P](kind, "@type flume_kafka\nkafka.bootstrap.servers b:1\n"+strings.ReplaceAll(keys, "|", "\n"))
}

func TestMistakes(t *testing.T) {
	for keys, want := range map[string]string{
		"kafka.topic a b":                                "no name for a topic",
		"kafka.topic %Y|allowTopicOverride false":        "no name for a topic",
		"kafka.producer.partitioner.class com.acme.Mine": "Java classes cannot be loaded",
		"kafka.producer.interceptor.classes com.acme.X":  "Java classes cannot be loaded",
		"kafka.producer.acks 2":                          "must be -1",
		"kafka.producer.security.protocol TLS":           "sasl_ssl",

		`kafka.producer.security.protocol SASL_SSL|kafka.producer.sasl.jaas.config m required password="hush`: "not closed",
		"kafka.producer.security.protocol SASL_SSL|java.security.auth.login.config /no/such/file":             "cannot read the JAAS file",
	} {
		if _, err := build[*sink](plugin.KindOutput, keys); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v, want %s", keys, err, want)
		}
	}
	if _, err := plugintest.Build[any](plugin.KindInput, "@type flume_kafka\ntopic t\nzookeeperConnect z:2181"); err == nil || !strings.Contains(err.Error(), "not looked up in ZooKeeper") {
		t.Error(err)
	}
}

func TestLoginFromJAASFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jaas.conf")
	text := "\ufeffClient { m required principal=zk; };\r\n/* KafkaClient */\r\nKafkaClient {\r\n\tm required // a comment\r\n\tuseKeyTab=true keyTab=\"/k\" serviceName=bus principal=\"a/h@R\";\r\n};\r\nOther { m required principal=x; };"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := build[*sink](plugin.KindOutput, "kafka.producer.security.protocol SASL_PLAINTEXT|java.security.auth.login.config "+path)
	if err != nil {
		t.Fatal(err)
	}
	if want := (kafka.Login{Mechanism: kafka.GSSAPI, User: "a/h@R", Keytab: "/k", Service: "bus"}); s.producer.Login != want || s.producer.TLS != nil {
		t.Errorf("%+v", s.producer.Connection)
	}
}

// The order is that which Flume 1.11 prints.
func TestHeadersArePrintedInFlumesOrder(t *testing.T) {
	in, err := build[*kafka.Consumer](plugin.KindInput, "topic t")
	if err != nil {
		t.Fatal(err)
	}
	b := event.NewBatch()
	in.Decode(b, []*kafka.Record{{Topic: "t", Offset: 4, Timestamp: time.UnixMilli(9)}})
	if got := string(flume.AppendHeaders(nil, &b.Events[0])); got != "{topic=t, partition=0, offset=4, timestamp=9}" {
		t.Error(got)
	}
}

func TestSourceHeaders(t *testing.T) {
	in, err := build[*kafka.Consumer](plugin.KindInput, "topic t|groupId old|useFlumeEventFormat true")
	if err != nil {
		t.Fatal(err)
	}
	b := event.NewBatch()
	own := event.Record{{Key: event.NewKey("timestamp"), Value: event.String("7")}, {Key: event.NewKey("key"), Value: event.String("old")}}
	records := []*kafka.Record{{Topic: "t", Offset: 4, Key: []byte("new"), Value: avro.AppendEvent(nil, b.Arena, own, []byte("x")), Timestamp: time.UnixMilli(9)}, {Topic: "t", Offset: 5, Value: []byte("\x7f")}}
	in.Decode(b, records)
	if got := plugintest.Copy(&b.Events[0]).Record; got != `{"message":"x","headers":{"timestamp":"7","key":"new","topic":"t","partition":"0","offset":"4"},"buckets":8}` {
		t.Error(got)
	}
	if got := fmt.Sprint(b.Events[1].Err()); !strings.Contains(got, "offset 5") || in.Group != "old" || in.Start != kafka.Latest {
		t.Errorf("the bad message: %s; the consumer: %+v", got, in)
	}

	s, err := build[*sink](plugin.KindOutput, "kafka.topic %{topic}-%Y|topicHeader none|partitionIdHeader partition|timestampHeader timestamp|header.offset at|useFlumeEventFormat true")
	if err != nil {
		t.Fatal(err)
	}
	w, good := new(plugin.Encoder), slices.Repeat(records[:1], 100)
	if n := testing.AllocsPerRun(20, func() {
		b.Reset()
		w.Bytes = w.Bytes[:0]
		in.Decode(b, good)
		for i := range b.Events {
			err = s.Encode(w, &b.Events[i])
		}
	}); n > 0 || err != nil {
		t.Errorf("from source to sink: %v allocations, %v", n, err)
	}
}

func TestSinksShareAnEncodingOnlyIfTheirMessagesAreTheSame(t *testing.T) {
	encoding := func(keys string) string {
		s, err := build[*sink](plugin.KindOutput, keys)
		if err != nil {
			t.Fatal(err)
		}
		return s.Buffer.Traits.Encoding
	}
	seen := map[string]string{}
	for _, keys := range []string{
		"", "kafka.topic %Y", "kafka.topic %m", "allowTopicOverride false", "topicHeader t", "defaultPartitionId 0",
		"partitionIdHeader h", "timestampHeader h", "header.a b", "useFlumeEventFormat true",
	} {
		own := encoding(keys)
		if other, taken := seen[own]; taken {
			t.Errorf("%q and %q have one encoding", keys, other)
		}
		if own != encoding(keys+"|kafka.producer.acks 1") {
			t.Errorf("%q: the encoding depends on the producer", keys)
		}
		seen[own] = keys
	}
}
