package http

import (
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/awsauth"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Config holds the parameters of the http output.
type Config struct {
	Endpoint     string   `param:"endpoint,required" doc:"The URL. Takes placeholders, whose values are percent-encoded."`
	AllowedHosts []string `param:"allowed_hosts" doc:"The hosts that placeholders in endpoint may name."`
	Method       string   `param:"http_method" default:"post" enum:"post,put" doc:"The method of each request."`
	ContentType  string   `param:"content_type" doc:"The Content-Type. The default follows from the format."`
	JSONArray    bool     `param:"json_array" doc:"Send a chunk as one JSON array rather than a record a line."`
	Compress     string   `param:"compress" default:"text" enum:"text,gzip" doc:"Whether to gzip the body."`

	Headers      plugin.Hash `param:"headers,secret" doc:"Headers to add."`
	ChunkHeaders plugin.Hash `param:"headers_from_placeholders,secret" doc:"Headers to add, whose values take placeholders."`

	RetryCodes  []int `param:"retryable_response_codes" doc:"The statuses after which a chunk is sent again. The default is 408, 429 and all from 500 on."`
	KeepRefused bool  `param:"error_response_as_unrecoverable" default:"true" doc:"After any other status but 2xx, give the chunk to <secondary> or the dead letters. If false, it is dropped."`

	Proxy       *string `param:"proxy,secret" doc:"The URL of a proxy. The default is $HTTP_PROXY, except for loopback and the hosts in $NO_PROXY."`
	OpenTimeout int     `param:"open_timeout" default:"30" doc:"How many seconds to wait for a connection and its TLS handshake."`
	ReadTimeout int     `param:"read_timeout" default:"120" doc:"How many seconds to wait for an answer."`
	Reuse       bool    `param:"reuse_connections" doc:"Keep connections open between chunks."`

	CAFile     string          `param:"tls_ca_cert_path" doc:"The authorities to trust, instead of the system's."`
	CertFile   string          `param:"tls_client_cert_path" doc:"The client's certificate, followed by any intermediates."`
	KeyFile    string          `param:"tls_private_key_path" doc:"The client's private key."`
	Passphrase string          `param:"tls_private_key_passphrase,secret" doc:"The passphrase of that key."`
	VerifyMode string          `param:"tls_verify_mode" default:"peer" enum:"none,peer" doc:"Whether to verify the server's certificate."`
	Version    tlsconf.Version `param:"tls_version" doc:"The one version of TLS to use. The default is 1.2 or 1.3."`
	Ciphers    tlsconf.Ciphers `param:"tls_ciphers" doc:"The ciphers for versions before 1.3, as an OpenSSL list."`

	_ plugin.Unneeded `param:"ssl_timeout" doc:"TLS sessions are not resumed, so they need no lifetime."`

	Auth   *Auth            `section:"auth" doc:"The credentials for each request."`
	Format plugin.Formatter `section:"format" defaults:"@type=json" doc:"How each event is written."`
	// FormatName reads the same section again, for the name that decides the Content-Type.
	FormatName struct {
		Type string        `param:"@type" default:"json" doc:"The formatter."`
		Rest []plugin.Pair `param:"*" doc:"The formatter's parameters."`
	} `section:"format,again"`
	Buffer plugin.Buffering `section:"buffer" doc:"How events are gathered and retried."`
}

// Auth is the <auth> section.
type Auth struct {
	Username string `param:"username" doc:"The user for basic authentication."`
	Password string `param:"password,secret" doc:"That user's password."`

	Method  string `param:"method" default:"basic" enum:"basic,aws_sigv4" doc:"Send the user and password, or sign each request with AWS credentials."`
	Service string `param:"aws_service" doc:"The service to sign for, such as osis."`
	Region  string `param:"aws_region" doc:"The region to sign for."`
	Role    string `param:"aws_role_arn" doc:"A role to assume. Without one, the AWS credential chain is used as it is."`
}

// Prepare checks the section.
func (a *Auth) Prepare(plugin.Env) error {
	if a.signs() && (a.Service == "" || a.Region == "") {
		return plugin.Invalid("method", "aws_sigv4 needs aws_service and aws_region")
	}
	return nil
}

func (a *Auth) signs() bool { return a != nil && a.Method == "aws_sigv4" }

func (a *Auth) signer() *awsauth.Signer {
	var source awsauth.Source
	if a.Role != "" {
		source.Role = &awsauth.Role{ARN: a.Role, Session: "fluentd", Region: a.Region}
	}
	return awsauth.NewSigner(source, a.Service, a.Region)
}

func (c *Config) contentType() (string, error) {
	format := c.FormatName.Type
	switch {
	case c.JSONArray && format != "json":
		return "", plugin.Invalid("json_array", "needs the json format, not %s", format)
	case c.ContentType != "":
		return c.ContentType, nil
	case c.JSONArray:
		return "application/json", nil
	}
	switch format {
	case "json":
		return "application/x-ndjson", nil
	case "csv":
		return "text/csv", nil
	case "tsv", "ltsv":
		return "text/tab-separated-values", nil
	case "msgpack":
		return "application/x-msgpack", nil
	case "out_file", "single_value", "stdout", "hash":
		return "text/plain", nil
	}
	return "", plugin.Invalid("content_type", "is needed with the format %s", format)
}

// header returns the headers that every request has.
func (c *Config) header() (http.Header, error) {
	header := http.Header{}
	contentType, err := c.contentType()
	errs := []error{err}
	set := func(param string, h http.Header, name, value string) {
		if err := httpclient.SetHeader(h, name, value); err != nil {
			errs = append(errs, &plugin.ParamError{Param: param, Err: err})
		}
	}
	for _, h := range c.Headers {
		set("headers", header, h.Name, h.Value)
	}
	for _, h := range c.ChunkHeaders {
		set("headers_from_placeholders", http.Header{}, h.Name, h.Value)
	}
	set("content_type", header, "Content-Type", contentType)
	if c.Auth != nil && !c.Auth.signs() {
		header.Set("Authorization", httpclient.BasicAuth(c.Auth.Username, c.Auth.Password))
	}
	return header, errors.Join(errs...)
}

func (c *Config) client(secure bool) (*httpclient.Client, error) {
	o := httpclient.Options{
		ConnectTimeout: time.Duration(max(c.OpenTimeout, 0)) * time.Second,
		AnswerTimeout:  time.Duration(max(c.ReadTimeout, 0)) * time.Second,
		KeepAlive:      c.Reuse,
	}
	var err error
	if o.Proxy, err = httpclient.Proxy(c.Proxy); err != nil {
		err = &plugin.ParamError{Param: "proxy", Err: err}
	} else if secure {
		o.TLS, err = c.tls()
	}
	return httpclient.New(o), err
}

func (c *Config) tls() (*tls.Config, error) {
	client := tlsconf.Client{
		CertFile: c.CertFile, KeyFile: c.KeyFile, Passphrase: c.Passphrase,
		MinVersion: c.Version, MaxVersion: c.Version, Ciphers: c.Ciphers, Insecure: c.VerifyMode == "none",
	}
	if c.CAFile != "" {
		client.CAFiles = []string{c.CAFile}
	}
	return client.Config()
}
