package httpclient

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
)

// Probe connects to where a request for u would go, which may be a proxy, and sends nothing.
func (c *Client) Probe(ctx context.Context, u *url.URL) error {
	if c.transport.Proxy != nil {
		proxy, err := c.transport.Proxy(&http.Request{URL: u})
		if err != nil {
			return err
		}
		u = cmp.Or(proxy, u)
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme], "1080") // else it is a SOCKS proxy
	conn, err := c.transport.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), port))
	if err != nil {
		return err
	}
	return conn.Close()
}
