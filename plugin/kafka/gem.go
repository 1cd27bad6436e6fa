package kafka

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Params holds the parameters with which Fluentd's Kafka plugins reach a cluster. Embed it.
type Params struct {
	Brokers        []Broker      `param:"brokers" default:"localhost:9092" doc:"Some of the cluster's brokers, as host:port with commas between them."`
	ClientID       string        `param:"client_id" default:"kafka" doc:"The name under which the brokers log and limit this client."`
	ConnectTimeout time.Duration `param:"connect_timeout" default:"10" doc:"How long connecting to a broker may take."`
	SocketTimeout  time.Duration `param:"socket_timeout" default:"20" doc:"How late a broker's answer may be."`
	ClientLog      bool          `param:"get_kafka_client_log" doc:"Log the client's steps, not only its warnings."`

	CAFiles        []string `param:"ssl_ca_cert" doc:"PEM files with the authorities to trust. Any of the ssl_ files, or ssl_ca_certs_from_system, turns TLS on."`
	SystemRoots    bool     `param:"ssl_ca_certs_from_system" doc:"Trust the system's authorities."`
	CertFile       string   `param:"ssl_client_cert" doc:"The client's certificate."`
	KeyFile        string   `param:"ssl_client_cert_key" doc:"The key of ssl_client_cert."`
	KeyPassword    string   `param:"ssl_client_cert_key_password,secret" doc:"What that key is encrypted with."`
	ChainFile      string   `param:"ssl_client_cert_chain" doc:"Intermediate certificates to send after the client's own."`
	VerifyHostname bool     `param:"ssl_verify_hostname" default:"true" doc:"Check that a broker's certificate names it."`

	Username    string `param:"username" doc:"With password, the user for SASL PLAIN or SCRAM."`
	Password    string `param:"password,secret" doc:"That user's password."`
	SCRAM       string `param:"scram_mechanism" doc:"sha256 or sha512 chooses SCRAM. Without it the mechanism is PLAIN."`
	Principal   string `param:"principal" doc:"The client's Kerberos principal, for SASL GSSAPI."`
	Keytab      string `param:"keytab" doc:"The keys of principal. Without it, kinit's tickets are used."`
	Service     string `param:"service_name" default:"kafka" doc:"The brokers' name in Kerberos, before the slash."`
	AWSKeyID    string `param:"sasl_aws_msk_iam_access_key_id,secret" doc:"The access key for Amazon MSK's IAM login."`
	AWSSecret   string `param:"sasl_aws_msk_iam_secret_key_id,secret" doc:"The secret of that key."`
	SASLOverTLS bool   `param:"sasl_over_ssl" default:"true" doc:"Refuse to log in without TLS."`

	_ plugin.Unneeded `param:"sasl_aws_msk_iam_aws_region" doc:"The region is read from the broker's name, or else from AWS_REGION."`
	_ plugin.Unneeded `param:"resolve_seed_brokers" doc:"Every address of a name is tried."`
}

// Prepare checks the parameters against each other.
func (p *Params) Prepare(env plugin.Env) error {
	var errs []error
	if len(p.Brokers) == 0 {
		errs = append(errs, &plugin.ParamError{Param: "brokers", Err: ErrNoBrokers})
	}
	p.CAFiles = slices.DeleteFunc(p.CAFiles, func(path string) bool { return strings.TrimSpace(path) == "" })
	if p.CertFile == "" && p.KeyFile+p.ChainFile != "" {
		errs = append(errs, plugin.Invalid("ssl_client_cert", "is needed with ssl_client_cert_key or ssl_client_cert_chain"))
	}
	if !slices.Contains([]string{"", "sha256", "sha512"}, p.SCRAM) {
		errs = append(errs, plugin.Invalid("scram_mechanism", "%q must be sha256 or sha512", p.SCRAM))
	}
	if c := p.Connection(); p.SASLOverTLS && c.Login.Mechanism != "" && c.TLS == nil {
		errs = append(errs, plugin.Invalid("sasl_over_ssl", "logging in needs TLS: add ssl_ca_cert or ssl_ca_certs_from_system, or set this to false"))
	}
	if (p.Username == "") != (p.Password == "") {
		env.Warn("username", "and password have no effect without each other")
	}
	return errors.Join(errs...)
}

// Connection returns what the parameters describe.
func (p *Params) Connection() Connection {
	c := Connection{
		Brokers: p.Brokers, ClientID: p.ClientID, Chain: p.ChainFile, Login: p.login(),
		ConnectTimeout: p.ConnectTimeout, AnswerTimeout: p.SocketTimeout, Verbose: p.ClientLog,
	}
	if len(p.CAFiles) > 0 || p.SystemRoots || p.CertFile != "" {
		c.TLS = &tlsconf.Client{
			CAFiles: p.CAFiles, SystemRoots: p.SystemRoots, AnyName: !p.VerifyHostname,
			CertFile: p.CertFile, KeyFile: p.KeyFile, Passphrase: p.KeyPassword,
		}
	}
	return c
}

func (p *Params) login() Login {
	switch {
	case p.Username != "" && p.Password != "":
		return Login{Mechanism: cmp.Or(map[string]string{"sha256": SCRAM256, "sha512": SCRAM512}[p.SCRAM], Plain), User: p.Username, Password: p.Password}
	case p.AWSKeyID != "" && p.AWSSecret != "":
		return Login{Mechanism: MSKIAM, User: p.AWSKeyID, Password: p.AWSSecret}
	case p.Principal != "":
		return Login{Mechanism: GSSAPI, User: p.Principal, Keytab: p.Keytab, Service: p.Service}
	}
	return Login{}
}
