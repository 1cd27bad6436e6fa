package forward

import (
	"crypto/tls"
	"errors"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Config holds the parameters.
type Config struct {
	Servers     []Server    `section:"server" doc:"A server to send to."`
	Discoveries []Discovery `section:"service_discovery" doc:"Where to learn of further servers."`
	Security    *Security   `section:"security" doc:"The shared key to prove to the servers."`

	RequireAck    *bool         `param:"require_ack_response" doc:"Count a chunk as delivered only once the server says so. If this is not stated, acknowledgements are awaited from every server that sends them."`
	AckTimeout    time.Duration `param:"ack_response_timeout" default:"190s" doc:"How long to wait for an acknowledgement."`
	Compress      string        `param:"compress" default:"text" enum:"text,gzip,zstd" doc:"How chunks are compressed on the way."`
	TimeAsInteger bool          `param:"time_as_integer" doc:"Send whole seconds, for receivers older than Fluentd 0.14."`

	ConnectTimeout time.Duration `param:"connect_timeout" default:"15s" doc:"How long connecting to an address may take, with the TLS and shared key handshakes."`
	SendTimeout    time.Duration `param:"send_timeout" default:"60s" doc:"How long sending may make no progress."`
	bursts         bool          // see burstPause

	Keepalive        bool          `param:"keepalive" doc:"Use a connection for further chunks, for up to five minutes. If it is not stated, only chunks that follow each other within 1.5s share one."`
	KeepaliveTimeout time.Duration `param:"keepalive_timeout" doc:"Close a kept connection that has been unused for so long."`
	VerifyAtStartup  bool          `param:"verify_connection_at_startup" doc:"Refuse to start unless every server accepts a connection."`

	ExpireDNSCache time.Duration `param:"expire_dns_cache" default:"30s" doc:"How long a server's addresses are remembered. They are also looked up again after a failure."`
	DNSRoundRobin  bool          `param:"dns_round_robin" default:"true" doc:"Take turns among the addresses of a server's name. If false, the first that answers is used."`

	Heartbeats
	TLS

	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=tag" doc:"How events are gathered and retried."`

	_ plugin.Unneeded    `param:"ignore_network_errors_at_startup" doc:"Starting never depends on DNS."`
	_ plugin.Unneeded    `param:"read_interval_msec" doc:"An answer is read when it arrives."`
	_ plugin.Unneeded    `param:"send_keepalive_packet" doc:"TCP keep-alive is always on."`
	_ plugin.Unneeded    `param:"read_length" doc:"An answer is read whole."`
	_ plugin.Unsupported `param:"host" doc:"Put it in a <server> section."`
	_ plugin.Unsupported `param:"port" doc:"Put it in a <server> section."`
}

// Server is a <server> section, a <service> section, or an entry in a discovery file.
type Server struct {
	Host    string `param:"host,required" doc:"The server's address or name."`
	Port    int    `param:"port" default:"24224" doc:"The server's port."`
	Name    string `param:"name" doc:"What the log calls the server. If host is an address, the certificate must bear this name."`
	Weight  int    `param:"weight" default:"60" doc:"The server's share of the chunks. With 0 it gets none."`
	Standby bool   `param:"standby" doc:"Use the server only in place of one that has failed."`
	Login
}

// Login is what a server demands in the handshake that <security> turns on.
type Login struct {
	SharedKey string `param:"shared_key,secret" yaml:"shared_key" doc:"The key for this server, instead of the one in <security>."`
	Username  string `param:"username" doc:"The user to log in as."`
	Password  string `param:"password,secret" doc:"That user's password."`
}

// Prepare checks the server.
func (s *Server) Prepare(plugin.Env) error {
	switch {
	case s.Host == "":
		return plugin.Invalid("host", "must not be empty")
	case s.Port < 1 || s.Port > 65535:
		return plugin.Invalid("port", "%d is not between 1 and 65535", s.Port)
	case s.Weight < 0:
		return plugin.Invalid("weight", "must not be negative")
	}
	return nil
}

// Security is the <security> section.
type Security struct {
	SelfHostname string `param:"self_hostname,required" doc:"The name that this sender gives in the handshake. It must differ from the servers'."`
	SharedKey    string `param:"shared_key,required,secret" doc:"The key that the servers know."`
}

// Heartbeats says how servers are watched.
type Heartbeats struct {
	HeartbeatType     string        `param:"heartbeat_type" default:"transport" enum:"transport,tcp,udp,none" doc:"How servers are checked: by connecting (transport or tcp), by a datagram, or not at all. A lone server is checked only if this or heartbeat_interval is stated."`
	HeartbeatInterval time.Duration `param:"heartbeat_interval" default:"1s" doc:"The time between checks."`
	RecoverWait       time.Duration `param:"recover_wait" default:"10s" doc:"How long a failed server must be well before it gets its share again."`
	HardTimeout       time.Duration `param:"hard_timeout" default:"60s" doc:"The silence after which a server counts as failed."`
	PhiDetector       bool          `param:"phi_failure_detector" default:"true" doc:"Also judge silence against the server's usual rhythm."`
	PhiThreshold      float64       `param:"phi_threshold" default:"16" doc:"The suspicion at which a server counts as failed. It grows by one for each 2.3 seconds of silence from a steady server."`
}

// TLS says how connections are secured.
type TLS struct {
	Transport string `param:"transport" default:"tcp" enum:"tcp,tls" doc:"The protocol."`

	Version        tlsconf.Version `param:"tls_version" doc:"The one version to speak. The default is TLSv1_2 or later."`
	Ciphers        tlsconf.Ciphers `param:"tls_ciphers" doc:"The ciphers to offer, as an OpenSSL list."`
	CertPaths      []string        `param:"tls_cert_path" alias:"tls_ca_cert_path" doc:"Certificates to trust, besides the system's."`
	VerifyHostname bool            `param:"tls_verify_hostname" default:"true" doc:"Demand that the certificate names the server."`
	Insecure       bool            `param:"tls_insecure_mode" doc:"Accept any certificate."`
	ClientCert     string          `param:"tls_client_cert_path" doc:"The certificate that this sender shows. It is read for each connection."`
	ClientKey      string          `param:"tls_client_private_key_path" doc:"That certificate's key."`
	Passphrase     string          `param:"tls_client_private_key_passphrase,secret" doc:"The passphrase of that key."`

	_ plugin.Unneeded    `param:"tls_allow_self_signed_cert" doc:"As in Fluentd, a self-signed certificate is trusted if tls_cert_path holds it."`
	_ plugin.Unneeded    `param:"tls_cert_use_enterprise_store" doc:"It concerns Windows only."`
	_ plugin.Unsupported `param:"tls_cert_thumbprint,secret" doc:"It concerns Windows only; use tls_client_cert_path."`
	_ plugin.Unsupported `param:"tls_cert_logical_store_name" doc:"It concerns Windows only; use tls_cert_path."`
}

// tlsConfig reads the certificates. It returns nil for plain TCP.
func (t *TLS) tlsConfig() (*tls.Config, error) {
	if t.Transport != "tls" {
		return nil, nil
	}
	return tlsconf.Client{
		CAFiles: t.CertPaths, SystemRoots: true,
		CertFile: t.ClientCert, KeyFile: t.ClientKey, Passphrase: t.Passphrase,
		MinVersion: t.Version, MaxVersion: t.Version, Ciphers: t.Ciphers,
		AnyName: true, Insecure: t.Insecure, // each node checks for its own name
	}.Config()
}

// Prepare checks the parameters against each other.
func (c *Config) Prepare(env plugin.Env) error {
	var errs []error
	if len(c.Servers)+len(c.Discoveries) == 0 {
		errs = append(errs, plugin.Invalid("server", "add a <server> or <service_discovery> section to say where events go"))
	}
	for _, d := range []struct {
		name  string
		value time.Duration
	}{{"ack_response_timeout", c.AckTimeout}, {"heartbeat_interval", c.HeartbeatInterval}, {"hard_timeout", c.HardTimeout}} {
		if d.value <= 0 {
			errs = append(errs, plugin.Invalid(d.name, "must be more than 0"))
		}
	}
	c.bursts = !env.Given("keepalive")
	if !c.Keepalive && c.KeepaliveTimeout != 0 {
		env.Warn("keepalive_timeout", "has no effect without keepalive true")
	}
	if c.Transport == "tls" && c.Insecure {
		env.Warn("tls_insecure_mode", "lets anyone pose as the server")
	}
	return errors.Join(errs...)
}
