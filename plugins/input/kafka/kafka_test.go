package kafka

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/kafka"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/parser/csv"
)

const group = "kafka_group;consumer_group g;topics t;"

// build takes the type and the settings, with semicolons for line ends.
func build(settings string) (*kafka.Consumer, error) {
	return plugintest.Build[*kafka.Consumer](plugin.KindInput, "@type "+strings.ReplaceAll(settings, ";", "\n"))
}

func TestDecode(t *testing.T) {
	for _, c := range []struct{ settings, value, want string }{
		{"", `{"time":1,"a":[1]}`, `t now {"time":1,"a":[1]}`},
		{"", `[1]`, "topic t, partition 2, offset 9: the message is not an object"},
		{"format text;message_key m;kafka_message_key k", "x", `t now {"m":"x","k":null}`},
		{"format ltsv;add_prefix p;add_suffix s", "a:1\tb:", `p.t.s now {"a":"1","b":null}`},
		{"format msgpack;time_source kafka", "\x81\xa1a\x01", `t 5.25 {"a":1}`},
		{"format msgpack", "\x81\xa1a\x01\x80", "topic t, partition 2, offset 9: the message is not an object"},
		{"format csv;keys a,b", "1,2", `t now {"a":"1","b":"2"}`},
		{"tag_source record;add_prefix p", `{"tag":"own"}`, `p.own now {"tag":"own"}`},
		{"tag_source record", `{}`, "topic t, partition 2, offset 9: the field tag holds no tag"},
		{"time_source record", `{"time":7.5}`, `t 7.5 {"time":7.5}`},
		{"time_source record", `{"time":"noon"}`, "topic t, partition 2, offset 9: the field time is not a number of seconds: set time_format"},
		{"time_source record;record_time_key at;time_format %Y %z", `{"at":"1970 -0100"}`, `t 3600 {"at":"1970 -0100"}`},
	} {
		in, err := build(group + c.settings)
		if err != nil {
			t.Fatal(err)
		}
		b := event.NewBatch()
		in.Decode(b, []*kafka.Record{{Topic: "t", Partition: 2, Offset: 9, Value: []byte(c.value), Timestamp: time.UnixMilli(5250)}})
		e := plugintest.Copy(&b.Events[0])
		got := fmt.Sprint(e.Tag, " ", e.Time.Float(), " ", e.Record)
		if e.Reason != "" {
			got = e.Reason
		} else if e.Time.Sec > 1e9 {
			got = e.Tag + " now " + e.Record
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", c.settings, got, c.want)
		}
	}
}

func TestDecodeDoesNotAllocate(t *testing.T) {
	in, err := build("kafka;topics t;add_prefix p;add_offset_in_record true;kafka_message_key k;time_source record")
	if err != nil {
		t.Fatal(err)
	}
	b, records := event.NewBatch(), slices.Repeat([]*kafka.Record{{Topic: "t", Key: []byte("k"), Value: []byte(`{"time":1}`)}}, 100)
	if n := testing.AllocsPerRun(20, func() {
		b.Reset()
		in.Decode(b, records)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestPartitions(t *testing.T) {
	in, err := build("kafka;host h;<topic>;topic a;</topic>;<topic>;topic a;partition 1;offset 5;</topic>")
	if got := fmt.Sprint(in.Brokers, in.Partitions); err != nil || got != "[h:9092] map[a/0:-1 a/1:5]" {
		t.Errorf("%s, %v", got, err)
	}
}

func TestMistakes(t *testing.T) {
	for settings, want := range map[string]string{
		"kafka": "topics", "kafka;topics t;offset -3": "offset", "kafka;topics t;offset_zookeeper z": "state folder",
		group + "topics a b": "no name for a topic", group + "topics /(/": "topics", group + "format cvs": `"csv"`, group + `consumer_group ""`: "empty",
	} {
		if _, err := build(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", settings, err, want)
		}
	}
}

func TestStartsAndStopsWithoutBrokers(t *testing.T) {
	c := plugintest.Start(t, strings.ReplaceAll(fmt.Sprintf("<source>;@type %sbrokers 127.0.0.1:%d;</source>", group, plugintest.FreePort(t)), ";", "\n"))
	c.Until("a warning", func() bool { return strings.Contains(c.Log(), "unable to open connection") })
	c.Stop()
	if strings.Contains(c.Log(), "did not stop") {
		t.Error(c.Log())
	}
}
