// Package kafka is Flume's Kafka source, sink and channel. The channel is an output
// for the agent's sources and an input for its sinks, which take the same parameters.
package kafka

import (
	"cmp"
	"os"
	"slices"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/kafka"
)

func init() {
	plugin.RegisterInput("flume_kafka", "Flume's Kafka source. An offset is committed once the events before it are safe.", NewSource)
	plugin.RegisterBufferedOutput("flume_kafka", "Flume's Kafka sink.", NewSink)
	plugin.RegisterBufferedOutput("flume_kafka_channel", "The side of Flume's Kafka channel that sources put events into.", NewChannelOutput)
	plugin.RegisterInput("flume_kafka_channel", "The side of Flume's Kafka channel that sinks take events from. An offset is committed once they have delivered the events before it.", NewChannelInput)
}

// keyHeader holds a message's key.
const keyHeader = "key"

// Cluster holds the parameters that all the components have.
type Cluster struct {
	Brokers    []kafka.Broker `param:"kafka.bootstrap.servers" doc:"Some of the cluster's brokers, as host:port with commas between them."`
	BrokerList []kafka.Broker `param:"brokerList" deprecated:"use kafka.bootstrap.servers" doc:"The older name."`

	JAASFile           string `param:"java.security.auth.login.config" doc:"The JAAS file whose KafkaClient entry is the login, unless sasl.jaas.config is set. Give it with -D."`
	Truststore         string `param:"javax.net.ssl.trustStore" doc:"The default of ssl.truststore.location. Give it with -D, or as FLUME_SSL_TRUSTSTORE_PATH."`
	TruststorePassword string `param:"javax.net.ssl.trustStorePassword,secret" doc:"The default of ssl.truststore.password. Give it with -D, or as FLUME_SSL_TRUSTSTORE_PASSWORD."`
	Keystore           string `param:"javax.net.ssl.keyStore" doc:"The default of ssl.keystore.location. Give it with -D, or as FLUME_SSL_KEYSTORE_PATH."`
	KeystorePassword   string `param:"javax.net.ssl.keyStorePassword,secret" doc:"The default of ssl.keystore.password. Give it with -D, or as FLUME_SSL_KEYSTORE_PASSWORD."`

	_ plugin.Unneeded `param:"zookeeperConnect" doc:"ZooKeeper is not used, neither for the brokers nor for offsets."`
	_ plugin.Unneeded `param:"migrateZookeeperOffsets" doc:"ZooKeeper is not used. Flume 1.7 and later have moved a group's offsets to Kafka."`
}

// Prepare checks that there are brokers.
func (c *Cluster) Prepare(env plugin.Env) error {
	if len(c.Brokers) == 0 {
		c.Brokers = c.BrokerList
	}
	switch {
	case len(c.Brokers) > 0:
		return nil
	case env.Given("zookeeperConnect"):
		return plugin.Invalid("zookeeperConnect", "brokers are not looked up in ZooKeeper: name some in kafka.bootstrap.servers")
	}
	return &plugin.ParamError{Param: "kafka.bootstrap.servers", Err: kafka.ErrNoBrokers}
}

// properties returns those under a prefix, after the defaults that come from outside the agent's file.
func (c *Cluster) properties(prefix string, own []plugin.Pair) kafka.Properties {
	defaults := []plugin.Pair{
		{Name: "ssl.truststore.location", Value: cmp.Or(c.Truststore, os.Getenv("FLUME_SSL_TRUSTSTORE_PATH"))},
		{Name: "ssl.truststore.password", Value: cmp.Or(c.TruststorePassword, os.Getenv("FLUME_SSL_TRUSTSTORE_PASSWORD"))},
		{Name: "ssl.keystore.location", Value: cmp.Or(c.Keystore, os.Getenv("FLUME_SSL_KEYSTORE_PATH"))},
		{Name: "ssl.keystore.password", Value: cmp.Or(c.KeystorePassword, os.Getenv("FLUME_SSL_KEYSTORE_PASSWORD"))},
	}
	own = slices.DeleteFunc(slices.Clone(own), func(p plugin.Pair) bool { return p.Name == "bootstrap.servers" }) // Flume overrides it
	return kafka.Properties{Pairs: append(defaults, own...), Param: func(name string) string { return prefix + name }, JAASFile: c.JAASFile}
}
