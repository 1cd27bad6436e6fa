package elasticsearch

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/awsauth"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// maxRemembered bounds each table whose keys events can choose.
const maxRemembered = 4096

// A client sends requests to whichever server of a cluster works.
type client struct {
	config       *config
	log          *slog.Logger
	header       http.Header
	gzip         *compress.Method
	eventsChoose bool // the servers
	http         *httpclient.Client
	signer       *awsauth.Signer // nil without <endpoint>

	mu       sync.Mutex
	clusters map[string]*cluster
}

func newClient(env plugin.Env, c *config) (*client, error) {
	cl := &client{config: c, log: env.Log(), header: http.Header{}}
	var errs []error
	if c.endpoint != nil {
		cl.signer = c.endpoint.takeOver(env, c)
	}
	if c.CloudAuth != "" {
		c.User, c.Password, _ = strings.Cut(c.CloudAuth, ":")
	} else if c.User != "" && !env.Given("password") {
		errs = append(errs, plugin.Invalid("user", "needs a password"))
	}
	if c.CloudID != "" {
		var ok bool
		if c.Hosts, ok = cloudURL(c.CloudID); !ok {
			errs = append(errs, plugin.Invalid("cloud_id", "is not the id of a deployment"))
		} else if c.User == "" && c.APIKey == "" {
			errs = append(errs, plugin.Invalid("cloud_id", "needs cloud_auth or api_key"))
		}
	}
	for _, h := range c.Headers {
		if err := httpclient.SetHeader(cl.header, h.Name, h.Value); err != nil {
			errs = append(errs, &plugin.ParamError{Param: "custom_headers", Err: err})
		}
	}
	if c.APIKey != "" {
		cl.header.Set("Authorization", "ApiKey "+base64.StdEncoding.EncodeToString([]byte(c.APIKey)))
	}
	switch c.Compression {
	case "best_speed":
		cl.gzip = new(compress.GzipFastest)
	case "default_compression":
		cl.gzip = new(compress.Gzip)
	case "best_compression":
		cl.gzip = new(compress.GzipSmallest)
	}
	return cl, errors.Join(errs...)
}

func (cl *client) hasCredentials() bool {
	return cl.config.User != "" || cl.header.Get("Authorization") != "" || strings.Contains(cl.config.Hosts, "@")
}

// mayUseTLS is also true for servers that are not known yet, since Ruby can give a whole URL.
func (cl *client) mayUseTLS() bool {
	return cl.eventsChoose || cl.config.Scheme == "https" || strings.Contains(strings.ToLower(cl.config.hosts()), "https://")
}

func (cl *client) open() (err error) {
	const longestConnect = 10 * time.Second // so that a silent server soon gives way to the next
	c := cl.config
	options := httpclient.Options{
		Proxy: http.ProxyFromEnvironment, KeepAlive: true,
		ConnectTimeout: min(c.Timeout, longestConnect), AnswerTimeout: c.Timeout,
	}
	if cl.mayUseTLS() {
		secure := tlsconf.Client{
			CertFile: c.ClientCert, KeyFile: c.ClientKey, Passphrase: c.ClientKeyPass,
			MinVersion: c.MinVersion, MaxVersion: c.MaxVersion, Insecure: !c.Verify,
		}
		if c.CAFile != "" && c.Verify {
			secure.CAFiles = []string{c.CAFile}
		}
		options.TLS, err = secure.Config()
	}
	cl.http = httpclient.New(options)
	return err
}

func (cl *client) cluster(hosts string) (*cluster, error) {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	if known, ok := cl.clusters[hosts]; ok {
		return known, nil
	}
	parsed, err := cl.config.parseCluster(hosts)
	if err != nil {
		return nil, err
	}
	if cl.clusters == nil || len(cl.clusters) >= maxRemembered {
		cl.clusters = map[string]*cluster{}
	}
	cl.clusters[hosts] = parsed
	return parsed, nil
}

// A call is one request to the API.
type call struct {
	hosts  string
	method string
	path   []string // each segment is escaped, so a name can only be a name
	query  string
	body   httpclient.Body
	isBulk bool
	read   func(io.Reader) error
}

// do sends a call, moving on to the next server while none has been reached.
func (cl *client) do(ctx context.Context, c call) error {
	servers, err := cl.cluster(c.hosts)
	if err != nil && cl.eventsChoose {
		return plugin.Permanent(fmt.Errorf("the event's %w", err))
	} else if err != nil {
		return err
	}
	for range servers.nodes {
		if err = cl.ask(ctx, servers.next(cl.config.ResurrectAfter), c); !unreachable(err) {
			break
		}
	}
	return err
}

func (cl *client) ask(ctx context.Context, n *node, c call) error {
	request, err := cl.request(n, c)
	if err != nil {
		return err
	}
	started := time.Now()
	err = cl.http.Do(ctx, request, c.read)
	if cl.config.LogRequests {
		cl.log.Info("request", "method", c.method, "server", n.address, "path", request.URL.Path, "took", time.Since(started), "error", err)
	}
	if status := httpclient.Status(err); err == nil || status != 0 && status < http.StatusInternalServerError {
		n.failedAt.Store(nil)
	} else {
		n.failedAt.Store(new(time.Now()))
	}
	if err != nil && cl.config.Reconnect {
		cl.http.CloseIdle()
	}
	return err
}

func (cl *client) request(n *node, c call) (httpclient.Request, error) {
	escaped := make([]string, len(c.path))
	for i, name := range c.path {
		if strings.Trim(name, ".") == "" {
			return httpclient.Request{}, plugin.Permanent(fmt.Errorf("%q cannot be a name in a URL", name))
		}
		escaped[i] = url.PathEscape(name)
	}
	u, err := url.ParseRequestURI(n.path + "/" + strings.Join(escaped, "/"))
	if err != nil {
		return httpclient.Request{}, errors.New("the server's path is not valid in a URL")
	}
	u.Scheme, u.Host, u.RawQuery = n.scheme, n.address, c.query
	r := httpclient.Request{Method: c.method, URL: u, Header: cl.header.Clone(), Body: c.body}
	if cl.signer != nil {
		r.Sign = cl.signer.Sign
	}
	contentType := "application/json"
	if c.isBulk {
		contentType, r.Gzip = "application/x-ndjson", cl.gzip
	}
	if c.body != nil && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", contentType)
	}
	if n.authorization != "" && r.Header.Get("Authorization") == "" {
		r.Header.Set("Authorization", n.authorization)
	}
	return r, nil
}

// unreachable reports whether err came before anything was sent.
func unreachable(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// refusedWith reports whether err is an answer of 400 that holds text.
func refusedWith(err error, text string) bool {
	answer, ok := errors.AsType[*httpclient.StatusError](err)
	return ok && answer.Code == http.StatusBadRequest && strings.Contains(answer.Excerpt, text)
}
