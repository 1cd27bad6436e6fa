//go:build servers && linux

package servers

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func (k *kafkaBroker) testMessages(t *testing.T) {
	const record = `{"at":1700000000.25,"a":"x\ty","n":{"id":7,"b":true},"message_key":"k1"}`
	cases := []struct{ topic, kind, settings, want string }{
		{"m.plain", "kafka2", "", `0 key=k1 {"a":"x\ty","n":{"id":7,"b":true},"message_key":"k1"}`},
		{"m.trimmed", "kafka2", `exclude_message_key true;exclude_fields $.n.id,a;headers v:1;headers_from_record {"id":"$.n.id"};use_event_time true;<inject>;tag_key tag;</inject>`,
			`0 key=k1 v:1 id:7 {"n":{"b":true},"tag":"m.trimmed"}`},
		{"m.placeholder", "kafka2", "topic m.${tag[1]};record_key $.n;<buffer tag>;flush_mode immediate;</buffer>", `0 key=k1 {"id":7,"b":true}`},
		{"m.ltsv", "kafka2", "exclude_fields n;<format>;@type ltsv;</format>", "0 key=k1 a:x\\ty\tmessage_key:k1"},
		{"m.rd", "rdkafka2", `idempotent true;max_enqueue_bytes_per_second 1m;rdkafka_options {"linger.ms":5};record_key n`, "0 key=k1 {\"id\":7,\"b\":true}\n"},
		{"m.old", "kafka_buffered", "output_include_tag true;output_include_time true;exclude_message_key true",
			`0 key=k1 {"a":"x\ty","n":{"id":7,"b":true},"time":1700000000,"tag":"m.old"}`},
		{"m.attr", "kafka", "output_data_type attr:message_key, none;output_include_tag true;output_include_time true;time_format %Y", "0 key=k1 m.attr\t2023\tk1\t"},
		{"m.single", "kafka", "output_data_type single_value;message_key a;add_newline false", "0 key=k1 x\ty"},
	}
	var config strings.Builder
	for _, c := range cases {
		k.createTopic(t, c.topic, 1)
		config.WriteString(eventsOnce(t, c.topic, record) + k.output(c.topic, c.kind, c.settings))
	}
	runnel := startRunnel(t, config.String())
	for _, c := range cases {
		k.expect(t, c.topic, c.want)
	}
	if got := k.read(t, "m.trimmed", 1)[0].Timestamp.UnixMilli(); got != 1700000000250 {
		t.Errorf("with use_event_time the timestamp is %d", got)
	}
	if got := k.read(t, "m.plain", 1)[0].Timestamp; got.Year() == 2023 {
		t.Errorf("without use_event_time the timestamp is %v", got)
	}
	runnel.stop(t)
	if strings.Contains(runnel.log(), "fluent.conf:") {
		t.Errorf("the configuration drew a warning:\n%s", runnel.log())
	}
}

func (k *kafkaBroker) testPartitions(t *testing.T) {
	for _, topic := range []string{"p.keyed", "p.named", "p.spread"} {
		k.createTopic(t, topic, 5)
	}
	hash := func(key string) uint32 { return crc32.ChecksumIEEE([]byte(key)) % 5 }
	bulk := slices.Repeat([]string{`{"fill":"` + strings.Repeat("x", 1000) + `"}`}, 3000)
	startRunnel(t, eventsOnce(t, "keyed", `{"message_key":"a"}`, `{"message_key":"a","partition_key":"b"}`, `{"partition_key":"b","partition":4}`, `{"topic":"p.named","partition":"3"}`)+
		k.output("keyed", "kafka2", "default_topic p.keyed;exclude_topic_key true;exclude_partition true;exclude_partition_key true")+
		eventsOnce(t, "p.spread", bulk...)+k.output("p.spread", "kafka2", `default_partition_key "";default_message_key ""`))
	want := []string{fmt.Sprint(hash("a"), ` key=a {"message_key":"a"}`), fmt.Sprint(hash("b"), ` key=a {"message_key":"a"}`), "4 {}"}
	slices.Sort(want)
	k.expect(t, "p.keyed", want...)
	k.expect(t, "p.named", "3 {}")
	used := map[int32]bool{}
	for _, r := range k.read(t, "p.spread", len(bulk)) {
		used[r.Partition] = true
	}
	if len(used) != 5 {
		t.Errorf("3 MB without keys went to the partitions %v", used)
	}
}

// testCompression also reads each codec back, and shows that a message may be as large as the topic allows.
func (k *kafkaBroker) testCompression(t *testing.T) {
	codecs, config := []string{"none", "gzip", "snappy", "lz4", "zstd"}, ""
	k.createTopic(t, "back", 1, "max.message.bytes=4000000")
	record := `{"fill":"` + strings.Repeat("runnel ", 300_000) + `"}`
	for _, codec := range codecs {
		k.createTopic(t, "z."+codec, 1, "max.message.bytes=4000000")
		config += eventsOnce(t, "z."+codec, record) + k.output("z."+codec, "kafka2", "compression_codec "+codec)
	}
	startRunnel(t, config+k.input("kafka_group", `consumer_group codecs;topics /^z\.(?!x)/;add_prefix back`)+k.output("back.**", "kafka2", "default_topic back"))
	for id, codec := range codecs {
		if r := k.read(t, "z."+codec, 1)[0]; int(r.Attrs.CompressionType()) != id || string(r.Value) != record {
			t.Errorf("%s: the codec is %d, and the value has %d bytes", codec, r.Attrs.CompressionType(), len(r.Value))
		}
	}
	k.expect(t, "back", slices.Repeat([]string{"0 " + record}, len(codecs))...)
}

func (k *kafkaBroker) testRefusals(t *testing.T) {
	k.createTopic(t, "small", 1, "max.message.bytes=2000")
	k.createTopic(t, "fallback", 1)
	var records, want []string
	for n := range 300 {
		records, want = append(records, fmt.Sprintf(`{"n":%d}`, n)), append(want, fmt.Sprintf(`0 {"n":%d}`, n))
	}
	bad := []string{`{"bad":1,"fill":"` + strings.Repeat("x", 3000) + `"}`, `{"bad":2,"partition":9}`, `{"bad":3,"partition":"sda1"}`, `{"bad":4,"topic":"no good"}`}
	runnel := startRunnel(t, eventsOnce(t, "small", slices.Insert(records, 100, bad...)...)+k.output("small", "kafka_buffered", "")+
		eventsOnce(t, "absent", `{"n":1}`)+k.output("absent", "kafka2", "topic absent;default_topic fallback;use_default_for_unknown_topic true")+
		eventsOnce(t, "ignored", `{"bad":5}`)+k.output("ignored", "kafka2", "ignore_exceptions Kafka::UnknownTopicOrPartition")+
		eventsOnce(t, "discarded", `{"n":1}`)+k.output("discarded", "kafka2", "discard_kafka_delivery_failed true")+
		eventsOnce(t, "late", `{"n":1}`)+k.output("late", "kafka2", "")+
		k.input("kafka", "topics renewed;offset -2;add_prefix again")+k.output("again.*", "kafka2", "default_topic late")+
		"<label @ERROR>\n<match **>\n@type stdout\n</match>\n</label>")
	k.expect(t, "small", want...)
	k.expect(t, "fallback", `0 {"n":1}`)
	for n := 1; n <= 5; n++ {
		runnel.awaitLog(t, fmt.Sprintf(`: {"bad":%d`, n))
	}
	runnel.awaitLog(t, "events are dropped, as the configuration says")
	runnel.awaitLog(t, "topic late: ")
	k.createTopic(t, "late", 1)
	k.expect(t, "late", `0 {"n":1}`)

	// A topic that is deleted and made again has another ID, which the clients must learn.
	k.createTopic(t, "renewed", 1)
	k.produce(t, &kgo.Record{Topic: "renewed", Value: []byte(`{"n":2}`)})
	k.expect(t, "late", `0 {"n":1}`, `0 {"n":2}`)
	for _, topic := range []string{"late", "renewed"} {
		k.deleteTopic(t, topic)
		k.createTopic(t, topic, 1)
	}
	k.client.PurgeTopicsFromClient("renewed")
	k.produce(t, &kgo.Record{Topic: "renewed", Value: []byte(`{"n":3}`)})
	k.expect(t, "late", `0 {"n":3}`)
}

func (k *kafkaBroker) testInputs(t *testing.T) {
	k.createTopic(t, "i.json", 2)
	k.createTopic(t, "i.text", 1)
	k.createTopic(t, "i.direct", 2)
	k.produce(t, &kgo.Record{Topic: "i.json", Value: []byte("not JSON")},
		&kgo.Record{Topic: "i.json", Key: []byte("k"), Value: []byte(`{"a":1}`), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}, Timestamp: time.UnixMilli(1700000000250)},
		&kgo.Record{Topic: "i.text", Value: []byte("GET /")}, &kgo.Record{Topic: "i.direct", Partition: 1, Value: []byte("old")})
	runnel := startRunnel(t, k.input("kafka_group", "consumer_group i1;topics i.json;add_headers true;kafka_message_key key;time_source kafka;add_suffix in")+
		k.input("kafka_group", `consumer_group i2;topics i.text;format regexp;expression /^(?<verb>\w+) (?<path>.*)/;offset_commit_threshold 1;offset_commit_interval 3600`)+
		k.input("kafka", "topics i.direct;partition 1;format text;add_offset_in_record true")+"<match i.**>\n@type stdout\n</match>")
	runnel.awaitLog(t, `2023-11-14 22:13:20.250000000 +0000 i.json.in: {"a":1,"key":"k","h":"v"}`)
	runnel.awaitLog(t, `i.text: {"verb":"GET","path":"/"}`)
	runnel.awaitLog(t, "topic i.json, partition 0, offset 0: ")
	k.awaitCommitted(t, "i1", 2)
	k.awaitCommitted(t, "i2", 1)

	// Without a group, reading begins at the end, and after that where it stopped.
	runnel.await(t, func() error {
		if strings.Contains(runnel.log(), `{"message":"new","kafka_topic":"i.direct","kafka_partition":1,"kafka_offset":`) {
			return nil
		}
		k.produce(t, &kgo.Record{Topic: "i.direct", Partition: 1, Value: []byte("new")})
		return fmt.Errorf("nothing new has come")
	})
	runnel.stop(t)
	if strings.Contains(runnel.log(), `"old"`) {
		t.Error("the first run did not begin at the end")
	}
	k.produce(t, &kgo.Record{Topic: "i.direct", Partition: 1, Value: []byte("meanwhile")})
	runnel.start(t)
	runnel.awaitLog(t, `"meanwhile"`)
	if strings.Contains(runnel.log(), `"old"`) {
		t.Error("the second run began at the start")
	}
}

// testOffsetsWaitForDelivery has a Kafka channel whose sink cannot write, until its folder is made.
func (k *kafkaBroker) testOffsetsWaitForDelivery(t *testing.T) {
	k.createTopic(t, "held", 1)
	k.produce(t, &kgo.Record{Topic: "held", Value: []byte("one")}, &kgo.Record{Topic: "held", Value: []byte("two")})
	dir := t.TempDir()
	config := k.agent(`c1.type=@CHANNEL@; c1.kafka.bootstrap.servers=@BROKER@; c1.kafka.topic=held; c1.parseAsFlumeEvent=false
		c1.kafka.consumer.group.id=held; c1.kafka.consumer.session.timeout.ms=3000; k1.type=file_roll; k1.channel=c1; k1.sink.rollInterval=0; k1.sink.directory=out`)
	agent := startRunnelAsFlume(t, dir, config)
	k.awaitCommitted(t, "held", 0)
	(&collector{process: agent}).awaitLog(t, "retry_times=1")
	if sum, _, err := k.committed(t, "held"); sum != 0 || err != nil {
		t.Errorf("the offset is %d before anything is delivered (%v)", sum, err)
	}
	agent.kill()

	dir = t.TempDir() // another host takes over
	must(t, os.Mkdir(filepath.Join(dir, "out"), 0o755))
	startRunnelAsFlume(t, dir, config)
	k.awaitCommitted(t, "held", 2)
	if got := textIn(t, filepath.Join(dir, "out")); got != "one\ntwo\n" {
		t.Errorf("delivered %q", got)
	}
}

// textIn returns what the files in a folder hold.
func textIn(t *testing.T, dir string) string {
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	var all []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		all = append(all, text...)
	}
	return string(all)
}

func (k *kafkaBroker) testExample(t *testing.T) {
	k.createTopic(t, "logs", 2)
	path := writeFile(t, t.TempDir(), "app.log", `{"time":1700000000,"message":"hello"}`+"\n")
	var last *collector
	for _, name := range []string{"agent.conf", "aggregator.conf"} {
		text, err := os.ReadFile("../../examples/kafka/" + name)
		must(t, err)
		last = startRunnel(t, strings.NewReplacer("ENV['KAFKA_BROKERS']", "'"+k.address+"'", "ENV['LOGS']", "'"+path+"'").Replace(string(text)))
	}
	last.awaitLog(t, `2023-11-14 22:13:20.000000000 +0000 logs: {"message":"hello","host":`)
}
