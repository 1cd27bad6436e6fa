package hdfs

import (
	"cmp"
	"errors"
	"net"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/kerberos"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

func init() {
	plugin.RegisterBufferedOutput("webhdfs", "Writes events to files in HDFS, through WebHDFS or HttpFS.", NewWeb)
}

// WebConfig holds the parameters of the webhdfs output.
type WebConfig struct {
	Host     string `param:"host" doc:"The NameNode, or the HttpFS server."`
	Port     int    `param:"port" default:"50070" doc:"Its HTTP port. Hadoop 3 listens on 9870."`
	NameNode string `param:"namenode" doc:"Both as host:port, in place of host."`
	Standby  string `param:"standby_namenode" doc:"The other NameNode, as host:port. It is asked at once when the first is in standby or does not answer."`
	HTTPFS   bool   `param:"httpfs" doc:"The server is HttpFS, and takes the data itself."`

	Path     string `param:"path,required" doc:"The file, from the root, with placeholders. %{uuid} is different for each chunk."`
	Hostname string `param:"hostname" doc:"What the old placeholder ${hostname} stands for. The default is this host's name."`
	User     string `param:"username" doc:"Who to be without Kerberos."`

	OpenTimeout time.Duration `param:"open_timeout" default:"30" doc:"How long connecting may take."`
	ReadTimeout time.Duration `param:"read_timeout" default:"60" doc:"How long to wait for an answer."`

	SSL        bool   `param:"ssl" doc:"Use HTTPS."`
	CAFile     string `param:"ssl_ca_file" doc:"The authorities to trust, instead of the system's."`
	VerifyMode string `param:"ssl_verify_mode" default:"none" enum:"none,peer" doc:"Whether the servers' certificates are checked."`

	Kerberos      bool          `param:"kerberos" doc:"Authenticate with SPNEGO."`
	Keytab        string        `param:"kerberos_keytab" doc:"The keys to log in with, as their first principal. Without them, kinit's tickets serve."`
	ReuseToken    bool          `param:"renew_kerberos_delegation_token" doc:"Write with one delegation token, rather than have the NameNode make one for each chunk."`
	TokenInterval time.Duration `param:"renew_kerberos_delegation_token_interval" default:"8h" doc:"The age at which that token is replaced."`
	TokenLifetime time.Duration `param:"kerberos_delegation_token_max_lifetime" default:"7d" doc:"The same; the shorter of the two counts."`

	Files
	OldFormat

	_ plugin.Unneeded `param:"ignore_start_check_error" doc:"Nothing is checked at start: events wait in the buffer until HDFS answers."`
	_ plugin.Unneeded `param:"retry_known_errors" doc:"The buffer retries after every error."`
	_ plugin.Unneeded `param:"retry_interval" doc:"The buffer retries after every error."`
	_ plugin.Unneeded `param:"retry_times" doc:"The buffer retries after every error."`
	_ plugin.Unneeded `param:"failures_before_use_standby" doc:"The other NameNode is asked at once."`
	_ plugin.Unneeded `param:"suppress_log_broken_string" doc:"An event that cannot be formatted goes to @ERROR or the dead letters."`
}

// NewWeb returns a webhdfs output.
func NewWeb(env plugin.Env, c WebConfig) (plugin.BufferedOutput, error) {
	client, clientErr := c.client(env)
	file, pathErr := c.template(env)
	if err := errors.Join(clientErr, pathErr, c.replaceFormat(env, &c.Files)); err != nil {
		return nil, err
	}
	o, err := newOutput(env, c.Files, file, client)
	if err != nil {
		return nil, err
	}
	if c.RemovePrefix != "" {
		return &retagged{o, c.RemovePrefix, c.DefaultTag}, nil
	}
	return o, nil
}

// template returns the path, with the placeholders of the plugin's early versions replaced.
func (c *WebConfig) template(env plugin.Env) (string, error) {
	var replacements []string
	for old := range strings.FieldsSeq("${hostname} %{hostname} __HOSTNAME__") {
		replacements = append(replacements, old, cmp.Or(c.Hostname, env.System().Hostname))
	}
	for old := range strings.FieldsSeq("%{uuid} %{uuid_flush} ${uuid} ${uuid:random} __UUID__ __UUID_RANDOM__") {
		replacements = append(replacements, old, uuidMark)
	}
	template := strings.NewReplacer(replacements...).Replace(c.Path)
	switch {
	case !path.IsAbs(template):
		return "", plugin.Invalid("path", "must start with a slash")
	case strings.Contains(template, "{uuid:") || strings.Contains(template, "__UUID_"):
		return "", plugin.Invalid("path", "the only UUID is the random %%{uuid}")
	}
	return path.Clean(template), nil
}

func (c *WebConfig) client(env plugin.Env) (*webClient, error) {
	w := &webClient{scheme: "http", user: c.User, gateway: c.HTTPFS}
	var err error
	if w.servers, err = c.servers(); err != nil {
		return nil, err
	}
	options := httpclient.Options{ConnectTimeout: c.OpenTimeout, AnswerTimeout: c.ReadTimeout}
	if c.SSL {
		if !env.Given("ssl_verify_mode") {
			env.Warn("ssl", "no certificate is checked, as in Fluentd; set ssl_verify_mode peer")
		}
		trust := tlsconf.Client{Insecure: c.VerifyMode == "none"}
		if c.CAFile != "" {
			trust.CAFiles = []string{c.CAFile}
		}
		if options.TLS, err = trust.Config(); err != nil {
			return nil, &plugin.ParamError{Param: "ssl_ca_file", Err: err}
		}
		w.scheme = "https"
	}
	w.http = httpclient.New(options)
	if c.Kerberos {
		w.kerberos = &kerberos.User{Keytab: c.Keytab}
	}
	if c.ReuseToken {
		if c.User == "" {
			return nil, plugin.Invalid("renew_kerberos_delegation_token", "needs username, as the token's renewer")
		}
		w.tokenLife = max(min(c.TokenInterval, c.TokenLifetime), time.Second)
	}
	return w, nil
}

func (c *WebConfig) servers() ([]string, error) {
	first, param := c.NameNode, "namenode"
	switch {
	case c.Host != "":
		first, param = net.JoinHostPort(c.Host, strconv.Itoa(c.Port)), "host"
	case c.NameNode == "":
		return nil, plugin.Invalid("host", "it or namenode must be given")
	}
	switch {
	case c.Standby == "":
		return []string{first}, checkAddress(param, first)
	case c.HTTPFS:
		return nil, plugin.Invalid("standby_namenode", "does not go with httpfs, which finds the active NameNode itself")
	}
	return []string{first, c.Standby}, errors.Join(checkAddress(param, first), checkAddress("standby_namenode", c.Standby))
}

func checkAddress(param, address string) error {
	host, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.ContainsAny(host, "/@ ") {
		return plugin.Invalid(param, "%q is not a host and a port, such as namenode:9870", address)
	}
	return nil
}
