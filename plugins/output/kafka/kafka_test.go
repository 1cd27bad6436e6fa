package kafka

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/kafka"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/ltsv"
	_ "github.com/runnel-log/runnel/plugins/format/msgpack"
)

// build takes the type and the settings, with semicolons for line ends.
func build(settings string) (*output, error) {
	return plugintest.Build[*output](plugin.KindOutput, "@type "+strings.ReplaceAll(settings, ";", "\n"))
}

func TestMistakes(t *testing.T) {
	for settings, want := range map[string]string{
		"kafka2;brokers a:1 b:2":                    "commas between",
		`kafka2;brokers ""`:                         "at least one broker",
		"kafka2;compression_codec brotli":           "one of none, gzip",
		"kafka2;required_acks 2":                    "must be -1",
		"kafka2;idempotent true;required_acks 1":    "all replicas",
		"kafka2;topic a/b":                          "no name for a topic",
		"kafka2;topic ${app}":                       "app",
		"kafka2;default_partition -1":               "no topic has a partition",
		"kafka2;use_default_for_unknown_topic true": "needs default_topic",
		"kafka2;username a;password hush":           "needs TLS",
		"kafka2;ssl_client_cert_key k":              "ssl_client_cert",
		"kafka2;scram_mechanism md5":                "sha256 or sha512",
		"kafka_buffered;zookeeper z:2181":           "Name some of the brokers",
		"kafka_buffered;output_data_type jsno":      `"json"`,

		`rdkafka2;rdkafka_options {"sasl.password":"hush","sasl.mechanism":"OAUTHBEARER"}`:          `sasl.mechanism: "OAUTHBEARER" must be one of`,
		`rdkafka2;rdkafka_options {"security.protocol":"sasl_ssl","sasl.mechanism":"PLAIN"}`:        "needs a username and a password",
		`rdkafka2;rdkafka_options {"transactional.id":"t","ssl.key.pem":"hush","sasl.password":""}`: "without transactions",
	} {
		if _, err := build(settings); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v, want %s", settings, err, want)
		}
	}
}

func TestValues(t *testing.T) {
	for settings, want := range map[string]string{
		"kafka2;record_key a":                                   `"x"`,
		"kafka2;record_key none":                                "null",
		"rdkafka2;record_key a":                                 "\"x\"\n",
		"kafka2;record_key a;<format>;@type msgpack;</format>":  "\xa1x",
		"kafka2;record_key a;<format>;@type ltsv;</format>":     "error: record_key a is not an object, as this format needs",
		"kafka2;max_send_limit_bytes 8":                         "error: the message has 9 bytes, and max_send_limit_bytes is 8",
		"kafka2;max_send_limit_bytes 9":                         `{"a":"x"}`,
		`kafka2;default_message_key "";max_send_limit_bytes ""`: `{"a":"x"}`,
		"kafka;output_data_type msgpack":                        "\x81\xa1a\xa1x",
		"kafka2;partition_key a":                                "error: the field a must be the number of a partition; if it means something else, change partition_key",
	} {
		o, err := build(settings)
		if err != nil {
			t.Fatal(err)
		}
		e, w := plugintest.Add(t, event.NewBatch(), event.Time{}, `{"a":"x"}`), new(plugin.Encoder)
		w.Begin(e)
		err = o.Encode(w, e)
		got := strings.TrimPrefix(string(w.Bytes), string(kafka.StartValue(nil)))
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != want {
			t.Errorf("%s: %q, want %q", settings, got, want)
		}
	}
}

func TestEncodeNeitherAllocatesNorChangesTheEvent(t *testing.T) {
	const record = `{"topic":"t","message_key":"k","partition":"2","n":{"id":7,"x":1}}`
	o, err := build(`kafka_buffered;exclude_topic_key true;exclude_message_key true;exclude_fields $.n.x;headers a:b;headers_from_record {"id":"$.n.id"};output_include_tag true`)
	if err != nil {
		t.Fatal(err)
	}
	b, w, text := event.NewBatch(), new(plugin.Encoder), []byte(record)
	if n := testing.AllocsPerRun(100, func() {
		b.Reset()
		r, _, _ := event.ParseJSONRecord(b.Arena, text)
		w.Bytes = w.Bytes[:0]
		w.Begin(b.Add(event.Time{}, r))
		err = o.Encode(w, &b.Events[0])
	}); n > 0 || err != nil {
		t.Errorf("%v allocations, %v", n, err)
	}
	if got := plugintest.Copy(&b.Events[0]).Record; got != record {
		t.Errorf("the record is now %s", got)
	}
}

func TestOutageIsRetriedUnlessTheConfigurationSaysOtherwise(t *testing.T) {
	for settings, settled := range map[string]func(plugin.Status) bool{
		"kafka2": func(s plugin.Status) bool {
			return s.Buffer.Retries > 0 && s.Buffer.Events == 1 && s.Failed+s.Dropped == 0
		},
		"kafka2;discard_kafka_delivery_failed true":                func(s plugin.Status) bool { return s.Dropped == 1 },
		"kafka2;ignore_exceptions Kafka::DeliveryFailed":           func(s plugin.Status) bool { return s.DeadLetters == 1 },
		"rdkafka2;discard_kafka_delivery_failed_regex /timed_out/": func(s plugin.Status) bool { return s.Dropped == 1 },
	} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			c := plugintest.Start(t, strings.ReplaceAll(fmt.Sprintf("<source>;@type feed;</source>;<match **>;@id out;@type %s;brokers 127.0.0.1:%d;"+
				"<buffer>;flush_mode immediate;flush_at_shutdown false;</buffer>;</match>", settings, plugintest.FreePort(t)), ";", "\n"))
			if err := c.Send("app", event.Time{}, "{}"); err != nil {
				t.Fatal(err)
			}
			c.Until("the event's fate", func() bool { return settled(c.Status("out")) })
		})
	}
}
