package kafka

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Properties are the settings of Kafka's Java client or of librdkafka, which Flume and rdkafka2 pass through.
type Properties struct {
	Pairs []plugin.Pair
	// Param returns the parameter that holds a property, for messages.
	Param func(property string) string
	// JAASFile is read for the login, if no property gives one.
	JAASFile string
}

// A setter applies the value of one property. A nil one marks a property that has no meaning here.
type setter func(value string) error

// unneeded lists the properties that tune what runnel has no use for: the client's own batching, queues, retries and metrics.
const unneeded = `batch.size linger.ms buffer.memory max.block.ms retries retry.backoff.ms retry.backoff.max.ms delivery.timeout.ms
	max.in.flight.requests.per.connection max.in.flight reconnect.backoff.ms reconnect.backoff.max.ms connections.max.idle.ms
	send.buffer.bytes receive.buffer.bytes client.dns.lookup metadata.max.idle.ms socket.connection.setup.timeout.max.ms
	metrics.num.samples metrics.sample.window.ms metrics.recording.level metric.reporters compression.level
	enable.auto.commit auto.commit.interval.ms max.poll.records max.poll.interval.ms heartbeat.interval.ms fetch.max.bytes
	partition.assignment.strategy check.crcs default.api.timeout.ms exclude.internal.topics
	ssl.protocol ssl.provider ssl.keymanager.algorithm ssl.trustmanager.algorithm
	sasl.kerberos.kinit.cmd sasl.kerberos.min.time.before.relogin sasl.kerberos.ticket.renew.jitter sasl.kerberos.ticket.renew.window.factor
	queue.buffering.max.ms queue.buffering.max.messages queue.buffering.max.kbytes batch.num.messages message.send.max.retries
	message.timeout.ms socket.keepalive.enable socket.nagle.disable socket.send.buffer.bytes socket.receive.buffer.bytes
	api.version.request broker.version.fallback statistics.interval.ms log_level log.connection.close debug sticky.partitioning.linger.ms`

// Producer applies the properties to a producer.
func (ps Properties) Producer(env plugin.Env, p *Producer) error {
	hashes := map[string]Hash{
		"DefaultPartitioner": Murmur2, "RoundRobinPartitioner": NoHash, "UniformStickyPartitioner": NoHash,
		"murmur2": Murmur2, "murmur2_random": Murmur2, "consistent": CRC32, "consistent_random": CRC32, "random": NoHash,
	}
	own := map[string]setter{"enable.idempotence": boolean(&p.Idempotent), "request.timeout.ms": millis(&p.AckTimeout)}
	name(own, "acks request.required.acks", text(&p.Acks))
	name(own, "compression.type compression.codec", text(&p.Compression))
	name(own, "max.request.size message.max.bytes", number(&p.MaxMessage))
	name(own, "partitioner partitioner.class", builtIn(&p.Hash, hashes))
	name(own, "key.serializer value.serializer", builtIn(new(bool), map[string]bool{"StringSerializer": true, "ByteArraySerializer": true}))
	own["transactional.id"] = refuse("delivery is at least once, without transactions: remove it")
	return cmp.Or(ps.apply(env, &p.Connection, own), p.Check())
}

// Consumer applies the properties to a consumer.
func (ps Properties) Consumer(env plugin.Env, c *Consumer) error {
	own := map[string]setter{
		"group.id": word(&c.Group), "group.instance.id": word(&c.InstanceID), "client.rack": word(&c.Rack),
		"session.timeout.ms": millis(&c.SessionTimeout), "request.timeout.ms": millis(&c.AnswerTimeout),
		"fetch.max.wait.ms": millis(&c.MaxWait), "fetch.min.bytes": number(&c.MinBytes), "max.partition.fetch.bytes": number(&c.MaxPartitionBytes),
		"auto.offset.reset": oneOf(&c.Start, map[string]int64{"earliest": Earliest, "latest": Latest, "none": Committed}),
		"isolation.level":   oneOf(&c.ReadCommitted, map[string]bool{"read_committed": true, "read_uncommitted": false}),
	}
	name(own, "key.deserializer value.deserializer", builtIn(new(bool), map[string]bool{"StringDeserializer": true, "ByteArrayDeserializer": true}))
	return ps.apply(env, &c.Connection, own)
}

func (ps Properties) apply(env plugin.Env, c *Connection, setters map[string]setter) error {
	s := security{tls: *cmp.Or(c.TLS, new(tlsconf.Client)), login: c.Login}
	s.protocol.tls, s.protocol.sasl = c.TLS != nil, c.Login.Mechanism != ""
	maps.Copy(setters, s.setters())
	name(setters, unneeded, nil)
	name(setters, "metadata.max.age.ms topic.metadata.refresh.interval.ms", millis(&c.MetadataAge))
	name(setters, "bootstrap.servers metadata.broker.list", brokers(&c.Brokers))
	name(setters, "interceptor.classes sasl.login.callback.handler.class sasl.client.callback.handler.class sasl.login.class ssl.engine.factory.class",
		refuse("Java classes cannot be loaded: remove it"))
	name(setters, "ssl.ca.pem ssl.key.pem ssl.certificate.pem ssl.truststore.certificates ssl.keystore.key ssl.keystore.certificate.chain",
		refuse("is not supported: keep certificates and keys in files"))
	maps.Copy(setters, map[string]setter{
		"client.id": word(&c.ClientID), "socket.timeout.ms": millis(&c.AnswerTimeout), "socket.connection.setup.timeout.ms": millis(&c.ConnectTimeout),
		"allow.auto.create.topics": negated(&c.ExistingTopicsOnly),
	})
	var errs []error
	complain := func(property string, err error) {
		if param := ps.Param(property); strings.HasSuffix(param, property) {
			errs = append(errs, &plugin.ParamError{Param: param, Err: err})
		} else {
			errs = append(errs, plugin.Invalid(param, "%s: %w", property, err))
		}
	}
	for _, p := range ps.Pairs {
		if set, known := setters[p.Name]; !known {
			hint := cmp.Or(suggest.Hint(p.Name, slices.Sorted(maps.Keys(setters))), "it has no effect")
			env.Warn(ps.Param(p.Name), "the Kafka client has no property %q; %s", p.Name, hint)
		} else if set != nil {
			if err := set(p.Value); err != nil {
				complain(p.Name, err)
			}
		}
	}
	if errs == nil {
		if err := s.settle(c, ps.JAASFile); err != nil {
			complain("security.protocol", err)
		}
	}
	return errors.Join(errs...)
}

// name gives several properties, with blanks between them, one setter.
func name(setters map[string]setter, names string, set setter) {
	for property := range strings.FieldsSeq(names) {
		setters[property] = set
	}
}

func fields(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func refuse(advice string) setter { return func(string) error { return errors.New(advice) } }

func word(into *string) setter { return func(value string) error { *into = value; return nil } }

func text(into encoding.TextUnmarshaler) setter {
	return func(value string) error { return into.UnmarshalText([]byte(value)) }
}

func boolean(into *bool) setter { return oneOf(into, map[string]bool{"true": true, "false": false}) }

func negated(into *bool) setter { return oneOf(into, map[string]bool{"true": false, "false": true}) }

func number(into *int) setter {
	return func(value string) error {
		n, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return fmt.Errorf("%q is not a whole number", value)
		}
		*into = int(n)
		return nil
	}
}

func millis(into *time.Duration) setter {
	return func(value string) error {
		var n int
		err := number(&n)(value)
		*into = time.Duration(n) * time.Millisecond
		return err
	}
}

func brokers(into *[]Broker) setter {
	return func(list string) (err error) {
		*into = make([]Broker, len(fields(list)))
		for i, address := range fields(list) {
			err = cmp.Or(err, (*into)[i].UnmarshalText([]byte(address)))
		}
		if len(*into) == 0 {
			return ErrNoBrokers
		}
		return err
	}
}

// oneOf takes a choice, whose name is in lower case, in any case.
func oneOf[T any](into *T, choices map[string]T) setter {
	return func(value string) error {
		choice, ok := choices[strings.ToLower(value)]
		if !ok {
			return fmt.Errorf("%q must be one of %s", value, listOf(choices))
		}
		*into = choice
		return nil
	}
}

// builtIn takes a choice that may be written as one of Kafka's own classes.
func builtIn[T any](into *T, choices map[string]T) setter {
	return func(value string) error {
		short := value
		if strings.HasPrefix(value, "org.apache.kafka.") {
			short = value[strings.LastIndexByte(value, '.')+1:]
		}
		choice, ok := choices[short]
		if !ok {
			return fmt.Errorf("%q is not built in, and Java classes cannot be loaded: use one of %s", value, listOf(choices))
		}
		*into = choice
		return nil
	}
}

func listOf[T any](choices map[string]T) string {
	return strings.TrimPrefix(strings.Join(slices.Sorted(maps.Keys(choices)), ", "), ", ")
}
