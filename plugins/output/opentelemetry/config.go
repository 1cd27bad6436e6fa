package opentelemetry

import (
	"errors"
	"net/http"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/otlp"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Config holds the parameters.
type Config struct {
	HTTP      HTTP      `section:"http" doc:"The server."`
	Transport Transport `section:"transport" doc:"The TLS settings for an https endpoint."`

	BodyKeys     []event.Key `param:"body_keys" default:"message,log,msg" doc:"The first of these fields that an ordinary event has is its log record's body. The rest are attributes."`
	SeverityKeys []event.Key `param:"severity_keys" default:"level,severity" doc:"The first of these fields that holds text also gives the severity."`
	Resource     plugin.Hash `param:"resource_attributes" doc:"The resource that ordinary events come from, such as service.name:shop."`

	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=tag" doc:"How events are gathered and retried."`

	_ plugin.Unsupported `section:"grpc" doc:"Use <http>; servers take it on port 4318."`
}

// HTTP is the <http> section.
type HTTP struct {
	Endpoint string      `param:"endpoint" default:"http://127.0.0.1:4318" doc:"The server's URL. /v1/logs is added to it."`
	Encoding string      `param:"encoding" default:"protobuf" enum:"protobuf,json" doc:"The form of the requests."`
	Compress string      `param:"compress" default:"text" enum:"text,gzip" doc:"Whether to gzip them."`
	Headers  plugin.Hash `param:"headers,secret" doc:"Headers to add."`
	Proxy    *string     `param:"proxy,secret" doc:"The URL of a proxy. The default is $HTTP_PROXY, except for loopback and the hosts in $NO_PROXY."`

	RetryCodes  []int `param:"retryable_response_codes" default:"429,502,503,504" doc:"The statuses after which a chunk is sent again. 400 never is."`
	KeepRefused bool  `param:"error_response_as_unrecoverable" default:"true" doc:"After any other status but 2xx, give the chunk to <secondary> or the dead letters. If false, it is dropped, except after 400."`

	ConnectTimeout int `param:"connect_timeout" default:"60" doc:"How many seconds to wait for a connection and its TLS handshake."`
	ReadTimeout    int `param:"read_timeout" default:"60" doc:"How many seconds to wait for an answer."`
	WriteTimeout   int `param:"write_timeout" default:"60" doc:"How many seconds sending may take. A request ends after the sum of the three timeouts."`

	request httpclient.Request
	options httpclient.Options
}

// Prepare works out what all requests share.
func (h *HTTP) Prepare(plugin.Env) error {
	var errs []error
	blame := func(param string, err error) {
		if err != nil {
			errs = append(errs, &plugin.ParamError{Param: param, Err: err})
		}
	}
	h.request = httpclient.Request{Method: http.MethodPost, Header: http.Header{}}
	for _, header := range h.Headers {
		blame("headers", httpclient.SetHeader(h.request.Header, header.Name, header.Value))
	}
	h.request.Header.Set("Content-Type", otlp.Protobuf)
	if h.Encoding == "json" {
		h.request.Header.Set("Content-Type", otlp.JSON)
	}
	if h.Compress == "gzip" {
		h.request.Gzip = new(compress.Gzip)
	}
	h.options = httpclient.Options{
		ConnectTimeout: time.Duration(max(h.ConnectTimeout, 0)) * time.Second,
		AnswerTimeout:  time.Duration(max(h.ReadTimeout, 0)) * time.Second,
		KeepAlive:      true,
	}
	var err error
	h.request.URL, err = httpclient.Endpoint(h.Endpoint, otlp.LogsPath, h.request.Header)
	blame("endpoint", err)
	h.options.Proxy, err = httpclient.Proxy(h.Proxy)
	blame("proxy", err)
	return errors.Join(errs...)
}

// Transport is the <transport tls> section.
type Transport struct {
	Protocol   string          `param:"@arg" default:"tls" enum:"tls" doc:"The protocol."`
	CAFile     string          `param:"ca_path" doc:"The authorities to trust, instead of the system's."`
	CertFile   string          `param:"cert_path" doc:"The client's certificate, followed by any intermediates."`
	KeyFile    string          `param:"private_key_path" doc:"The client's private key."`
	Passphrase string          `param:"private_key_passphrase,secret" doc:"The passphrase of that key."`
	Insecure   bool            `param:"insecure" doc:"Do not verify the server's certificate."`
	MinVersion tlsconf.Version `param:"min_version" doc:"The lowest version of TLS to use."`
	MaxVersion tlsconf.Version `param:"max_version" doc:"The highest version of TLS to use."`
	Ciphers    tlsconf.Ciphers `param:"ciphers" doc:"The ciphers for versions before 1.3, as an OpenSSL list."`
}

func (t *Transport) client() tlsconf.Client {
	client := tlsconf.Client{
		CertFile: t.CertFile, KeyFile: t.KeyFile, Passphrase: t.Passphrase,
		MinVersion: t.MinVersion, MaxVersion: t.MaxVersion, Ciphers: t.Ciphers, Insecure: t.Insecure,
	}
	if t.CAFile != "" {
		client.CAFiles = []string{t.CAFile}
	}
	return client
}
