// Package httpclient sends the HTTP requests of outputs.
//
// It speaks HTTP/1.1 and never follows a redirect, so credentials go only where the
// configuration says. Its errors name a server by scheme, host and port alone.
package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/quickio"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

const (
	defaultConnectTimeout = 30 * time.Second
	defaultAnswerTimeout  = 2 * time.Minute
	longestTimeout        = 24 * time.Hour // people write huge numbers to mean for ever, and sums of those overflow

	idleTimeout    = 30 * time.Second // short of the minute after which many proxies hang up
	maxIdle        = 64
	slowestUpload  = 32 << 10 // bytes a second
	maxHeaderBytes = 256 << 10
	maxDrained     = 8 << 20 // of an answer that nobody reads; beyond it a new connection is cheaper
)

// Options configure a [Client].
type Options struct {
	TLS *tls.Config
	// Proxy chooses the proxy for a request. If it is nil, none is used.
	Proxy func(*http.Request) (*url.URL, error)
	// ConnectTimeout limits connecting, with the TLS handshake. Zero means 30s.
	ConnectTimeout time.Duration
	// AnswerTimeout limits the wait for an answer once the request is sent. Zero means 2m.
	AnswerTimeout time.Duration
	// KeepAlive reuses connections.
	KeepAlive bool
}

// A Client sends requests. It is safe for concurrent use.
type Client struct {
	transport *http.Transport
	patience  time.Duration // for a whole exchange, less the time that its upload may take
}

// New returns a client. It connects to nothing yet.
func New(o Options) *Client {
	connect := min(cmp.Or(o.ConnectTimeout, defaultConnectTimeout), longestTimeout)
	answer := min(cmp.Or(o.AnswerTimeout, defaultAnswerTimeout), longestTimeout)
	dialer := &net.Dialer{Timeout: connect}
	return &Client{
		patience: 2 * (connect + answer),
		transport: &http.Transport{
			Proxy:           o.Proxy,
			TLSClientConfig: o.TLS,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := quickio.Dial(ctx, dialer, network, address)
				if err != nil {
					return nil, err
				}
				return directConn{conn}, nil
			},
			DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				host, _, _ := net.SplitHostPort(address) // the transport joined it
				return (&tls.Dialer{NetDialer: dialer, Config: tlsconf.ForHost(o.TLS, host)}).DialContext(ctx, network, address)
			},
			TLSHandshakeTimeout:    connect,
			ResponseHeaderTimeout:  answer,
			DisableKeepAlives:      !o.KeepAlive,
			DisableCompression:     true,
			IdleConnTimeout:        idleTimeout,
			MaxIdleConns:           maxIdle,
			MaxIdleConnsPerHost:    maxIdle,
			MaxResponseHeaderBytes: maxHeaderBytes,
		},
	}
}

// CloseIdle closes the connections that are not in use.
func (c *Client) CloseIdle() { c.transport.CloseIdleConnections() }

// A Request is what to send.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header // not changed
	Body   Body        // may be nil
	// Gzip, if set, is the gzip method that the body is compressed with.
	Gzip *compress.Method
	// Status, if set, receives the status of any answer.
	Status *int
	// AnswerHeader, if set, receives the header of any answer.
	AnswerHeader *http.Header
	// Sign, if set, adds headers to the request as it will be sent, with the given body.
	Sign func(ctx context.Context, r *http.Request, body Body) error
}

// Do sends r and gives the body of a 2xx answer to read, which may be nil and need not
// read it all. Any other answer is a [*StatusError]. When Do returns, r.Body is no longer in use.
func (c *Client) Do(ctx context.Context, r Request, read func(io.Reader) error) error {
	if err := c.exchange(ctx, r, read); err != nil {
		return fmt.Errorf("%s://%s: %w", r.URL.Scheme, r.URL.Host, err)
	}
	return nil
}

func (c *Client) exchange(ctx context.Context, r Request, read func(io.Reader) error) error {
	req := &http.Request{Method: r.Method, URL: r.URL, Host: r.Header.Get("Host"), Header: http.Header{"User-Agent": {"runnel"}}}
	maps.Copy(req.Header, r.Header)
	if r.Body != nil && r.Gzip != nil {
		packed := borrowBuffer()
		defer returnBuffer(packed)
		if err := compress.Copy(*r.Gzip, packed, r.Body.Reader()); err != nil {
			return err
		}
		r.Body = Bytes(packed.Bytes())
		req.Header.Set("Content-Encoding", "gzip")
	}
	if r.Body != nil && r.Body.Size() > 0 {
		lent := &loan{body: r.Body}
		defer lent.end() // after cancel, which interrupts a write that is stuck
		req.ContentLength, req.GetBody = r.Body.Size(), lent.open
		req.Body, _ = lent.open()
	}
	ctx, cancel := context.WithTimeout(ctx, c.patience+time.Duration(req.ContentLength/slowestUpload)*time.Second)
	defer cancel()
	if r.Sign != nil {
		if err := r.Sign(ctx, req, r.Body); err != nil {
			return err
		}
	}

	answer, err := c.transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if r.Status != nil {
		*r.Status = answer.StatusCode
	}
	if r.AnswerHeader != nil {
		*r.AnswerHeader = answer.Header
	}
	switch {
	case answer.StatusCode/100 != 2:
		err = newStatusError(answer, r.Sign != nil)
	case read != nil:
		err = read(answer.Body)
	}
	_, _ = io.CopyN(io.Discard, answer.Body, maxDrained) // only so that the connection can be reused
	return err
}
