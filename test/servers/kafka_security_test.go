//go:build servers && linux

package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/runnel-log/runnel/plugin/tlsconf/tlstest"
)

// kafkaSecurity is a broker's further listeners, and what their clients need.
type kafkaSecurity struct {
	mutualTLS, saslOverTLS, saslAlone string
	authority, clientPair             *tlstest.Pair
	keytab                            string
}

// secure starts a KDC, and returns the broker's settings for TLS and SASL.
func (k *kafkaBroker) secure(t *testing.T) string {
	k.authority = tlstest.NewAuthority(t)
	k.clientPair = k.authority.Issue(t, "alice")
	k.mutualTLS, k.saslOverTLS, k.saslAlone = fmt.Sprint("127.0.0.1:", freePort(t)), fmt.Sprint("127.0.0.1:", freePort(t)), fmt.Sprint("localhost:", freePort(t))
	startKDC(t, k.dir, map[string][]string{"all.keytab": {"kafka/localhost", "alice"}})
	k.keytab = filepath.Join(k.dir, "all.keytab")
	const module = "org.apache.kafka.common.security"
	return fmt.Sprintf(`listeners=PLAINTEXT://%s,CONTROLLER://127.0.0.1:%d,SSL://%s,SASL_SSL://%s,SASL_PLAINTEXT://%s
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.ssl.ssl.client.auth=required
listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=%[8]s.plain.PlainLoginModule required user_alice="wonderland";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=%[8]s.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=%[8]s.scram.ScramLoginModule required;
listener.name.sasl_plaintext.sasl.enabled.mechanisms=GSSAPI
listener.name.sasl_plaintext.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab="%s" principal="kafka/localhost@RUNNEL.TEST";
sasl.kerberos.service.name=kafka
`, k.address, k.controller, k.mutualTLS, k.saslOverTLS, k.saslAlone, pemKeystore(t, k.authority.Issue(t, "broker")), k.authority.CertPath, module, k.keytab)
}

// pemKeystore returns one file with a pair's key and certificate.
func pemKeystore(t *testing.T, pair *tlstest.Pair) string {
	var both []byte
	for _, path := range []string{pair.KeyPath, pair.CertPath} {
		text, err := os.ReadFile(path)
		must(t, err)
		both = append(both, text...)
	}
	return writeFile(t, t.TempDir(), "keystore.pem", string(both))
}

// testLogins sends an event over each kind of connection, and reads it back over the same.
func (k *kafkaBroker) testLogins(t *testing.T) {
	trust := ";ssl_ca_cert " + k.authority.CertPath
	alice := "brokers " + k.saslOverTLS + trust + ";username alice;password wonderland"
	logins := map[string]string{
		"tls":   "brokers " + k.mutualTLS + trust + ";ssl_client_cert " + k.clientPair.CertPath + ";ssl_client_cert_key " + k.clientPair.KeyPath + ";ssl_client_cert_chain " + k.authority.CertPath,
		"plain": alice, "sha256": alice + ";scram_mechanism sha256", "sha512": alice + ";scram_mechanism sha512",
		"gssapi": "brokers " + k.saslAlone + ";sasl_over_ssl false;principal alice@RUNNEL.TEST;keytab " + k.keytab,
	}
	var config strings.Builder
	for name, settings := range logins {
		k.createTopic(t, "login."+name, 1)
		config.WriteString(eventsOnce(t, "login."+name, `{"n":1}`) + k.output("login."+name, "kafka2", settings) +
			k.input("kafka_group", fmt.Sprintf("consumer_group %s;topics login.%[1]s;add_prefix back;%s", name, settings)))
	}
	k.createTopic(t, "login.rd", 1)
	config.WriteString(eventsOnce(t, "login.rd", `{"n":1}`) + k.output("login.rd", "rdkafka2", fmt.Sprintf(`brokers %s;rdkafka_options {"security.protocol":"sasl_ssl",`+
		`"ssl.ca.location":%q,"sasl.mechanisms":"SCRAM-SHA-512","sasl.username":"alice","sasl.password":"wonderland"}`, k.saslOverTLS, k.authority.CertPath)))
	runnel := startRunnel(t, config.String()+"<match back.**>\n@type stdout\n</match>")
	for name := range logins {
		runnel.awaitLog(t, "back.login."+name+`: {"n":1}`)
	}
	k.expect(t, "login.rd", "0 {\"n\":1}\n")

	refused := startRunnel(t, eventsOnce(t, "a", "{}")+k.output("a", "kafka2", "brokers "+k.saslOverTLS+trust+";username alice;password looking-glass")+
		eventsOnce(t, "b", "{}")+k.output("b", "kafka2", alice+";ssl_ca_cert "+tlstest.NewAuthority(t).CertPath))
	refused.awaitLog(t, "SASL_AUTHENTICATION_FAILED")
	refused.awaitLog(t, "unknown authority")
	if log := runnel.log() + refused.log(); strings.Contains(log, "wonderland") || strings.Contains(log, "looking-glass") {
		t.Errorf("a password is in the log:\n%s", log)
	}
}

// testFlumeLogins reads with Kerberos and a JAAS file, passes a channel with a client certificate, and writes with SCRAM and a Java trust store.
func (k *kafkaBroker) testFlumeLogins(t *testing.T) {
	k.createTopic(t, "jaas.in", 1)
	k.createTopic(t, "jaas.out", 1)
	k.produce(t, &kgo.Record{Topic: "jaas.in", Value: []byte("one")})
	dir := t.TempDir()
	store := filepath.Join(dir, "trust.jks")
	output(t, exec.Command("keytool", "-J-XX:TieredStopAtLevel=1", "-importcert", "-noprompt", "-file", k.authority.CertPath, "-keystore", store, "-storetype", "JKS", "-storepass", "wonderland"))
	jaas := writeFile(t, dir, "jaas.conf", fmt.Sprintf("KafkaClient {\n  com.sun.security.auth.module.Krb5LoginModule required\n  useKeyTab=true\n  keyTab=%q\n  principal=\"alice\";\n};\n", k.keytab))
	k.createTopic(t, "flume-channel", 1)
	mutual := func(side string) string {
		return fmt.Sprintf("c1.kafka.%s.security.protocol=SSL; c1.kafka.%[1]s.ssl.truststore.type=PEM; c1.kafka.%[1]s.ssl.truststore.location=%s; "+
			"c1.kafka.%[1]s.ssl.keystore.type=PEM; c1.kafka.%[1]s.ssl.keystore.location=%[3]s\n", side, k.authority.CertPath, pemKeystore(t, k.clientPair))
	}
	channel := mutual("producer") + mutual("consumer") + "c1.type=@CHANNEL@; c1.kafka.consumer.group.id=mutual; c1.kafka.bootstrap.servers=" + k.mutualTLS + "\n"
	must(t, os.Mkdir(filepath.Join(dir, "conf"), 0o755))
	writeFile(t, dir, "conf/flume-env.sh", `JAVA_OPTS="-Djava.security.auth.login.config=`+jaas+` -Djavax.net.ssl.trustStorePassword=wonderland"`)
	agent := startRunnelAsFlume(t, dir, k.agent(channel+fmt.Sprintf(`r1.type=@SOURCE@; r1.channels=c1; r1.kafka.bootstrap.servers=%s; r1.kafka.topics=jaas.in; r1.setTopicHeader=false
		r1.kafka.consumer.security.protocol=SASL_PLAINTEXT; r1.kafka.consumer.sasl.kerberos.service.name=kafka; r1.kafka.consumer.auto.offset.reset=earliest
		k1.type=@SINK@; k1.channel=c1; k1.kafka.bootstrap.servers=%s; k1.kafka.topic=jaas.out
		k1.kafka.producer.security.protocol=SASL_SSL; k1.kafka.producer.sasl.mechanism=SCRAM-SHA-256; k1.kafka.producer.ssl.truststore.location=%s
		k1.kafka.producer.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="alice" password="wonderland";`,
		k.saslAlone, k.saslOverTLS, store)))
	k.expect(t, "jaas.out", "0 one")
	if strings.Contains(agent.log(), "wonderland") {
		t.Errorf("a password is in the log:\n%s", agent.log())
	}
}
