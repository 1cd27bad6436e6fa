package loki

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Config holds the parameters of the loki output.
type Config struct {
	URL       string      `param:"url" default:"https://logs-prod-us-central1.grafana.net" doc:"The server. /loki/api/v1/push is added to it."`
	Tenant    string      `param:"tenant" doc:"The X-Scope-OrgID header. Takes placeholders."`
	Username  *string     `param:"username" doc:"The user for basic authentication."`
	Password  string      `param:"password,secret" doc:"That user's password."`
	TokenFile string      `param:"bearer_token_file" doc:"A file that holds a bearer token. It is read for each request."`
	Headers   plugin.Hash `param:"custom_headers,secret" doc:"Headers to add."`
	Compress  string      `param:"compress" default:"text" enum:"text,gzip" doc:"Whether to gzip the body."`

	Labels           []Labels     `section:"label" doc:"Fields to move out of the line and into labels."`
	ExtraLabels      plugin.Hash  `param:"extra_labels" doc:"Labels for every stream. They win over those from fields."`
	KubernetesLabels bool         `param:"extract_kubernetes_labels" doc:"Make a label of each entry of $.kubernetes.labels."`
	ThreadLabel      bool         `param:"include_thread_label" default:"true" doc:"With several flush threads, give each its own streams, by the label fluentd_thread."`
	RemoveKeys       []event.Path `param:"remove_keys" doc:"Fields to leave out of the line."`
	LineFormat       string       `param:"line_format" default:"key_value" enum:"json,key_value" doc:"How the remaining fields are written."`
	DropSingleKey    bool         `param:"drop_single_key" doc:"If one field remains, make its value the whole line."`

	CAFile     string          `param:"ca_cert" doc:"The authorities to trust, instead of the system's."`
	CertFile   string          `param:"cert" doc:"The client's certificate."`
	KeyFile    string          `param:"key" doc:"The client's private key."`
	Insecure   bool            `param:"insecure_tls" doc:"Do not verify the server's certificate."`
	MinVersion tlsconf.Version `param:"min_version" doc:"The lowest version of TLS to use."`
	Ciphers    tlsconf.Ciphers `param:"ciphers" doc:"The ciphers for versions before 1.3, as an OpenSSL list."`

	Buffer plugin.Buffering `section:"buffer" doc:"How events are gathered and retried."`
}

// Labels is a <label> section.
type Labels struct {
	Pairs []plugin.Pair `param:"*" doc:"A label's name, and its field or a path such as $.a.b. Without one, the field has the label's name."`

	fields []labelField
}

type labelField struct {
	name event.Key
	path event.Path
}

// Prepare compiles the paths.
func (l *Labels) Prepare(plugin.Env) error {
	for _, pair := range l.Pairs {
		if pair.Value == "" {
			pair.Value = pair.Name
		}
		path, err := event.ParsePath(pair.Value)
		if err != nil {
			return &plugin.ParamError{Param: pair.Name, Err: err}
		}
		l.fields = append(l.fields, labelField{labelName(new(event.Arena), event.NewKey(pair.Name)), path})
	}
	return nil
}

// request returns what all pushes share.
func (c *Config) request() (httpclient.Request, error) {
	r := httpclient.Request{Method: http.MethodPost, Header: http.Header{}}
	var errs []error
	for _, h := range c.Headers {
		if err := httpclient.SetHeader(r.Header, h.Name, h.Value); err != nil {
			errs = append(errs, &plugin.ParamError{Param: "custom_headers", Err: err})
		}
	}
	r.Header.Set("Content-Type", "application/json")
	if c.Compress == "gzip" {
		r.Gzip = new(compress.Gzip)
	}
	var err error
	if r.URL, err = httpclient.Endpoint(c.URL, "/loki/api/v1/push", r.Header); err != nil {
		errs = append(errs, &plugin.ParamError{Param: "url", Err: err})
	}
	if c.Username != nil {
		r.Header.Set("Authorization", httpclient.BasicAuth(*c.Username, c.Password))
	}
	if err := c.authorize(http.Header{}); err != nil {
		errs = append(errs, &plugin.ParamError{Param: "bearer_token_file", Err: err})
	}
	return r, errors.Join(errs...)
}

// authorize adds the bearer token, if there is one and no user.
func (c *Config) authorize(h http.Header) error {
	if c.TokenFile == "" || c.Username != nil {
		return nil
	}
	text, err := os.ReadFile(c.TokenFile)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if token == "" {
		return fmt.Errorf("%s is empty", c.TokenFile)
	}
	return httpclient.SetHeader(h, "Authorization", "Bearer "+token)
}

func (c *Config) client() (*httpclient.Client, error) {
	settings := tlsconf.Client{CertFile: c.CertFile, KeyFile: c.KeyFile, MinVersion: c.MinVersion, Ciphers: c.Ciphers, Insecure: c.Insecure}
	if c.CAFile != "" {
		settings.CAFiles = []string{c.CAFile}
	}
	config, err := settings.Config()
	proxy, _ := httpclient.Proxy(nil) // only a stated proxy can be wrong
	return httpclient.New(httpclient.Options{TLS: config, Proxy: proxy, KeepAlive: true}), err
}
