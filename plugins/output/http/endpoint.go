package http

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// An endpoint is the URL of each chunk. Its errors leave the URL out, since that may hold a token.
type endpoint struct {
	template  *placeholder.Template
	secure    bool
	fixedHost string // with its port; empty if placeholders have a say in it
	allowed   []string
}

func newEndpoint(env plugin.Env, c *Config) (*endpoint, error) {
	e := &endpoint{template: placeholder.Compile(c.Endpoint, &c.Buffer, placeholder.URL), allowed: c.AllowedHosts}
	scheme, authority, _ := strings.Cut(c.Endpoint, "://")
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		authority = authority[:end]
	}
	e.secure = strings.EqualFold(scheme, "https")
	if !e.secure && !strings.EqualFold(scheme, "http") {
		return nil, plugin.Invalid("endpoint", "must start with http:// or https://")
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		env.Warn("endpoint", "its user and password are not sent; put them in <auth>")
		authority = authority[at+1:]
	}
	if placeholder.Compile(authority, &c.Buffer, placeholder.URL).IsConstant() {
		e.fixedHost = authority
		if u, err := url.Parse("http://" + authority); err != nil || u.Hostname() == "" {
			return nil, plugin.Invalid("endpoint", "has no valid host; a placeholder in it needs its chunk key")
		}
	} else if len(e.allowed) == 0 {
		env.Warn("endpoint", "has placeholders in its host, so every chunk fails unless allowed_hosts names that host")
	}
	if _, err := url.Parse(c.Endpoint); err != nil && e.template.IsConstant() {
		return nil, plugin.Invalid("endpoint", "is not a valid URL")
	}
	return e, nil
}

func (e *endpoint) url(c plugin.Chunk) (*url.URL, error) {
	text, err := e.template.Expand(c.Key(), c.ID())
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return nil, plugin.Permanent(errors.New("the placeholders make an endpoint that is not a valid URL"))
	}
	isHost := func(name string) bool { return strings.EqualFold(strings.Trim(name, "[]"), u.Hostname()) }
	if u.Host != e.fixedHost && !slices.ContainsFunc(e.allowed, isHost) {
		return nil, plugin.Permanent(fmt.Errorf("the host %.300q is not in allowed_hosts", u.Hostname()))
	}
	u.User, u.RawQuery = nil, strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

// Probe implements [plugin.Prober].
func (o *output) Probe(ctx context.Context) error {
	if o.endpoint.fixedHost == "" {
		return nil
	}
	u := &url.URL{Scheme: "http", Host: o.endpoint.fixedHost}
	if o.endpoint.secure {
		u.Scheme = "https"
	}
	return o.client.Probe(ctx, u)
}
